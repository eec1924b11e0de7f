package ledger

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"drydock/internal/event"
)

// BenchmarkCommand is what `exec -- true` asks of the ledger.
func BenchmarkCommand(b *testing.B) {
	dir := b.TempDir()
	for b.Loop() {
		l, err := Open(dir)
		if err != nil {
			b.Fatal(err)
		}
		run := NewRunID()
		add(b, l, run, event.RunStarted{Project: "/p"})
		for range 6 {
			add(b, l, run, event.CommandStarted{Command: "true"})
		}
		add(b, l, run, event.RunFinished{})
		if err := l.Expire(time.Now(), 30, 1024); err != nil {
			b.Fatal(err)
		}
		l.Close()
	}
}

// filled returns a log of runs of 50 records, of which five hold 4 KB of output.
func filled(b *testing.B, records int) *Ledger {
	l := open(b, b.TempDir())
	for range records / 50 {
		run := NewRunID()
		payloads := []event.Payload{event.RunStarted{Project: "/p"}}
		for i := range 48 {
			repeats := 5
			if i%10 == 0 {
				repeats = 300
			}
			payloads = append(payloads, event.Output{Stream: "stdout", Text: strings.Repeat(run+" "+strconv.Itoa(i)+"\n", repeats)})
		}
		if err := l.extend(false, func(w *writer) error {
			for _, payload := range append(payloads, event.RunFinished{}) {
				if _, err := w.add(run, event.Scope{}, payload); err != nil {
					return err
				}
			}
			return nil
		}); err != nil {
			b.Fatal(err)
		}
	}
	return l
}

// BenchmarkVerify takes both sizes in turn. Linear growth gives a ratio of 10.
func BenchmarkVerify(b *testing.B) {
	logs := []*Ledger{filled(b, 10_000), filled(b, 100_000)}
	var ms [2]float64
	for b.Loop() {
		for i, l := range logs {
			began := time.Now()
			if report, err := l.Verify(b.Context()); err != nil || !report.OK {
				b.Fatal(report.Problem, err)
			}
			ms[i] += time.Since(began).Seconds() * 1000
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ms[0]/float64(b.N), "10k-ms")
	b.ReportMetric(ms[1]/float64(b.N), "100k-ms")
	b.ReportMetric(ms[1]/ms[0], "ratio")
}
