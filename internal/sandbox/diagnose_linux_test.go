package sandbox

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"drydock/internal/testkit"
)

func hostWith(settings map[string]string) host {
	return host{landlockABI: 4, executable: "/usr/local/bin/drydock", sysctl: func(name string) string { return settings[name] }}
}

// pasted returns the indented lines of a fix.
func pasted(fix string) (lines []string) {
	for line := range strings.Lines(fix) {
		if strings.HasPrefix(line, "  ") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func TestDiagnosisGivesOneFix(t *testing.T) {
	ubuntu := hostWith(map[string]string{"kernel.apparmor_restrict_unprivileged_userns": "1"})
	docker, oldKernel, noLandlock := ubuntu, ubuntu, ubuntu
	docker.inContainer, oldKernel.landlockABI, noLandlock.landlockABI = true, 1, 0
	for want, h := range map[string]host{
		"apparmor_parser -r /etc/apparmor.d/drydock": ubuntu,
		"--security-opt seccomp=unconfined":          docker,
		"linux-generic-hwe":                          oldKernel,
		"lsm=landlock":                               noLandlock,
		"kernel.unprivileged_userns_clone=1":         hostWith(map[string]string{"kernel.unprivileged_userns_clone": "0"}),
		"user.max_user_namespaces=16384":             hostWith(map[string]string{"user.max_user_namespaces": "0"}),
		"unshare --map-root-user":                    hostWith(nil),
	} {
		_, fix := h.diagnose()
		if lines := pasted(fix); len(lines) != 1 || !strings.Contains(lines[0], want) {
			t.Errorf("want one line with %q, got:\n%s", want, fix)
		}
	}
}

// The fix is pasted into a shell whose sudo only records.
func TestAppArmorFixSurvivesPasting(t *testing.T) {
	sudo := `sudo() { echo "$*"; [ "$1" != tee ] || cat; }; `
	got := must(exec.Command("sh", "-c", sudo+pasted(appArmorFix(`/home/o'hara/my $bin/[1]/drydock`))[0]).CombinedOutput())
	want := "tee /etc/apparmor.d/drydock\n" +
		`abi <abi/4.0>, profile drydock "/home/o'hara/my $bin/\[1\]/drydock" flags=(unconfined) { userns, }` +
		"\napparmor_parser -r /etc/apparmor.d/drydock\n"
	if string(got) != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestForbiddenNamespacesStopBothLaunchers(t *testing.T) {
	testkit.Need(t, "bwrap")
	for _, kind := range []string{"user", "net"} {
		cmd := exec.Command(must(os.Executable()), roleFlag, "forbid-namespaces", kind, string(must(json.Marshal(newSpec(t, "")))))
		cmd.SysProcAttr = &syscall.SysProcAttr{AmbientCaps: []uintptr{unix.CAP_SYS_RESOURCE}}
		addUserNamespace(cmd.SysProcAttr)
		out, err := cmd.CombinedOutput()
		if strings.Contains(string(out), "cannot set the limit") {
			t.Skipf("%s", out)
		}
		for _, want := range []string{"no_sandbox\n", "forbids " + kind + " namespaces", "native: ", "bubblewrap: ", "  echo user.max_" + kind + "_namespaces=16384 | sudo"} {
			if err != nil || !strings.Contains(string(out), want) {
				t.Errorf("want %q, got %v:\n%s", want, err, out)
			}
		}
	}
}

// A sandbox stands in for Docker: both refuse new namespaces by seccomp.
func TestContainerGetsItsOptions(t *testing.T) {
	spec := newSpec(t, Native)
	spec.Files = map[string][]byte{"/.dockerenv": nil}
	inner := must(json.Marshal(Spec{Dir: spec.Workdir, Home: HomeDir, Workdir: spec.Workdir}))
	out := succeed(t, open(t, spec), role("fail-to-open", string(inner)))
	if lines := pasted(out); !strings.HasPrefix(out, "no_sandbox\n") || len(lines) != 1 || !strings.HasPrefix(lines[0], "--security-opt seccomp=unconfined") {
		t.Errorf("got:\n%s", out)
	}
}
