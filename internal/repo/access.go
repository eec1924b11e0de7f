package repo

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"drydock/internal/fault"
	"drydock/internal/policy"
	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

func unsafePath(name, why string) error {
	return fault.New("unsafe_path", "unsafe path %q: %s", name, why).
		WithFix("Use a path that stays inside the project's folder, and outside .git.")
}

// maxLinks is the kernel's own limit for one path.
const maxLinks = 40

// resolve returns the path without links that name leads to, and refuses one
// that leaves root or enters .git at any step. All access then goes by that
// path and follows no link, so a link that appears meanwhile is an error.
func resolve(root nofollow.Dir, name string, followLast bool) (string, error) {
	cleaned, err := policy.ContainedPath(name)
	if err != nil {
		return "", err
	}
	resolved, pending := ".", strings.Split(cleaned, "/")
	for links := 0; len(pending) > 0; {
		next := path.Join(resolved, pending[0])
		if next == ".." || policy.IsGitFolder(pending[0]) {
			return "", unsafePath(name, "a link leads outside the project or into .git")
		}
		pending = pending[1:]
		stat, err := root.Lstat(next)
		if err != nil {
			return "", err
		}
		if !stat.IsLink() || len(pending) == 0 && !followLast {
			resolved = next
			continue
		}
		target, err := root.Readlink(next)
		if err != nil {
			return "", err
		}
		if path.IsAbs(target) {
			return "", unsafePath(name, "a link leads outside the project")
		}
		if links++; links > maxLinks {
			return "", unsafePath(name, "its links form a loop")
		}
		pending = append(strings.Split(target, "/"), pending...)
	}
	return resolved, nil
}

// ReadFile reads a file of the checkout, while no sandbox runs in it.
func (c *Checkout) ReadFile(name string) ([]byte, error) {
	root, err := c.open()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	resolved, err := resolve(root, name, true)
	if err != nil {
		return nil, err
	}
	content, err := root.ReadFile(resolved, c.repo.limits.fileBytes)
	if nofollow.Absent(err) {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	return content, err
}

// Write is one change to a file of a checkout.
type Write struct {
	Path    string
	Content []byte
	// Delete removes the file, or the link itself, if it exists.
	Delete bool
	// RenamedFrom names the file whose mode this one takes. Deleting that file
	// is a Write of its own.
	RenamedFrom string
	// Executable sets the executable bit. Otherwise a file keeps its mode.
	Executable bool
}

// Write changes files of the checkout, while no sandbox runs in it. It checks
// all writes before it makes any; the last one for a path holds. The next
// harvest takes these files even if they are ignored.
func (c *Checkout) Write(writes []Write) error {
	root, err := c.open()
	if err != nil {
		return err
	}
	defer root.Close()
	planned := writePlan{}
	for _, w := range writes {
		if err := c.planWrite(root, planned, w); err != nil {
			return err
		}
	}
	names := slices.Sorted(maps.Keys(planned))
	for _, name := range names {
		if err := planned.checkRoom(root, name); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := root.RemoveAll(name); err != nil {
			return err
		}
	}
	for _, name := range names {
		if w := planned[name]; !w.Delete {
			if err := c.writeFile(root, name, w); err != nil {
				return err
			}
		}
	}
	return nil
}

// writePlan has the writes by resolved path, with Executable settled.
type writePlan map[string]Write

func (c *Checkout) planWrite(root nofollow.Dir, planned writePlan, w Write) error {
	name, err := resolve(root, w.Path, false)
	if err == nil && !w.Delete && !planned[name].Delete {
		name, err = resolve(root, w.Path, true)
	}
	modeSource := name
	if err == nil && w.RenamedFrom != "" {
		modeSource, err = resolve(root, w.RenamedFrom, true)
	}
	if err != nil {
		return err
	}
	stat, err := root.Lstat(modeSource)
	if err != nil {
		return err
	}
	w.Executable = w.Executable || stat.IsRegular() && modeOf(stat) == object.ModeExecutable
	planned[name] = w
	return (&tally{limits: c.repo.limits}).add(w.Path, int64(len(w.Content)))
}

// checkRoom refuses a write that would need a file and a folder at one path.
func (p writePlan) checkRoom(root nofollow.Dir, name string) error {
	clash := func(why string, args ...any) error {
		return fault.New("path_clash", "cannot change %q: "+why, append([]any{p[name].Path}, args...)...).
			WithFix("Choose another path, or delete what is in the way first.")
	}
	stat, err := root.Lstat(name)
	if err != nil {
		return err
	}
	if stat.IsDir() && (name == "." || !p.empties(root, name)) {
		return clash("it is a folder")
	}
	for dir := path.Dir(name); dir != "." && !p[name].Delete; dir = path.Dir(dir) {
		stat, err := root.Lstat(dir)
		if err != nil {
			return err
		}
		if w, planned := p[dir]; planned && !w.Delete || !planned && stat.Exists() && !stat.IsDir() {
			return clash("%q is a file", dir)
		}
	}
	return nil
}

// empties reports whether the plan deletes every file below dir.
func (p writePlan) empties(root nofollow.Dir, dir string) bool {
	names, err := root.Names(dir)
	return err == nil && !slices.ContainsFunc(names, func(name string) bool {
		name = dir + "/" + name
		return !p[name].Delete && !p.empties(root, name)
	})
}

func (c *Checkout) writeFile(root nofollow.Dir, name string, w Write) error {
	if err := c.makeParents(root, name); err != nil {
		return err
	}
	c.written[name] = true
	markFolders(c.written, name, true)
	if w.Executable {
		return c.create(root, name, object.ModeExecutable, bytes.NewReader(w.Content))
	}
	return c.create(root, name, object.ModeFile, bytes.NewReader(w.Content))
}

func (c *Checkout) makeParents(root nofollow.Dir, name string) error {
	var err error
	for i := range len(name) {
		if name[i] == '/' {
			err = errors.Join(err, c.mendFolder(root, name[:i]))
		}
	}
	return err
}
