package repo

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"
	"testing"

	"drydock/internal/repo/object"
)

// awkward has every kind of file and name, and awkwardChanges every kind of change.
var (
	awkward = files{
		"README.md": "one\n", "run.sh": executable + "#!/bin/sh\n", "plain.sh": "echo\n", "empty": "",
		"image.bin": "\x00\x01\xff\r\n", "dos.txt": "a\r\nb\r\n", "link": linkTo + "README.md", "dangling": linkTo + "/no/such",
		"new\nline": "n", "-dash": "d", "caf\xe9": "latin", "sp ace\t\"q\"\\": "s", ":(glob)*": "g", "日本/語": "j",
		"was-file": "f", "was-dir/a": "a", "was-dir/deep/b": "b", "was-link": linkTo + "src", "to-link/c": "c",
		"src/a.go": "package a\n", "src.go": "sorts before the folder", "old/only": "1\n2\n3\n4\n",
	}
	awkwardChanges = files{
		"README.md": "two\n", "run.sh": "#!/bin/sh\n", "plain.sh": executable + "echo\n", "empty": linkTo + "x",
		"image.bin": "\x00\x02", "dos.txt": "a\r\nc\r\n", "link": linkTo + "src.go", "dangling": "a file now",
		"new\nline": "n2", "-dash": removed, "caf\xe9": "latin2", "--new\xff/\n": "x", ":(glob)*": "g2",
		"was-file": removed, "was-file/in": "i", "was-dir": "file", "was-dir/a": removed, "was-dir/deep/b": removed,
		"was-link": removed, "was-link/a.go": "mine", "to-link": linkTo + "src", "to-link/c": removed,
		"old/only": removed, "moved/deep/only": "1\n2\n3\n4\n",
	}
)

func TestFromSnapshotToUndo(t *testing.T) {
	for name, open := range map[string]func(testing.TB, files) *world{"folder": newWorld, "git": newDiskGitWorld} {
		t.Run(name, func(t *testing.T) {
			w := open(t, awkward)
			before, want := w.exactly(w.project), merged(awkward, awkwardChanges)
			base := w.snapshot()
			w.equal(w.stored(base), awkward)
			c := w.checkout(base)
			w.equal(w.read(c.Dir()), awkward)
			w.equal(w.harvest(c), base)

			w.editIn(c.Dir(), awkwardChanges)
			result := w.harvest(c)
			w.equal(w.stored(result), want)
			w.gitIn(w.store+"/git", "fsck", "--strict")
			w.equal(w.exactly(w.project), before)

			w.equal(w.isApplied(), false)
			w.equal(len(w.apply(base, result).Changed), len(awkwardChanges))
			w.equal(w.read(w.project), want)
			w.absent(w.project + "/old")
			w.equal(w.isApplied(), true)
			w.equal(w.apply(base, result), Outcome{AlreadyDone: true})

			w.reopen()
			w.equal(len(w.undo().Changed), len(awkwardChanges))
			w.equal(w.exactly(w.project), before)
			w.equal(w.undo(), Outcome{AlreadyDone: true})
			w.equal(w.snapshot(), base)

			w.apply(base, result)
			w.equal(w.read(w.project), want)
			w.equal(w.read(w.checkout(base).Dir()), awkward)
		})
	}
}

func TestGitAppliesTheDiff(t *testing.T) {
	w := newGitWorld(t, awkward)
	// Git refuses to patch beyond a link, even one that the patch removes.
	changes := merged(awkwardChanges, files{"was-link/a.go": removed, "to-link": removed})
	changes["old/only"] = removed
	base, result := w.work(changes)
	var patch strings.Builder
	w.ok(w.Diff(ctx, base, result, &patch))
	w.editIn(w.root, files{"patch": patch.String(), "config": "[core]\nquotePath = false\nabbrev = 20\n"})
	w.userGit("apply", w.root+"/patch")
	w.equal(w.read(w.project), w.stored(result))

	t.Setenv("GIT_CONFIG_GLOBAL", w.root+"/config")
	var again strings.Builder
	w.ok(w.Diff(ctx, base, result, &again))
	w.equal(again.String(), patch.String())
}

func TestChanges(t *testing.T) {
	w := newWorld(t, files{"a": "1\n2\n", "gone": "x\n", "o\nld": "same\ntext\n", "bin": "\x00", "kind": "k\n"})
	base, result := w.work(files{
		"a": "1\n3\n4\n", "gone": removed, "o\nld": removed, "n\tew": "same\ntext\n", "bin": "\x00\x00", "kind": linkTo + "a",
		":added": "y\n", ".gitattributes": "* -diff\n",
	})
	changes, err := w.Changes(ctx, base, result)
	w.ok(err)
	w.equal(changes, []Change{
		{Path: ".gitattributes", Status: "added", Added: 1},
		{Path: ":added", Status: "added", Added: 1},
		{Path: "a", Status: "modified", Added: 2, Removed: 1},
		{Path: "bin", Status: "modified", Binary: true},
		{Path: "gone", Status: "deleted", Removed: 1},
		{Path: "kind", Status: "modified", Added: 1, Removed: 1},
		{Path: "n\tew", OldPath: "o\nld", Status: "renamed"},
	})
	_, err = w.ReadFile(ctx, result, "gone")
	w.equal(errors.Is(err, fs.ErrNotExist), true)
	_, err = w.Changes(ctx, base, "--output=x")
	w.refused(err, "unknown_commit")
}

