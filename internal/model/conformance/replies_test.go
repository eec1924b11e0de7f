package conformance

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/internal/gateway/inference"
	"drydock/internal/model"
	"drydock/internal/model/scripted"
)

// awkward looks like the framing and the counts of a stream.
const awkward = "héllo 世界 🚢\r\n\ndata: [DONE]\n\n: note\n{\"usage\":{\"input_tokens\":999,\"prompt_tokens\":999}} \\ <end>  "

func TestAConversationArrivesAndItsReplyStreams(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r := p.script(t, scripted.Step{Text: awkward, Reasoning: "Let me think."})
		reply := r.mustAsk(t, model.Request{System: "Be brief.", Messages: []model.Message{
			{Role: model.User, Text: awkward}, {Role: model.Assistant, Text: ""}, {Role: model.User, Text: "Go on."},
		}})
		if !reflect.DeepEqual(reply, model.Reply{Text: awkward}) || strings.Join(r.deltas, "") != awkward || len(r.deltas) < 2 {
			t.Errorf("got %+v in the pieces %q", reply, r.deltas)
		}
		seen := r.server.Requests()[0]
		if seen.URL != p.wantURL || seen.Model != r.target.Name || seen.System != "Be brief." {
			t.Errorf("got %s for the model %s with the system prompt %q", seen.URL, seen.Model, seen.System)
		}
		want := []scripted.SeenMessage{{Role: "user", Text: awkward}, {Role: "assistant", Text: "(no text)"}, {Role: "user", Text: "Go on."}}
		if diff := cmp.Diff(want, seen.Messages); diff != "" {
			t.Error(diff)
		}
	})
}

func TestKeepAlivesAreNotPartOfTheReply(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r := p.script(t, scripted.Step{Text: awkward, KeepAlive: true})
		if reply := r.mustAsk(t, saying("Hello")); reply.Text != awkward {
			t.Errorf("got %q", reply.Text)
		}
	})
}

func TestImagesArriveWhole(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r, req := p.script(t, scripted.Step{Text: "Two."}), saying("How many?")
		images := []model.Image{{MediaType: "image/png", Data: []byte("\x89PNG\xff\xfe\xfd")}, {MediaType: "image/jpeg", Data: []byte("\xff\xd8\xff\xe0")}}
		req.Messages[0].Images = images
		r.mustAsk(t, req)
		seen := r.server.Requests()[0]
		if !reflect.DeepEqual(seen.Messages[0], scripted.SeenMessage{Role: "user", Text: "How many?", Images: 2}) {
			t.Errorf("got %+v", seen.Messages)
		}
		for _, image := range images {
			if !bytes.Contains(seen.Body, []byte(image.MediaType)) || !bytes.Contains(seen.Body, []byte(base64.StdEncoding.EncodeToString(image.Data))) {
				t.Errorf("the %s is missing from %s", image.MediaType, seen.Body)
			}
		}
	})
}

func TestPromptsAreMarkedForCaching(t *testing.T) {
	anyMark := regexp.MustCompile(`"prompt_cache_key":"\w+"|"cache_control":\{"type":"ephemeral"\}`)
	eachProvider(t, func(t *testing.T, p provider) {
		r, req := p.script(t, scripted.Step{Text: "One"}, scripted.Step{Text: "Two"}), saying("Count")
		r.mustAsk(t, req)
		req.Messages = append(req.Messages, model.Message{Role: model.Assistant, Text: "One"}, model.Message{Role: model.User, Text: "Next"})
		r.mustAsk(t, req)
		first, second := string(r.calls[0].Body), string(r.calls[1].Body)
		marks := anyMark.FindAllString(second, -1)
		if p.cacheMark == "" && marks != nil || !strings.Contains(strings.Join(marks, ""), p.cacheMark) {
			t.Fatalf("got the marks %q, want %q", marks, p.cacheMark)
		}
		// Marks may not pile up: Anthropic takes four at most.
		if diff := cmp.Diff(anyMark.FindAllString(first, -1), marks); diff != "" {
			t.Errorf("the marks change between turns: %s", diff)
		}
		if last := regexp.MustCompile(`"text":"Next"(,"type":"text")?,"cache_control"`); p.cacheMark == "cache_control" && !last.MatchString(second) {
			t.Errorf("the last turn is not marked: %s", second)
		}
	})
}

