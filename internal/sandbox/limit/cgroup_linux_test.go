package limit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"drydock/internal/policy"
)

// These tests use plain folders laid out like cgroups. They show what is read
// and written there, and not what a kernel makes of it.

func layOut(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func delegated(t *testing.T) string {
	return layOut(t, t.TempDir(), map[string]string{"cgroup.subtree_control": "cpu memory pids\n"})
}

// emptyOut takes away the files that the kernel would, so that the folder can be removed.
func emptyOut(group *cgroup) {
	files, _ := filepath.Glob(group.dir.Name() + "/*")
	for _, file := range files {
		os.Remove(file)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestCgroupGetsTheLimitsAndReportsThem(t *testing.T) {
	given := delegated(t)
	group := joinNewCgroup(given, 4321, policy.Limits{MaxMemory: 5_000_000, MaxProcesses: 10})
	if group == nil || filepath.Dir(group.dir.Name()) != given {
		t.Fatalf("got %+v", group)
	}
	for name, want := range map[string]string{
		"memory.max": "5000000", "memory.swap.max": "0", "memory.oom.group": "1", "pids.max": "42", "cgroup.procs": "4321",
	} {
		if got, _ := os.ReadFile(filepath.Join(group.dir.Name(), name)); string(got) != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if _, err := group.check(); err == nil {
		t.Error("a cgroup that cannot be read passed")
	}
	for _, c := range []struct{ memory, pids, flag string }{
		{"low 0\nmax 7\noom 0\noom_kill 1\n", "max 0\n", ""}, // reclaimed, and a victim of the whole machine's shortage
		{"low 0\nmax 7\noom 1\noom_kill 3\n", "max 0\n", MemoryFlag},
		{"low 0\nmax 0\noom 0\noom_kill 0\n", "max 2\n", ProcessesFlag},
	} {
		layOut(t, group.dir.Name(), map[string]string{"memory.events": c.memory, "pids.events": c.pids})
		if breach, err := group.check(); breach.Flag != c.flag || err != nil {
			t.Errorf("%+v gave %+v and %v", c, breach, err)
		}
	}
	emptyOut(group)
	group.remove()
	if left, _ := os.ReadDir(given); len(left) != 1 {
		t.Errorf("the given cgroup holds %v", left)
	}
}

func TestCgroupThatIsNotDelegatedIsLeftAlone(t *testing.T) {
	for _, controllers := range []string{"", "pids", "memory hugetlb"} {
		given := layOut(t, t.TempDir(), map[string]string{"cgroup.subtree_control": controllers})
		group := joinNewCgroup(given, 1, policy.Limits{})
		if left, _ := os.ReadDir(given); group != nil || len(left) != 1 {
			t.Errorf("with %q, got %+v and %v", controllers, group, left)
		}
	}
}

func TestOnlyACgroupDelegatedToDrydockAloneIsTakenOver(t *testing.T) {
	for _, c := range []struct {
		mark, members string
		taken         bool
	}{{"1", "7\n8\n", true}, {"1", "7\n9\n", false}, {"0", "7\n8\n", false}} {
		given := layOut(t, t.TempDir(), map[string]string{"cgroup.subtree_control": "", "cgroup.procs": c.members})
		if err := unix.Setxattr(given, "user.delegate", []byte(c.mark), 0); err != nil {
			t.Fatal(err)
		}
		taken := takeOver(given, 7, 8)
		control, _ := os.ReadFile(given + "/cgroup.subtree_control")
		if taken != c.taken || taken != (string(control) == "+memory +pids") || taken != exists(given+"/drydock-manager/cgroup.procs") {
			t.Errorf("%+v gave %v and %q", c, taken, control)
		}
	}
}

func TestOnlyADeadManagersCgroupIsRemoved(t *testing.T) {
	given := delegated(t)
	live, dead := joinNewCgroup(given, 1, policy.Limits{}), joinNewCgroup(given, 2, policy.Limits{})
	defer live.remove()
	emptyOut(live)
	emptyOut(dead)
	dead.dir.Close()
	foreign := filepath.Join(given, "other.scope")
	if err := os.Mkdir(foreign, 0o755); err != nil {
		t.Fatal(err)
	}
	joinNewCgroup(given, 3, policy.Limits{}).remove()
	if exists(dead.dir.Name()) || !exists(live.dir.Name()) || !exists(foreign) {
		t.Errorf("dead %v, live %v, foreign %v", exists(dead.dir.Name()), exists(live.dir.Name()), exists(foreign))
	}
}

func TestEnclosingMemoryLimit(t *testing.T) {
	mount := layOut(t, t.TempDir(), map[string]string{
		"a/memory.max": "3000\n", "a/b/memory.max": "max\n", "a/b/c/memory.max": "5000\n",
		"memory/memory.limit_in_bytes": "9000\n", "memory/x/memory.limit_in_bytes": "7000\n",
	})
	for memberships, want := range map[string]int64{
		"0::/a/b/c\n":                       3000,
		"4:cpu,memory:/x\n0::/a\n":          7000,
		"4:memory:/hidden/by/a/container\n": 9000,
		"0::/../a\n":                        1<<63 - 1,
	} {
		if got := findCgroups(mount, memberships).memoryLimit(); got != want {
			t.Errorf("%q gave %d, want %d", strings.TrimSpace(memberships), got, want)
		}
	}
	if got := InForce(policy.Limits{}).MaxMemory; got <= 0 || int64(got) != availableMemory()/4*3 {
		t.Errorf("the default is %v of %d", got, availableMemory())
	}
}
