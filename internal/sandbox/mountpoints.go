package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drydock/internal/sandbox/wire"
)

// mountPoints turns a layout into ordered steps, each with a place to mount on.
// Those in writable folders are made here, on the host, because bubblewrap
// would follow a link that an earlier sandbox left in the way.
type mountPoints struct {
	steps   []wire.Step
	folders map[string]bool
	created []placeholder
}

// placeholder is a mount point, or a folder above one, made in a host folder.
type placeholder struct{ dir, name string }

func (m *mountPoints) prepare(tree layout, workdir string) error {
	m.folders = map[string]bool{}
	for _, target := range sortedKeys(tree) {
		if err := m.add(tree, tree[target], workdir); err != nil {
			return badMount(target, err)
		}
	}
	return nil
}

func (m *mountPoints) add(tree layout, step wire.Step, workdir string) (err error) {
	holder, inner := tree.holder(step.Target)
	switch {
	case holder.IsFile:
		err = fmt.Errorf("%s is a file", holder.Target)
	case holder.Kind == wire.Tmpfs:
		m.addFolders(holder, filepath.Dir(step.Target))
	case holder.Kind != wire.Bind:
	case holder.Writable:
		// What is in the way in the project is the user's work; elsewhere it is a cache.
		err = m.makeInHostFolder(holder.Source, inner, step.IsFile, holder.Target != workdir)
	default:
		err = checkMountPoint(filepath.Join(holder.Source, inner), step.IsFile)
	}
	if err == nil && step.Kind == wire.Bind && step.Writable {
		err = giveToSandbox(step.Source)
	}
	step.Exists = holder.Kind != wire.Tmpfs
	if step.Kind == wire.File && (step.Exists || holder.Writable) {
		step.Kind = wire.Cover
	}
	m.steps = append(m.steps, step)
	return err
}

func (m *mountPoints) addFolders(holder wire.Step, dir string) {
	if dir == holder.Target || m.folders[dir] {
		return
	}
	m.addFolders(holder, filepath.Dir(dir))
	m.folders[dir] = true
	m.steps = append(m.steps, wire.Step{Kind: wire.Dir, Target: dir, Writable: holder.Writable})
}

func checkMountPoint(path string, isFile bool) error {
	info, err := os.Lstat(path)
	if err != nil {
		return fmt.Errorf("nothing can be added to a read-only folder: %w", err)
	}
	if !hasKind(info, isFile) {
		return errors.New("a file and a folder cannot replace each other")
	}
	return nil
}

func hasKind(info fs.FileInfo, isFile bool) bool {
	if isFile {
		return info.Mode().IsRegular()
	}
	return info.IsDir()
}

// giveToSandbox also undoes a chmod by which an earlier sandbox locked the folder.
func giveToSandbox(path string) error {
	if os.Geteuid() == 0 {
		if err := os.Chown(path, dedicatedID, dedicatedID); err != nil {
			return err
		}
	}
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() || info.Mode()&0o700 == 0o700 {
		return err
	}
	return os.Chmod(path, info.Mode()|0o700)
}

func (m *mountPoints) makeInHostFolder(dir, inner string, isFile, mayReplace bool) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	name := ""
	for part := range strings.SplitSeq(inner, "/") {
		name = filepath.Join(name, part)
		created, err := ensure(root, name, isFile && name == inner, mayReplace)
		if created {
			m.created = append(m.created, placeholder{dir, name})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func ensure(root *os.Root, name string, isFile, mayReplace bool) (created bool, err error) {
	info, err := root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return false, err
	case hasKind(info, isFile) && (isFile || info.Mode()&0o700 == 0o700):
		return false, nil
	case hasKind(info, isFile):
		return false, root.Chmod(name, info.Mode().Perm()|0o700)
	case !mayReplace:
		return false, fmt.Errorf("%s in the project is in the way", name)
	default:
		if err := removeTree(root, name); err != nil {
			return false, err
		}
	}
	if isFile {
		err = root.WriteFile(name, nil, 0o644)
	} else {
		err = root.Mkdir(name, 0o755)
	}
	if err != nil {
		return false, err
	}
	uid, gid := HostOwner()
	return true, root.Lchown(name, uid, gid)
}

// removeTree is RemoveAll for folders that a sandbox may have locked.
func removeTree(root *os.Root, name string) error {
	if info, err := root.Lstat(name); err == nil && info.IsDir() {
		_ = fs.WalkDir(root.FS(), name, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				err = root.Chmod(path, 0o700)
			}
			return err
		})
	}
	return root.RemoveAll(name)
}

// removePlaceholders keeps the folders that a command has put something in.
func (m *mountPoints) removePlaceholders() {
	for _, made := range slices.Backward(m.created) {
		root, err := os.OpenRoot(made.dir)
		if err != nil {
			continue
		}
		if info, err := root.Lstat(made.name); err == nil && (info.IsDir() || info.Size() == 0) {
			_ = root.Remove(made.name)
		}
		root.Close()
	}
}
