package run

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"drydock/internal/model"
)

const (
	textEvent   = `data: {"id":"1","object":"chat.completion.chunk","model":"m","choices":[{"index":0,"delta":{"content":"word "},"finish_reason":null}]}` + "\n\n"
	finishEvent = `data: {"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":10,"completion_tokens":5}}` + "\n\n"
)

func streamOut(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

// BenchmarkRelayFirstByte takes turns between a direct connection and the
// relay. The relay's time includes the request's write to the ledger.
func BenchmarkRelayFirstByte(b *testing.B) {
	const sentence = "Fix the test in main.go, please. "
	for _, kilobytes := range []int{1, 100} {
		b.Run(fmt.Sprintf("%dKB", kilobytes), func(b *testing.B) {
			server := serving(b, func(w http.ResponseWriter, req *http.Request) {
				_, _ = io.Copy(io.Discard, req.Body)
				streamOut(w, textEvent+finishEvent)
			})
			r := newRelayed(b, model.ChatCompletions, server, roomy)
			times := map[string][]time.Duration{}
			for turn := 0; b.Loop(); turn++ {
				body := fmt.Sprintf(`{"model":"m","stream":true,"messages":[{"role":"user","content":"%d %s"}]}`, turn, strings.Repeat(sentence, kilobytes*1000/len(sentence)))
				for _, origin := range []string{server, r.origin} {
					start := time.Now()
					resp, err := postTo(b.Context(), origin+chatPath, r.Token, body)
					if err != nil {
						b.Fatal(err)
					}
					_, err = resp.Body.Read(make([]byte, 1))
					times[origin] = append(times[origin], time.Since(start))
					_, _ = io.Copy(io.Discard, resp.Body)
					if resp.Body.Close(); err != nil || resp.StatusCode != http.StatusOK {
						b.Fatal(resp.Status, err)
					}
				}
			}
			percentile := func(origin string, p int) float64 {
				slices.Sort(times[origin])
				return times[origin][len(times[origin])*p/100].Seconds() * 1000
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(percentile(server, 50), "direct-ms")
			b.ReportMetric(percentile(r.origin, 50), "relayed-ms")
			b.ReportMetric(percentile(r.origin, 50)-percentile(server, 50), "added-ms")
			b.ReportMetric(percentile(r.origin, 95)-percentile(server, 95), "added-p95-ms")
		})
	}
}

// BenchmarkRelayMemory measures the live heap and stacks of server, relay and
// clients together, when 200 streams are all open and have all but ended.
func BenchmarkRelayMemory(b *testing.B) {
	for _, events := range []int{500, 5000} {
		for _, way := range []string{"direct", "relayed"} {
			b.Run(fmt.Sprintf("%d-events/%s", events, way), func(b *testing.B) {
				var most float64
				for b.Loop() {
					most = max(most, memoryOfStreams(b, events, way == "relayed"))
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(most/1e6, "MB")
			})
		}
	}
}

func memoryOfStreams(b *testing.B, events int, throughRelay bool) float64 {
	const streams = 200
	measured := make(chan struct{})
	origin := serving(b, func(w http.ResponseWriter, _ *http.Request) {
		for range events {
			streamOut(w, textEvent)
		}
		<-measured
		streamOut(w, finishEvent)
	})
	r := newRelayed(b, model.ChatCompletions, origin, roomy)
	if throughRelay {
		origin = r.origin
	}
	before := liveBytes()
	var caughtUp, ended sync.WaitGroup
	caughtUp.Add(streams)
	for range streams {
		ended.Go(func() {
			resp, err := postTo(b.Context(), origin+chatPath, r.Token, `{"stream":true,`+greeting+`}`)
			if err == nil {
				defer resp.Body.Close()
				_, err = io.CopyN(io.Discard, resp.Body, int64(events*len(textEvent)))
			}
			if caughtUp.Done(); err != nil {
				b.Error(err)
				return
			}
			_, _ = io.Copy(io.Discard, resp.Body)
		})
	}
	caughtUp.Wait()
	during := liveBytes()
	close(measured)
	ended.Wait()
	return during - before
}

func liveBytes() float64 {
	runtime.GC()
	runtime.GC() // The first only ages what pools hold.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc + stats.StackInuse)
}
