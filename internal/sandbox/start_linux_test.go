package sandbox

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"drydock/internal/testkit"
)

// With these, init would come after most of the program's packages have started up.
func TestInitStartsEarly(t *testing.T) {
	testkit.Need(t, "go")
	if !exists("guest") {
		t.Skip("the source is not here")
	}
	imports := strings.Fields(string(must(exec.Command("go", "list", "-deps", "./guest").Output())))
	if slices.Contains(imports, "net") || slices.Contains(imports, "regexp") || slices.Contains(imports, "path/filepath") {
		t.Errorf("package guest imports %q", imports)
	}
}

// BenchmarkStart runs true in each way by turns, so that all meet the same
// load, and reports the medians and their ratios to plain bubblewrap.
func BenchmarkStart(b *testing.B) {
	testkit.Need(b, "bwrap")
	through := func(launcher string) func() {
		spec := withOwnTools(newSpec(b, launcher))
		return func() {
			s := must(Open(b.Context(), spec))
			succeed(b, s, []string{"true"})
			s.Close()
		}
	}
	ways := []struct {
		name  string
		run   func()
		times []time.Duration
	}{
		{name: "plain", run: func() {
			check(b, exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "true").Run())
		}},
		{name: Native, run: through(Native)},
		{name: Bubblewrap, run: through(Bubblewrap)},
		{name: "toolchains", run: func() { Toolchains(os.Environ(), "/nonexistent") }},
	}
	for b.Loop() {
		for i := range ways {
			began := time.Now()
			ways[i].run()
			ways[i].times = append(ways[i].times, time.Since(began))
		}
	}
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
	}
	b.ReportMetric(0, "ns/op")
	for _, way := range ways {
		b.ReportMetric(1000*median(way.times), way.name+"-ms")
		b.ReportMetric(median(way.times)/median(ways[0].times), way.name+"/plain")
	}
}
