package main

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// runaways each stop by themselves at a modest size, should their limit fail.
var runaways = map[string]struct{ flag, value, script, reason string }{
	"fork loop": {
		"--max-processes", "20", "for i in $(seq 200); do sleep 10 & done; wait", "20 processes and threads",
	},
	"memory hog": {
		"--max-memory", "30MB", "dd if=/dev/zero bs=100M count=1 | sleep 10", "30 MB of memory",
	},
	"disk filler": {
		"--max-disk", "10MB", "for i in $(seq 30); do head -c 1M /dev/zero | tee fill$i >~/fill$i; done", "10 MB added to the disk",
	},
	"endless output": {
		"--max-output", "100kB", "yes | head -c 2M; sleep 10", "100 kB of output",
	},
}

// fillerFiles lists what a disk filler left anywhere in Drydock's folders.
func (u *user) fillerFiles() (found []string) {
	_ = filepath.WalkDir(filepath.Join(u.work, "state"), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasPrefix(filepath.Base(path), "fill") {
			found = append(found, path)
		}
		return nil
	})
	return found
}

func TestExecEndsAtItsLimit(t *testing.T) {
	t.Parallel()
	for name, c := range runaways {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, map[string]string{"code.txt": "code\n"})
			output, code := u.run("exec", c.flag, c.value, "--", "sh", "-c", c.script)
			wantAll(t, output[max(len(output)-1000, 0):], "was ended at the limit of "+c.reason+" ("+c.flag+")")
			if files := u.latest().Files; code != 137 || len(files) > 0 || len(u.fillerFiles()) > 0 {
				t.Errorf("the exit code is %d, the result has %v, and %q are left", code, files, u.fillerFiles())
			}
			wantAll(t, u.must("drydock", "exec", c.flag, c.value, "--", "cat", "code.txt"), "code")
		})
	}
}

func TestACheckEndsAtItsLimit(t *testing.T) {
	t.Parallel()
	for name, c := range runaways {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, map[string]string{"test.sh": "true\n"})
			u.replyWith("test.sh", c.script)
			_, code := u.run("edit", "Change the test", "--auto-approve", "--retries", "0", "--check", "sh test.sh", c.flag, c.value)
			report := u.latest()
			if code != 1 || len(report.Checks) != 1 || report.Checks[0].ExitCode != 137 || len(report.Reasons) == 0 {
				t.Fatalf("the exit code is %d, and the report has %+v", code, report.Reasons)
			}
			wantAll(t, report.Reasons[0].Message, c.reason, c.flag)
			if u.read("project/test.sh") != "true\n" || len(u.fillerFiles()) > 0 {
				t.Errorf("the change was written, or %q are left", u.fillerFiles())
			}
		})
	}
}

func TestASetUpThatFillsTheDiskIsNotKept(t *testing.T) {
	t.Parallel()
	filler := runaways["disk filler"]
	u := newUser(t, map[string]string{"test.sh": "true\n", ".gitignore": "fill*\n"})
	output, code := u.run("exec", "--auto-approve", "--setup", filler.script, filler.flag, filler.value, "--", "echo", "command", "ran")
	wantAll(t, output, filler.reason)
	wantNone(t, output, "command ran")
	u.replyWith("test.sh", "true # changed")
	output, _ = u.run("edit", "Change the test", "--auto-approve", "--retries", "0", "--check", "sh test.sh", "--setup", filler.script, filler.flag, filler.value)
	wantAll(t, output, filler.reason)
	if code != 137 || len(u.fillerFiles()) > 0 {
		t.Errorf("the exit code is %d, and %q are left", code, u.fillerFiles())
	}
}

func TestAFullDiskNamesTheCache(t *testing.T) {
	t.Parallel()
	output, _ := newUser(t, nil).program("sh", "-c", "drydock exec -- echo text >/dev/full").CombinedOutput()
	wantAll(t, string(output), "The disk is full", "safe to delete: ", "/state/cache")
}