func TestProjectThatDoesNotExistYet(t *testing.T) {
	w := newWorld(t, nil)
	w.moveTo(w.root + "/new/app")
	base := w.snapshot()
	c := w.checkout(base)
	w.ok(c.Write([]Write{{Path: "src/main.py", Content: []byte("print()\n")}, {Path: "run.sh", Content: []byte("x"), Executable: true}}))
	result := w.harvest(c)
	w.absent(w.root + "/new")
	w.equal(w.apply(base, result).Changed, []string{"run.sh", "src/main.py"})
	w.equal(w.read(w.project), files{"src/main.py": "print()\n", "run.sh": executable + "x"})
	w.reopen()
	w.equal(w.undo().Changed, []string{"run.sh", "src/main.py"})
	w.absent(w.root + "/new")
}

func TestManyAtOnce(t *testing.T) {
	w := newGitWorld(t, awkward)
	var group sync.WaitGroup
	want := merged(awkward)
	base := w.snapshot()
	for _, name := range []string{"p", "q", "r", "s"} {
		want[name] = name
		group.Go(func() {
			r, err := Open(ctx, w.store, w.project)
			var c *Checkout
			var result string
			for _, step := range []func(){
				func() { _, err = r.Snapshot(ctx, SnapshotOptions{}) },
				func() { c, err = r.Checkout(ctx, w.tree+name, base, CheckoutOptions{}) },
				func() { err = c.Write([]Write{{Path: name, Content: []byte(name)}}) },
				func() { result, err = c.Harvest(ctx, HarvestOptions{}) },
				func() { _, err = r.Apply(ctx, name, base, result) },
			} {
				if err == nil {
					step()
				}
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	w.equal(w.read(w.project), want)
}

func TestGitMissingOrTooOld(t *testing.T) {
	w := newDiskWorld(t, nil)
	t.Setenv("PATH", w.root+"/bin")
	_, err := Open(ctx, w.store, w.project)
	w.refused(err, "git_missing")
	for version, fine := range map[string]bool{"2.37.9": false, "1.99.0": false, "unknown": false, "2.38.0": true, "3.0.0 (Vendor)": true} {
		w.editIn(w.root, files{"bin/git": executable + "#!/bin/sh\necho 'git version " + version + "'\n"})
		if _, err := Open(ctx, w.store, w.project); fine {
			w.ok(err)
		} else {
			w.refused(err, "git_too_old", version)
		}
	}
}

func TestBadPlaces(t *testing.T) {
	w := newWorld(t, files{"file": "x"})
	_, err := Open(ctx, w.store, w.project+"/file")
	w.refused(err, "not_a_folder")

	inside, err := Open(ctx, w.project+"/state", w.project)
	w.ok(err)
	_, err = inside.Snapshot(ctx, SnapshotOptions{})
	w.refused(err, "state_in_project", "state")
	w.ok(os.RemoveAll(w.project + "/state"))
}

func TestLimits(t *testing.T) {
	for want, small := range map[string]limits{
		"more than 2 files": {files: 2, fileBytes: 9, totalBytes: 99},
		`"c" is larger`:     {files: 9, fileBytes: 4, totalBytes: 99},
		"files hold more":   {files: 9, fileBytes: 9, totalBytes: 6},
	} {
		content := files{"a": "1", "b": "22", "c": "55555"}
		w := newWorld(t, nil)
		c := w.checkout(w.snapshot())
		w.edit(content)
		w.initGit(w.project)
		w.editIn(c.Dir(), content)
		w.limits = small
		_, err := w.Snapshot(ctx, SnapshotOptions{})
		w.refused(err, "too_large", want)
		_, err = w.Snapshot(ctx, SnapshotOptions{Clean: true})
		w.refused(err, "too_large", want)
		_, err = c.Harvest(ctx, HarvestOptions{})
		w.refused(err, "too_large", want)
	}
}

func TestHugeFileIsRefusedUnread(t *testing.T) {
	w := newWorld(t, files{"data": ""})
	w.ok(os.Truncate(w.project+"/data", maxFileBytes+1))
	_, err := w.Snapshot(ctx, SnapshotOptions{})
	w.refused(err, "too_large", "data", "2048 MiB")
	w.edit(files{".gitignore": "data"})
	w.equal(w.stored(w.snapshot()), files{".gitignore": "data"})
}

func TestDamagedStoreIsNeverApplied(t *testing.T) {
	for _, damage := range []func(file string) error{
		os.Remove,
		func(file string) error { return errors.Join(os.Chmod(file, 0o600), os.Truncate(file, 20)) },
	} {
		w := newWorld(t, files{"a": "old"})
		base, result := w.work(files{"a": nineLines})
		w.ok(damage(w.objects.Dir + "/" + object.Path(w.objects.Format.ID("blob", []byte(nineLines)))))
		_, err := w.Apply(ctx, "run", base, result)
		w.refused(err, "store_damaged", w.store)
		w.equal(w.read(w.project), files{"a": "old"})
		_, err = w.ReadFile(ctx, result, "a")
		w.equal(errors.Is(err, fs.ErrNotExist), false)
		_, err = w.Checkout(ctx, w.tree+"2", result, CheckoutOptions{})
		w.refused(err, "store_damaged")
	}
}
