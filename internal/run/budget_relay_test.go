package run

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"drydock/internal/attempt"
	"drydock/internal/event"
	"drydock/internal/fault"
	"drydock/internal/ledger"
	"drydock/internal/model"
	"drydock/internal/model/scripted"
	"drydock/internal/policy"
	"drydock/internal/secret"
)

const relayKey = "decoy-key-0123456789"

// relayed is a relay with the manager's real budget, masker and ledger behind it.
type relayed struct {
	*attempt.Relay
	run    *run
	origin string
}

func newRelayed(t testing.TB, protocol model.Protocol, server string, limits policy.Limits) *relayed {
	t.Helper()
	log, err := ledger.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { log.Close() })
	masker := &secret.Masker{}
	masker.Add("KEY", relayKey)
	r := &run{journal: &journal{manager: &Manager{ledger: log}, masker: masker, user: User{Show: func(event.Event) {}}, state: &State{ID: "relayed"}}}
	if err := r.record(event.RunStarted{Limits: limits}); err != nil {
		t.Fatal(err)
	}
	if protocol == model.Responses || protocol == model.ChatCompletions {
		server += "/v1"
	}
	models := attempt.Models{Getenv: func(string) string { return "" }, Target: model.Target{
		Name: "m", Protocol: protocol, BaseURL: server, KeyHeader: "X-Api-Key", Key: relayKey, MaxOutput: 16_000,
		Price: &model.Price{Input: 1e3, Output: 2e3, CacheRead: 1e2, CacheWrite: 1e3},
	}}
	relay, err := models.Relay(t.Context(), attempt.Bench{Manager: r.seamOf(event.Scope{}, ""), Masker: masker}, policy.Grants{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(relay.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	relay.Serve(listener)
	return &relayed{relay, r, "http://" + listener.Addr().String()}
}

func postTo(ctx context.Context, address, token, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"X-Api-Key": {token}, "Anthropic-Version": {"2023-06-01"}}
	return http.DefaultTransport.RoundTrip(req)
}

// ask fails unless a whole reply comes.
func (r *relayed) ask(ctx context.Context, path, body string) error {
	resp, err := postTo(ctx, r.origin+path, r.Token, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("HTTP %d: %s", resp.StatusCode, reply)
	}
	return err
}

// spent ends the attempt first, so that every call is on record.
func (r *relayed) spent() Usage {
	r.Close()
	return r.run.state.Usage
}

func serving(t testing.TB, answer http.HandlerFunc) string {
	server := httptest.NewServer(answer)
	t.Cleanup(server.Close)
	return server.URL
}

const (
	chatPath = "/v1/chat/completions"
	greeting = `"model":"m","messages":[{"role":"user","content":"Hi"}]`
)

var roomy = policy.Limits{MaxCost: 1e9, MaxTokens: 1e12, MaxSteps: 1e9}

func TestRelayedTokensEqualTheServersCounts(t *testing.T) {
	const gemini = `{"contents":[{"role":"user","parts":[{"text":"Hi"}]}]}`
	for _, c := range []struct {
		protocol                    model.Protocol
		path, body, plainPath, sent string
	}{
		{
			model.Responses, "/v1/responses", `{"stream":true,"model":"m","input":[{"role":"user","content":"Hi"}]}`, "",
			`{"status":"completed","usage":{"input_tokens":1000,"input_tokens_details":{"cached_tokens":600},"output_tokens":70}}`,
		}, {
			model.ChatCompletions, chatPath, `{"stream":true,` + greeting + `}`, "",
			`{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":1000,"prompt_tokens_details":{"cached_tokens":600},"completion_tokens":70}}`,
		}, {
			model.Anthropic, "/v1/messages?beta=true", `{"stream":true,` + greeting + `}`, "",
			`{"stop_reason":"end_turn","usage":{"input_tokens":400,"cache_read_input_tokens":600,"output_tokens":70}}`,
		}, {
			model.Gemini, "/v1beta/models/m:streamGenerateContent?alt=sse", gemini, "/v1beta/models/m:generateContent",
			`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":1000,"cachedContentTokenCount":600,"candidatesTokenCount":50,"thoughtsTokenCount":20}}`,
		},
	} {
		check := func(how, server, path, body string) {
			r := newRelayed(t, c.protocol, server, roomy)
			err := r.ask(t.Context(), path, body)
			if u := r.spent(); err != nil || u.InputTokens != 1000 || u.CachedTokens != 600 || u.OutputTokens != 70 || u.KnownCost != 0.6 || u.Estimated {
				t.Errorf("%s, %s: %+v, %v", c.protocol, how, u, err)
			}
		}
		streaming, err := scripted.Start(scripted.Step{Text: "Hello there.", Usage: &scripted.Usage{Input: 400, CacheRead: 600, Output: 70}})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(streaming.Close)
		check("streamed", streaming.URL(), c.path, c.body)
		plain := serving(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, c.sent) })
		check("plain", plain, cmp.Or(c.plainPath, c.path), strings.Replace(c.body, `"stream":true,`, "", 1))
	}
}

