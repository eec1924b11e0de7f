package limit

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"drydock/internal/policy"
	"drydock/internal/sandbox/wire"
)

const cgroupPrefix = "drydock-sandbox-"

// cgroup is one sandbox's. It is locked while in use, so a free one is a dead manager's.
type cgroup struct {
	dir    *os.File
	limits policy.Limits
}

// joinNewCgroup moves a process into a new cgroup under the given one. It
// returns nil if that one is not delegated.
func joinNewCgroup(given string, pid int, limits policy.Limits) *cgroup {
	if given == "" || !passesOnControllers(given) && !takeOver(given, os.Getpid(), pid) {
		return nil
	}
	removeAbandoned(given)
	path := filepath.Join(given, cgroupPrefix+rand.Text())
	if os.Mkdir(path, 0o755) != nil {
		return nil
	}
	dir, err := lockFolder(path)
	if err != nil {
		_ = unix.Rmdir(path)
		return nil
	}
	group := &cgroup{dir: dir, limits: limits}
	if group.admit(pid) != nil {
		group.remove()
		return nil
	}
	return group
}

func passesOnControllers(dir string) bool {
	text, _ := os.ReadFile(filepath.Join(dir, "cgroup.subtree_control"))
	controllers := strings.Fields(string(text))
	return slices.Contains(controllers, "memory") && slices.Contains(controllers, "pids")
}

// takeOver makes a cgroup pass its controllers on, if it was delegated to these
// processes alone. The kernel allows that only once they have moved to a leaf.
func takeOver(given string, own ...int) bool {
	if !isDelegated(given) {
		return false
	}
	listed, err := os.ReadFile(filepath.Join(given, "cgroup.procs"))
	members := strings.Fields(string(listed))
	foreign := func(member string) bool { pid, _ := strconv.Atoi(member); return !slices.Contains(own, pid) }
	leaf := filepath.Join(given, "drydock-manager")
	if err != nil || slices.ContainsFunc(members, foreign) || os.MkdirAll(leaf, 0o755) != nil {
		return false
	}
	for _, member := range members {
		if os.WriteFile(filepath.Join(leaf, "cgroup.procs"), []byte(member), 0o644) != nil {
			return false
		}
	}
	return os.WriteFile(filepath.Join(given, "cgroup.subtree_control"), []byte("+memory +pids"), 0o644) == nil
}

// isDelegated reads the mark that systemd leaves on a unit with Delegate=yes.
func isDelegated(dir string) bool {
	mark := make([]byte, 1)
	_, err := unix.Getxattr(dir, "user.delegate", mark)
	return err == nil && mark[0] == '1'
}

func lockFolder(path string) (*os.File, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

func removeAbandoned(given string) {
	entries, _ := os.ReadDir(given)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), cgroupPrefix) {
			continue
		}
		if dir, err := lockFolder(filepath.Join(given, entry.Name())); err == nil {
			(&cgroup{dir: dir}).remove()
		}
	}
}

func (c *cgroup) admit(pid int) error {
	err := errors.Join(
		c.set("memory.max", int64(c.limits.MaxMemory)),
		c.set("memory.oom.group", 1),
		c.set("pids.max", c.limits.MaxProcesses+wire.SpareThreads),
	)
	// Without this a hog would fill the swap space. A kernel that has none lacks the file.
	if swapErr := c.set("memory.swap.max", 0); swapErr != nil && hasSwap() {
		return swapErr
	}
	if err != nil {
		return err
	}
	return c.set("cgroup.procs", int64(pid))
}

func hasSwap() bool {
	var machine unix.Sysinfo_t
	return unix.Sysinfo(&machine) != nil || machine.Totalswap > 0
}

func (c *cgroup) set(name string, value int64) error {
	return os.WriteFile(filepath.Join(c.dir.Name(), name), []byte(strconv.FormatInt(value, 10)), 0o644)
}

// check asks whether the kernel has had to refuse anything.
func (c *cgroup) check() (Breach, error) {
	memory, err := os.ReadFile(filepath.Join(c.dir.Name(), "memory.events"))
	if err != nil || table(memory).number("oom ") > 0 {
		return breachIf(err == nil, tooMuchMemory(c.limits)), err
	}
	pids, err := os.ReadFile(filepath.Join(c.dir.Name(), "pids.events"))
	return breachIf(table(pids).number("max ") > 0, tooManyProcesses(c.limits)), err
}

// remove leaves a cgroup that the kernel still holds to the next start.
func (c *cgroup) remove() {
	_ = unix.Rmdir(c.dir.Name())
	c.dir.Close()
}
