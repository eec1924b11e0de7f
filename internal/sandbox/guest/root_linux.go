package guest

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"drydock/internal/sandbox/wire"
)

const (
	plainMount    = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnlyMount = plainMount | unix.MOUNT_ATTR_RDONLY
	deviceMount   = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NOEXEC
)

// buildRoot makes the steps the only files that this process can reach.
//
// The new root is stacked on the old one and made the working directory. Until
// the pivot, absolute paths therefore name the host and relative ones the sandbox.
func buildRoot(steps []wire.Step) error {
	defer unix.Umask(unix.Umask(0))
	if err := enterEmptyRoot(); err != nil {
		return fmt.Errorf("mount a new root: %w", err)
	}
	for _, step := range steps {
		if err := apply(step); err != nil {
			return fmt.Errorf("mount %s: %w", step.Target, err)
		}
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("pivot_root: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("detach the host's root: %w", err)
	}
	for _, step := range append(steps, wire.Step{Kind: wire.Tmpfs, Target: "/"}) {
		if step.Kind != wire.Tmpfs || step.Writable {
			continue
		}
		if err := unix.MountSetattr(unix.AT_FDCWD, step.Target, 0, &unix.MountAttr{Attr_set: readOnlyMount}); err != nil {
			return fmt.Errorf("make %s read-only: %w", step.Target, err)
		}
	}
	return nil
}

func enterEmptyRoot() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	root, err := newFileSystem("tmpfs", plainMount, map[string]string{"mode": "755"})
	if err != nil {
		return err
	}
	defer unix.Close(root)
	if err := unix.MoveMount(root, "", unix.AT_FDCWD, "/", unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return err
	}
	return unix.Fchdir(root)
}

func apply(step wire.Step) error {
	target := "." + step.Target
	switch step.Kind {
	case wire.Dir:
		return unix.Mkdir(target, step.Mode())
	case wire.Symlink:
		return unix.Symlink(step.Source, target)
	case wire.File:
		return os.WriteFile(target, step.Data, os.FileMode(step.Mode()))
	case wire.Cover:
		return cover(step)
	case wire.Bind:
		if step.Writable {
			return bind(step, plainMount)
		}
		return bind(step, readOnlyMount)
	case wire.Tmpfs:
		return mountNew(step, "tmpfs", plainMount, map[string]string{
			"mode": strconv.FormatUint(uint64(step.Mode()), 8), "size": strconv.FormatInt(step.Size, 10),
		})
	case wire.Proc:
		return mountNew(step, "proc", plainMount|unix.MOUNT_ATTR_NOEXEC, nil)
	case wire.Dev:
		return buildDevices()
	}
	return fmt.Errorf("unknown kind of step %d", step.Kind)
}

func cover(step wire.Step) error {
	step.Source = ".cover"
	if err := os.WriteFile(step.Source, step.Data, os.FileMode(step.Mode())); err != nil {
		return err
	}
	if err := bind(step, readOnlyMount); err != nil {
		return err
	}
	return os.Remove(step.Source)
}

func buildDevices() error {
	for _, dir := range []string{"dev", "dev/shm"} {
		if err := unix.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	for _, device := range []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"} {
		if err := bind(wire.Step{Source: device, Target: device, IsFile: true}, deviceMount|unix.MOUNT_ATTR_RDONLY); err != nil {
			return err
		}
	}
	for name, to := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2", "ptmx": "pts/ptmx",
	} {
		if err := unix.Symlink(to, "dev/"+name); err != nil {
			return err
		}
	}
	return mountNew(wire.Step{Target: "/dev/pts"}, "devpts", deviceMount, map[string]string{"mode": "620", "ptmxmode": "666", "max": "256"})
}

func bind(step wire.Step, attributes uint64) error {
	tree, err := unix.OpenTree(unix.AT_FDCWD, step.Source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes}); err != nil {
		return err
	}
	return attach(tree, step)
}

func mountNew(step wire.Step, kind string, attributes int, options map[string]string) error {
	tree, err := newFileSystem(kind, attributes, options)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	return attach(tree, step)
}

func newFileSystem(kind string, attributes int, options map[string]string) (int, error) {
	config, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(config)
	for name, value := range options {
		if err := unix.FsconfigSetString(config, name, value); err != nil {
			return -1, err
		}
	}
	if err := unix.FsconfigCreate(config); err != nil {
		return -1, err
	}
	return unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, attributes)
}

// attach follows no link: the target may lie in a folder that a sandbox has written.
func attach(tree int, step wire.Step) error {
	target := "." + step.Target
	if !step.Exists {
		if err := createMountPoint(target, step.IsFile); err != nil {
			return err
		}
	}
	point, err := unix.Openat2(unix.AT_FDCWD, target, &unix.OpenHow{
		Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
	})
	if err != nil {
		return err
	}
	defer unix.Close(point)
	return unix.MoveMount(tree, "", point, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

func createMountPoint(target string, isFile bool) error {
	if isFile {
		return unix.Mknod(target, unix.S_IFREG|0o444, 0)
	}
	return unix.Mkdir(target, 0o755)
}
