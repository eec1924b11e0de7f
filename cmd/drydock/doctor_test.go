package main

import (
	"encoding/json"
	"path/filepath"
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
	wantAll(t, output, "fails     Everything runs isolated", "not tried No ambient authority", "cannot start the sandbox")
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
