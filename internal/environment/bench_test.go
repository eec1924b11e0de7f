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

// BenchmarkTask times all that Git and the environment add to a task in a
// project of 20,000 files, beside `git worktree add`, and reports the medians.
func BenchmarkTask(b *testing.B) {
	p := newProject(b, 20_000)
	p.git("gc", "-q") // A packed repository is Git's best case.
	var adds []time.Duration
	for i := range 5 {
		syscall.Sync()
		adds = append(adds, timed(func() { p.git("worktree", "add", "-q", "--detach", fmt.Sprint(p.root, "/worktree", i)) }))
	}
	report := func(b *testing.B, times []time.Duration) {
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(median(times), "ms")
		b.ReportMetric(median(adds), "worktree-ms")
		b.ReportMetric(median(times)/median(adds), "x-worktree")
	}
	tip, number := p.base, 0
	for _, sealed := range []bool{false, true} {
		if sealed {
			slot := p.acquire()
			p.setUp(slot, 2000)
			slot.Release()
		}
		b.Run(fmt.Sprint("environment=", sealed), func(b *testing.B) {
			p.TB = b
			syscall.Sync()
			var times []time.Duration
			for b.Loop() {
				number += 401
				times = append(times, timed(func() { tip = p.task(sealed, tip, tip, number%20_000) }))
			}
			report(b, times)
		})
		b.Run(fmt.Sprint("new_slots/environment=", sealed), func(b *testing.B) {
			p.TB = b
			var times []time.Duration
			var open []*repo.Checkout
			for range 8 {
				slot, err := p.store.Acquire(fmt.Sprint("new", sealed))
				p.ok(err)
				defer slot.Release()
				syscall.Sync()
				times = append(times, timed(func() { open = append(open, p.enter(slot, sealed, tip)) }))
			}
			report(b, times)
			runtime.GC()
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapAlloc>>20), "MB-with-8-open")
			runtime.KeepAlive(open)
		})
		p.TB = b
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
