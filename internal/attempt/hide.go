package attempt

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"drydock/internal/repo/nofollow"
	"drydock/internal/sandbox"
	"drydock/internal/text"
)

// asideFolder lies next to a checkout, where no sandbox sees it.
const asideFolder = "aside"

// hiding is the part of a checkout that was moved out of a program's sight. A
// mount would not do: none can cover a link, and an empty file is not valid settings.
type hiding struct {
	parent, tree string
	hides        func(path string, isDir bool) bool
	// moved are paths in the checkout. Each lies aside under its index.
	moved []string
}

func hide(checkout string, hides func(string, bool) bool) (*hiding, error) {
	h := &hiding{parent: filepath.Dir(checkout), tree: filepath.Base(checkout), hides: hides}
	root, err := nofollow.Open(h.parent)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := errors.Join(root.RemoveAll(asideFolder), root.Mkdir(asideFolder, 0o700)); err != nil {
		return nil, err
	}
	if h.moved, err = h.find(root, "."); err != nil {
		return nil, err
	}
	for i, name := range h.moved {
		if err := root.Move(path.Join(h.tree, name), aside(i)); err != nil {
			return nil, err
		}
	}
	return h, nil
}

func aside(i int) string { return path.Join(asideFolder, strconv.Itoa(i)) }

// find goes by the disk, since set-up may have made such files too.
func (h *hiding) find(root nofollow.Dir, dir string) (found []string, err error) {
	at := path.Join(h.tree, dir)
	if stat, err := root.Lstat(at); err == nil && stat.Perm()&0o700 != 0o700 {
		_ = root.Chmod(at, stat.Perm()|0o700) // if it stays locked, reading it fails
	}
	entries, err := os.ReadDir(filepath.Join(h.parent, at))
	if err != nil {
		return nil, NotAllowed("the folder %q cannot be read", text.Headline(dir, 200))
	}
	for _, entry := range entries {
		switch name := path.Join(dir, entry.Name()); {
		case h.hides(name, entry.IsDir()):
			found = append(found, name)
		case entry.IsDir() && name != ".git" && !slices.Contains([]string{"node_modules", "site-packages"}, entry.Name()):
			below, err := h.find(root, name)
			if err != nil {
				return nil, err
			}
			found = append(found, below...)
		}
	}
	return found, nil
}

// restore puts back what was hidden, and removes and returns what the program wrote under such names.
func (h *hiding) restore() (dropped []string, err error) {
	root, err := nofollow.Open(h.parent)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if stat, err := root.Lstat(asideFolder); err != nil || !stat.Exists() { // the slot was wiped at the limit on disk
		return nil, err
	}
	if dropped, err = h.find(root, "."); err != nil {
		return nil, err
	}
	for _, name := range dropped {
		if err := root.RemoveAll(path.Join(h.tree, name)); err != nil {
			return nil, err
		}
	}
	for i, name := range h.moved {
		to := path.Join(h.tree, name)
		if err := errors.Join(makeFolders(root, path.Dir(to)), root.Move(aside(i), to)); err != nil {
			return nil, NotAllowed("something is in the way of %q, which is not the worker's to change", name)
		}
	}
	return dropped, root.RemoveAll(asideFolder)
}

func makeFolders(root nofollow.Dir, dir string) error {
	if stat, err := root.Lstat(dir); err != nil || stat.Exists() {
		return err
	}
	if err := errors.Join(makeFolders(root, path.Dir(dir)), root.Mkdir(dir, 0o755)); err != nil || os.Geteuid() != 0 {
		return err
	}
	uid, gid := sandbox.HostOwner()
	return root.Chown(dir, uid, gid)
}

// clearHome removes the settings that the project's set-up may have left in the home.
func clearHome(dir string, hides func(string, bool) bool) error {
	home, err := nofollow.Open(dir)
	if err != nil {
		return err
	}
	defer home.Close()
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if hides(entry.Name(), entry.IsDir()) {
			err = errors.Join(err, home.RemoveAll(entry.Name()))
		}
	}
	return err
}

func describeDropped(dropped []string) string {
	return "Left out of the result, as an agent's own settings or instructions: " + text.List(dropped, 10) + "."
}
