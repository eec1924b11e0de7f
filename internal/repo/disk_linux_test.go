package repo

import (
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"drydock/internal/fault"
)

// smallDisk returns a file system of 2 MiB. The test runs again in namespaces
// of its own to mount it, and the first run gets "".
func smallDisk(t *testing.T) string {
	if dir := os.Getenv("SMALL_DISK"); dir != "" {
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=2m"); err != nil {
			t.Fatal(err)
		}
		return dir
	}
	t.Parallel()
	cmd := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "SMALL_DISK="+t.TempDir())
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	out, err := cmd.CombinedOutput()
	if errors.Is(err, syscall.EPERM) && os.Getenv("CI") == "" {
		t.Skip("user namespaces are forbidden")
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return ""
}

func noise(seed byte) string {
	data := make([]byte, 10_000)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func TestFullDiskLosesNothing(t *testing.T) {
	disk := smallDisk(t)
	if disk == "" {
		return
	}
	start, changes := files{"a": noise(1), "dir/b": noise(2)}, files{"a": noise(3), "dir/b": removed, "new/c": noise(4)}
	w := newWorldIn(t, disk, start)
	w.initGit(w.project)
	// squeeze tries work on a full disk, and again with each page that it frees.
	squeeze := func(work func() error) {
		t.Helper()
		before := w.exactly(w.project)
		_ = os.WriteFile(disk+"/ballast", make([]byte, 2<<20), 0o600)
		info, err := os.Stat(disk + "/ballast")
		w.ok(err)
		for size := info.Size(); ; size -= 4096 {
			w.ok(os.Truncate(disk+"/ballast", size))
			w.reopen()
			if err = work(); err == nil && size < info.Size() {
				break
			}
			if !fault.Is(err, "disk_full") {
				t.Fatalf("with %d bytes free: %v", info.Size()-size, err)
			}
			w.equal(w.exactly(w.project), before)
		}
		w.ok(os.Remove(disk + "/ballast"))
	}
	var base Snapshot
	var c *Checkout
	var result string
	squeeze(func() (err error) { base, err = w.Snapshot(ctx, SnapshotOptions{}); return err })
	squeeze(func() (err error) { c, err = w.Checkout(ctx, w.tree, base.Commit, CheckoutOptions{}); return err })
	w.equal(w.read(w.tree), start)
	w.editIn(w.tree, changes)
	squeeze(func() (err error) { result, err = c.Harvest(ctx, HarvestOptions{}); return err })
	squeeze(func() (err error) { _, err = w.Apply(ctx, "run", base.Commit, result); return err })
	w.equal(w.read(w.project), merged(start, changes))
	squeeze(func() (err error) { _, err = w.Undo(ctx, "run"); return err })
	w.equal(w.read(w.project), start)
	w.gitIn(w.store+"/git", "fsck")
}

func TestReadOnlyDisk(t *testing.T) {
	disk := smallDisk(t)
	if disk == "" {
		return
	}
	w := newWorld(t, nil)
	w.moveTo(disk)
	w.edit(files{"a": "1"})
	base, result := w.work(files{"a": "2"})
	w.ok(syscall.Mount("", disk, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	_, err := w.Apply(ctx, "run", base, result)
	w.refused(err, "unwritable")
	w.reopen()
	w.equal(w.snapshot(), base)
}

// On tmpfs this leaves every time of the file as it was.
func TestWriteThroughAMappingIsNoticed(t *testing.T) {
	disk := smallDisk(t)
	if disk == "" {
		return
	}
	w := newWorldIn(t, disk, files{"file": "good"})
	base := w.snapshot()
	spoil := func() {
		f, err := os.OpenFile(w.tree+"/file", os.O_RDWR, 0)
		w.ok(err)
		data, err := syscall.Mmap(int(f.Fd()), 0, 4, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
		w.ok(err)
		w.equal(string(data), "good")
		copy(data, "evil")
		w.ok(errors.Join(syscall.Munmap(data), f.Close()))
	}
	w.checkout(base)
	spoil()
	c := w.checkout(base)
	spoil()
	w.equal(w.stored(w.harvest(c)), files{"file": "evil"})
}
