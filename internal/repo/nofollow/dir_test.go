package nofollow

import (
	"errors"
	"io/fs"
	"os"
	"testing"
)

func TestNoOperationFollowsALink(t *testing.T) {
	top := t.TempDir()
	decoy := top + "/outside/decoy"
	if err := errors.Join(
		os.Mkdir(top+"/root", 0o755), os.Mkdir(top+"/outside", 0o755), os.WriteFile(decoy, nil, 0o644), os.WriteFile(top+"/root/file", nil, 0o644),
		os.Symlink("../outside", top+"/root/folder"), os.Symlink(decoy, top+"/root/last"),
	); err != nil {
		t.Fatal(err)
	}
	d, err := Open(top + "/root")
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	before := [2]Stat{StatPath(top + "/outside"), StatPath(decoy)}
	for _, path := range []string{"folder/decoy", "folder/new", "../outside/decoy", "last"} {
		_, readErr := d.ReadFile(path, 9)
		_, createErr := d.Create(path, 0o644)
		for i, err := range []error{readErr, createErr, d.Mkdir(path, 0o755), d.Symlink("x", path), d.Chmod(path, 0o600), d.Move("file", path)} {
			if err == nil {
				t.Errorf("operation %d reached %s", i, path)
			}
		}
		_ = d.RemoveAll(path)
	}
	if err := d.RemoveAll("folder"); err != nil {
		t.Error(err)
	}
	if after := [2]Stat{StatPath(top + "/outside"), StatPath(decoy)}; after != before {
		t.Errorf("the decoy went from %v to %v", before, after)
	}
}

func TestMoveReplacesNothing(t *testing.T) {
	top := t.TempDir()
	d, err := Open(top)
	if err := errors.Join(err, os.WriteFile(top+"/a", nil, 0o644), os.WriteFile(top+"/b", nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	if err := d.Move("a", "b"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
}
