package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drydock/internal/doctor"
	"drydock/internal/testkit"
)

func TestDoctorFindsThatEveryGuaranteeHolds(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	output, err := u.program("drydock", "doctor", "--json").Output()
	var report struct{ Guarantees []doctor.Finding }
	if json.Unmarshal(output, &report) != nil || err != nil || len(report.Guarantees) != 10 {
		t.Fatalf("%v:\n%s", err, output)
	}
	if left, _ := filepath.Glob(filepath.Join(u.work, "state/cache/doctor-*")); len(left) > 0 || len(u.model.Requests()) > 0 {
		t.Errorf("it left %q, and asked the user's model %d times", left, len(u.model.Requests()))
	}
}

func TestWithoutUserNamespacesNothingRunsAndNothingIsPaidFor(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "bwrap")
	u := newUser(t, nil)
	forbidden := func(args ...string) (string, int) {
		command := u.program("bwrap", append([]string{"--unshare-user", "--uid", "1000", "--disable-userns", "--dev-bind", "/", "/", "drydock"}, args...)...)
		output, _ := command.CombinedOutput()
		return string(output), command.ProcessState.ExitCode()
	}
	output, code := forbidden("doctor")
	wantAll(t, output, "fails     Everything runs isolated", "not tried No ambient authority", "max_user_namespaces=")
	if wantNone(t, output, "holds"); code != 1 {
		t.Errorf("doctor's exit code is %d", code)
	}
	if output, code = forbidden("exec", "--", "touch", filepath.Join(u.work, "ran")); code != 125 {
		t.Errorf("exec's exit code is %d:\n%s", code, output)
	}
	if output, code = forbidden("new", "app", "Greet", "--auto-approve"); code == 0 || len(u.model.Requests()) > 0 {
		t.Errorf("new went on without a sandbox:\n%s", output)
	}
}

func TestDoctorBlamesAnOldGitAndNoGuarantee(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	git := u.write("old/git", "#!/bin/sh\necho git version 2.25.1\n")
	if err := os.Chmod(git, 0o755); err != nil {
		t.Fatal(err)
	}
	at := slices.IndexFunc(u.environ, func(pair string) bool { return strings.HasPrefix(pair, "PATH=") })
	u.environ[at] = "PATH=" + filepath.Dir(git) + ":" + strings.TrimPrefix(u.environ[at], "PATH=")
	output, code := u.run("doctor")
	wantAll(t, output, "is too old", "\nInstall Git 2.38")
	if wantNone(t, output, "fails", "SECURITY.md", `"}}`); code != 1 {
		t.Errorf("the exit code is %d", code)
	}
}
