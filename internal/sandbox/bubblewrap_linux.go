package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"drydock/internal/sandbox/wire"
)

// bubblewrapCall is a command line for bubblewrap 0.8 or later, and the files it names.
type bubblewrapCall struct {
	args  []string
	files []*os.File
}

// launchBubblewrap has bubblewrap make the namespaces and every mount, since
// Ubuntu's profile for it leaves its children no capabilities.
func launchBubblewrap(ctx context.Context, setup wire.Setup) (*initProcess, error) {
	path, err := findBubblewrap()
	if err != nil {
		return nil, err
	}
	info, infoWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer info.Close()
	call := &bubblewrapCall{}
	defer func() { wire.CloseAll(call.files) }()
	call.add("--info-fd", call.pass(infoWriter))
	attributes := call.addIsolation()
	if err := call.addTree(setup.Steps); err != nil {
		return nil, err
	}
	self, err := os.Open(ownExecutable)
	if err != nil {
		return nil, err
	}
	call.add("--", "/proc/self/fd/"+call.pass(self), wire.InitFlag)

	cmd := exec.Command(path, call.args...)
	cmd.ExtraFiles, cmd.SysProcAttr = call.files, attributes
	setup.Steps = nil
	process, err := startInit(ctx, cmd, setup)
	if err != nil {
		return nil, err
	}
	infoWriter.Close()
	if err := process.aimAtChild(info); err != nil {
		process.closeFiles()
		process.stop()
		return nil, fmt.Errorf("find init's process: %w", err)
	}
	return process, nil
}

// findBubblewrap ignores PATH, which may lead into a project.
func findBubblewrap() (string, error) {
	for _, dir := range []string{"/usr/bin", "/usr/local/bin", "/bin", "/run/current-system/sw/bin"} {
		if path, err := exec.LookPath(dir + "/bwrap"); err == nil {
			return path, nil
		}
	}
	return "", errors.New("bwrap is not installed")
}

// aimAtChild makes stop kill init and not bubblewrap, which then outlasts the whole sandbox.
func (p *initProcess) aimAtChild(info *os.File) error {
	var started struct {
		PID int `json:"child-pid"`
	}
	if err := json.NewDecoder(info).Decode(&started); err != nil {
		return err
	}
	child, err := os.FindProcess(started.PID)
	if err == nil {
		p.process = child
	}
	return err
}

func (c *bubblewrapCall) add(args ...string) { c.args = append(c.args, args...) }

// pass returns the number that bubblewrap will know a file by.
func (c *bubblewrapCall) pass(file *os.File) string {
	c.files = append(c.files, file)
	return strconv.Itoa(wire.ControlFD + len(c.files))
}

func (c *bubblewrapCall) addIsolation() *syscall.SysProcAttr {
	c.add("--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup",
		"--hostname", wire.Hostname, "--as-pid-1", "--chdir", "/", "--cap-drop", "ALL")
	attributes := &syscall.SysProcAttr{}
	if os.Geteuid() != 0 {
		c.add("--unshare-user")
		return attributes
	}
	// Bubblewrap's own user namespace would hold root alone, and init could not leave it.
	addUserNamespace(attributes)
	for _, capability := range []string{"CAP_SETUID", "CAP_SETGID", "CAP_SETPCAP", "CAP_NET_BIND_SERVICE"} {
		c.add("--cap-add", capability)
	}
	return attributes
}

func (c *bubblewrapCall) addTree(steps []wire.Step) error {
	for _, step := range steps {
		if err := c.addStep(step); err != nil {
			return fmt.Errorf("mount %s: %w", step.Target, err)
		}
	}
	for _, step := range steps {
		if step.Kind == wire.Dev || step.Kind == wire.Tmpfs && !step.Writable {
			c.add("--remount-ro", step.Target)
		}
	}
	c.add("--remount-ro", "/")
	return nil
}

func (c *bubblewrapCall) addStep(step wire.Step) error {
	mode := fmt.Sprintf("0%o", step.Mode())
	switch step.Kind {
	case wire.Dir:
		c.add("--perms", mode, "--dir", step.Target)
	case wire.Symlink:
		c.add("--symlink", step.Source, step.Target)
	case wire.File:
		return c.addData("--file", step)
	case wire.Cover:
		return c.addData("--ro-bind-data", step)
	case wire.Bind:
		if step.Writable {
			c.add("--bind", step.Source, step.Target)
		} else {
			c.add("--ro-bind", step.Source, step.Target)
		}
	case wire.Tmpfs:
		c.add("--perms", mode, "--size", strconv.FormatInt(step.Size, 10), "--tmpfs", step.Target)
	case wire.Proc:
		c.add("--proc", step.Target)
	case wire.Dev:
		c.add("--dev", step.Target)
	}
	return nil
}

func (c *bubblewrapCall) addData(option string, step wire.Step) error {
	fd, err := unix.MemfdCreate("sandbox-file", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), step.Target)
	c.add("--perms", fmt.Sprintf("0%o", step.Mode()), option, c.pass(file), step.Target)
	_, err = file.WriteAt(step.Data, 0)
	return err
}