func TestTokensAndCostAreTheEndpointsOwn(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		usage, wantCost := scripted.Usage{Input: 1000, Output: 200, CacheRead: 30_000}, 0.010
		if p.countsCacheWrites {
			usage.CacheWrite, wantCost = 4000, 0.020
		}
		r := p.script(t, scripted.Step{Text: awkward, Usage: &usage})
		r.mustAsk(t, saying("Hello"))
		want := inference.Usage{Input: 1000, Output: 200, CacheRead: 30_000, CacheWrite: usage.CacheWrite, Reported: true}
		if len(r.results) != 1 || r.results[0].Usage != want {
			t.Fatalf("got %+v, want %+v", r.results, want)
		}
		got := r.results[0].Usage
		if cost := r.target.Price.Cost(got.Input, got.Output, got.CacheRead, got.CacheWrite); math.Abs(cost-wantCost) > 1e-12 {
			t.Errorf("it cost $%g, want $%g", cost, wantCost)
		}
	})
}

func TestMissingCountsAreNotReportedAsZero(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r := p.script(t, scripted.Step{Text: awkward, NoUsage: true})
		if r.mustAsk(t, saying("Hello")); r.results[0].Usage != (inference.Usage{}) {
			t.Errorf("got %+v", r.results[0].Usage)
		}
	})
}

func TestAReplyCutAtTheLimitSaysSo(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r := p.script(t, scripted.Step{Text: "func main() {", Truncated: true})
		if reply := r.mustAsk(t, saying("Hello")); !reflect.DeepEqual(reply, model.Reply{Text: "func main() {", Truncated: true}) || !r.results[0].Usage.Reported {
			t.Errorf("got %+v, metered as %+v", reply, r.results)
		}
	})
}

func TestTheOutputLimitFitsTheModelAndTheWindow(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		for _, c := range []struct{ promptDigits, asked, want int }{
			{1, 0, 4000}, {1, 300, 300}, {1, 9000, 4000}, {98_984, 0, 1000}, {110_000, 0, 256},
		} {
			r := p.script(t, scripted.Step{Text: "Hi"})
			r.mustAsk(t, model.Request{MaxOutput: c.asked, Messages: []model.Message{{Role: model.User, Text: strings.Repeat("7", c.promptDigits)}}})
			got := regexp.MustCompile(`"` + p.limitField + `":(\d+)`).FindSubmatch(r.calls[0].Body)
			if got == nil || string(got[1]) != fmt.Sprint(c.want) {
				t.Errorf("%+v: got %s", c, got)
			}
		}
	})
}

func TestATemperatureIsDroppedOnceItIsTurnedDown(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r := p.script(t, scripted.Step{Status: 400, ErrorMessage: "'temperature' is not supported with this model."},
			scripted.Step{Text: "Hi"}, scripted.Step{Text: "Hi"})
		req := saying("Hello")
		req.Temperature = new(0.5)
		r.mustAsk(t, req)
		r.mustAsk(t, req)
		for i, call := range r.calls {
			if sent := bytes.Contains(call.Body, []byte(`"temperature":0.5`)); sent != (i == 0) {
				t.Errorf("call %d: %s", i, call.Body)
			}
		}
	})
}

// The server holds the second half back, so this also shows that text is not buffered.
func TestCancellingEndsAReplyUnderWay(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r, stopped := p.script(t, scripted.Step{Text: awkward, Stall: true}), errors.New("stopped")
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		reply, err := r.client.Complete(ctx, saying("Hello"), model.Progress{Text: func(string) { cancel(stopped) }})
		if !errors.Is(err, stopped) || reply.Text != "" || len(r.calls) != 1 || len(r.results) != 1 {
			t.Errorf("got %+v and %v after %d calls, of which %d were metered", reply, err, len(r.calls), len(r.results))
		}
	})
}
