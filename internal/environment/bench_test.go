package environment

import (
	"fmt"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"drydock/internal/repo"
)

// BenchmarkTask times all that Git and the environment add to a task in a project
// of 20,000 files, in turns with `git worktree add`, and reports the medians.
func BenchmarkTask(b *testing.B) {
	p := newProject(b, 20_000)
	p.git("gc", "-q") // A packed repository is Git's best case.
	tip, count := p.base, 0
	compare := func(name string, rounds, each int, work func()) {
		b.Run(name, func(b *testing.B) {
			p.TB = b
			var ours, gits []time.Duration
			for range rounds {
				count++
				gits = append(gits, timed(func() { p.git("worktree", "add", "-q", "--detach", fmt.Sprint(p.root, "/worktree", count)) }))
				syscall.Sync() // Or our first fsync would wait for Git's files.
				for range each {
					count++
					ours = append(ours, timed(work))
				}
			}
			runtime.GC()
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ours), "ms")
			b.ReportMetric(median(gits), "worktree-ms")
			b.ReportMetric(median(ours)/median(gits), "x-worktree")
			b.ReportMetric(float64(memory.HeapAlloc>>20), "live-MB")
		})
		p.TB = b
	}
	slot := p.acquire()
	p.setUp(slot, 2000)
	slot.Release()
	p.git("tag", "later") // An environment is mostly older than the state of the repository.
	time.Sleep(100 * time.Millisecond)
	var open []*repo.Checkout
	for _, sealed := range []bool{true, false} {
		compare(fmt.Sprint("reused/environment=", sealed), 3, 7, func() { tip = p.task(sealed, tip, tip, 401*count%20_000) })
	}
	for _, sealed := range []bool{true, false} { // In the end, eight checkouts are open.
		compare(fmt.Sprint("new/environment=", sealed), 2, 2, func() {
			slot, err := p.store.Acquire(fmt.Sprint("new", count))
			p.ok(err)
			b.Cleanup(slot.Release)
			open = append(open, p.enter(slot, sealed, tip))
		})
	}
	runtime.KeepAlive(open)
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
