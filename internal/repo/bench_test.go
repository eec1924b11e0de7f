package repo

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkCommand times this package's share of one command, in turns with
// `git status` on the same project, and reports the medians.
func BenchmarkCommand(b *testing.B) {
	for _, count := range []int{20, 20_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			content := files{".gitignore": "*.o\nbuild/\n"}
			for i := range count {
				content[fmt.Sprintf("part%d/package%d/file%d.go", i/400, i/20, i)] = strings.Repeat(fmt.Sprintf("// line of %06d\n", i), 100)
			}
			w := newDiskGitWorld(b, content)
			time.Sleep(time.Second) // Git trusts its index only a second later.
			w.userGit("status")
			edits := 0
			for _, c := range []struct {
				name           string
				before, during func()
			}{
				{"unchanged", func() {}, func() {}},
				{"temporary_file", func() {}, w.lockAndUnlockIndex},
				{"one_edit", func() { edits++; w.edit(files{"edited": fmt.Sprint(edits)}) }, func() {}},
			} {
				b.Run(c.name, func(b *testing.B) {
					settle()
					w.oneCommand()
					w.oneCommand()
					var ours, gits []time.Duration
					for b.Loop() {
						c.before()
						gits = append(gits, timed(func() { w.userGit("--no-optional-locks", "status", "--porcelain") }))
						ours = append(ours, timed(func() { w.oneCommandThat(c.during) }))
					}
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(median(ours), "ms")
					b.ReportMetric(median(gits), "git-ms")
					b.ReportMetric(median(ours)/median(gits), "x-git")
				})
			}
		})
	}
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}