func TestOneAttemptHoldsSeveralReservations(t *testing.T) {
	r := &run{journal: &journal{state: &State{Spec: event.RunStarted{Limits: policy.Limits{MaxTokens: 2500}}}}}
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	reserve := func(call int, done bool) (int, error) {
		return r.seamOf(event.Scope{Attempt: 1}, "").Reserve(impatient, attempt.Reservation{Call: call, Done: done, InputTokens: 400, OutputTokens: 600})
	}
	for call := 1; call <= 3; call++ {
		if allowed, err := reserve(call, false); (allowed == 600) != (call < 3) {
			t.Fatalf("request %d got %d tokens: %v", call, allowed, err)
		}
		r.holds.release(event.Scope{Attempt: 1}) // as any metered call does
	}
	_, _ = reserve(1, true)
	if allowed, err := reserve(3, false); allowed != 600 {
		t.Errorf("a hold was given back, and the next request got %d tokens: %v", allowed, err)
	}
}

func TestParallelRelayedRequestsCannotOvershoot(t *testing.T) {
	for flag, limits := range map[string]policy.Limits{
		"--max-tokens": {MaxTokens: 3500, MaxCost: 1e9}, "--max-cost": {MaxCost: 7}, "--max-steps": {MaxSteps: 4, MaxCost: 1e9},
	} {
		// The server uses all that it may, and answers once three calls are under way together.
		var arrivals sync.WaitGroup
		arrivals.Add(3)
		first := make(chan struct{}, 3)
		r := newRelayed(t, model.ChatCompletions, serving(t, func(w http.ResponseWriter, req *http.Request) {
			var asked struct {
				Limit int `json:"max_tokens"`
			}
			_ = json.NewDecoder(req.Body).Decode(&asked)
			select {
			case first <- struct{}{}:
				arrivals.Done()
			default:
			}
			arrivals.Wait()
			fmt.Fprintf(w, `{"choices":[{"finish_reason":"length"}],"usage":{"prompt_tokens":10,"completion_tokens":%d}}`, asked.Limit)
		}), limits)
		var workers sync.WaitGroup
		for range 30 {
			workers.Go(func() { _ = r.ask(t.Context(), chatPath, `{"max_tokens":1000,`+greeting+`}`) })
		}
		workers.Wait()
		u, most := r.spent(), limits.InForce()
		if u.Calls != 4 || u.InputTokens+u.OutputTokens > most.MaxTokens || u.KnownCost > most.MaxCost || len(r.run.holds.byHolder) > 0 {
			t.Fatalf("%s: spent %+v, and still holds %v", flag, u, r.run.holds.byHolder)
		}
		if err := <-r.Fatal(); !fault.Is(err, "budget") || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: the attempt ended with: %v", flag, err)
		}
	}
}

func TestHangingUpDoesNotMakeACallFree(t *testing.T) {
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	r := newRelayed(t, model.ChatCompletions, serving(t, func(_ http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		hangUp()
		<-req.Context().Done()
	}), roomy)
	err := r.ask(ctx, chatPath, "{"+greeting+"}")
	if u := r.spent(); err == nil || u.InputTokens == 0 || u.Calls != 1 || !u.Estimated {
		t.Errorf("spent %+v: %v", u, err)
	}
}

func TestARelayedDenialIsOnRecordWithItsGrant(t *testing.T) {
	r := newRelayed(t, model.ChatCompletions, serving(t, func(http.ResponseWriter, *http.Request) { t.Error("the request was sent") }), roomy)
	err := r.ask(t.Context(), chatPath, `{"web_search_options":{},`+greeting+`}`)
	r.Close()
	if denials := r.run.state.Denials; err == nil || len(denials) != 1 || (policy.Grants{}).With(denials[0].Grants).Flags() != "--allow-provider-web" {
		t.Errorf("the denials are %+v: %v", denials, err)
	}
}
