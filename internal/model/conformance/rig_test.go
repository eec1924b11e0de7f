package conformance

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"drydock/internal/fault"
	"drydock/internal/gateway/inference"
	"drydock/internal/model"
	"drydock/internal/model/anthropic"
	"drydock/internal/model/gemini"
	"drydock/internal/model/openai"
	"drydock/internal/model/scripted"
)

const (
	key      = "sk-decoy-0123456789abcdef"
	password = "decoy\"pass<word>"
)

var adapters = model.Adapters{
	model.Responses: openai.NewResponses, model.ChatCompletions: openai.NewChat,
	model.Anthropic: anthropic.New, model.Gemini: gemini.New,
}

// provider is how a user sets one up, and what its service is known to do.
type provider struct {
	name, model, keyVariable string
	// urlVariable is empty where setting it would change the protocol.
	urlVariable, urlPath string
	apiVersion           string

	wantURL, wantKeyHeader string
	// limitField carries the output limit, and cacheMark asks for caching where that must be asked for.
	limitField, cacheMark string
	countsCacheWrites     bool
	tooLong               string
}

const chatTooLong = "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens."

var providers = []provider{{
	name: "responses", model: "openai/gpt-5", keyVariable: "OPENAI_API_KEY", urlPath: "/v1",
	wantURL: "/v1/responses", wantKeyHeader: "Authorization",
	limitField: "max_output_tokens", cacheMark: "prompt_cache_key", countsCacheWrites: true,
	tooLong: "Your input exceeds the context window of this model.",
}, {
	name: "chat", model: "openai/local", keyVariable: "OPENAI_API_KEY", urlVariable: "OPENAI_BASE_URL", urlPath: "/v1",
	wantURL: "/v1/chat/completions", wantKeyHeader: "Authorization",
	limitField: "max_tokens", countsCacheWrites: true, tooLong: chatTooLong,
}, {
	name: "azure", model: "azure/mine", keyVariable: "AZURE_OPENAI_API_KEY", urlVariable: "AZURE_OPENAI_ENDPOINT",
	wantURL: "/openai/v1/responses", wantKeyHeader: "Api-Key",
	limitField: "max_output_tokens", cacheMark: "prompt_cache_key", countsCacheWrites: true, tooLong: chatTooLong,
}, {
	name: "azure-versioned", model: "azure/mine", keyVariable: "AZURE_OPENAI_API_KEY", urlVariable: "AZURE_OPENAI_ENDPOINT",
	apiVersion: "2024-10-21",
	wantURL:    "/openai/deployments/mine/chat/completions?api-version=2024-10-21", wantKeyHeader: "Api-Key",
	limitField: "max_tokens", countsCacheWrites: true, tooLong: chatTooLong,
}, {
	name: "openrouter", model: "openrouter/anthropic/claude-sonnet-5.5", keyVariable: "OPENROUTER_API_KEY",
	urlVariable: "OPENROUTER_BASE_URL", urlPath: "/v1",
	wantURL: "/v1/chat/completions", wantKeyHeader: "Authorization",
	limitField: "max_tokens", cacheMark: "cache_control", countsCacheWrites: true, tooLong: chatTooLong,
}, {
	name: "anthropic", model: "anthropic/claude-haiku-4-5", keyVariable: "ANTHROPIC_API_KEY", urlVariable: "ANTHROPIC_BASE_URL",
	wantURL: "/v1/messages", wantKeyHeader: "X-Api-Key",
	limitField: "max_tokens", cacheMark: "cache_control", countsCacheWrites: true,
	tooLong: "prompt is too long: 210000 tokens > 200000 maximum",
}, {
	name: "gemini", model: "gemini/gemini-2.5-flash", keyVariable: "GEMINI_API_KEY", urlVariable: "GOOGLE_GEMINI_BASE_URL",
	wantURL: "/v1beta/models/gemini-2.5-flash:streamGenerateContent?alt=sse", wantKeyHeader: "X-Goog-Api-Key",
	limitField: "maxOutputTokens",
	tooLong:    "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
}}

func named(name string) provider {
	for _, p := range providers {
		if p.name == name {
			return p
		}
	}
	panic("no provider " + name)
}

func eachProvider(t *testing.T, test func(*testing.T, provider)) {
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) { test(t, p) })
	}
}

// target resolves the provider's model, served at origin.
func (p provider) target(t *testing.T, origin string) model.Target {
	t.Helper()
	env := map[string]string{p.keyVariable: key, p.urlVariable: origin + p.urlPath, "AZURE_OPENAI_API_VERSION": p.apiVersion}
	price := &model.Price{Input: 2, Output: 10, CacheRead: 0.2, CacheWrite: 2.5}
	target, err := model.Resolve(p.model, func(name string) string { return env[name] },
		map[string]model.Override{p.model: {Window: 100_000, MaxOutput: 4000, Price: price}})
	if err != nil {
		t.Fatal(err)
	}
	if p.urlVariable == "" {
		target.BaseURL = origin + p.urlPath
	}
	if !strings.HasPrefix(target.BaseURL, origin) {
		t.Fatalf("the target is at %s, not at the test's server", target.BaseURL)
	}
	return target
}

// rig is a client, and all that was observed of its calls. It never sleeps.
type rig struct {
	client    *model.Client
	transport http.RoundTripper
	target    model.Target
	server    *scripted.Server

	secret    string // what the transport masks
	callBytes int
	refuse    error
	calls     []inference.Call
	results   []inference.Result
	deltas    []string
	causes    []string
	waits     []time.Duration
}

func serve(t *testing.T, steps ...scripted.Step) *scripted.Server {
	t.Helper()
	server, err := scripted.Start(steps...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func (p provider) script(t *testing.T, steps ...scripted.Step) *rig {
	t.Helper()
	server := serve(t, steps...)
	server.RequireKey(key)
	r := connect(t, p.target(t, server.URL()))
	r.server = server
	return r
}

func (p provider) handle(t *testing.T, handler http.HandlerFunc) *rig {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return connect(t, p.target(t, server.URL))
}

func connect(t *testing.T, target model.Target, options ...model.Option) *rig {
	t.Helper()
	r := &rig{target: target}
	r.secret = password
	mask := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte(r.secret), []byte("[masked]")) }
	var err error
	r.transport, err = inference.NewTransport(inference.Endpoint{
		Protocol: string(target.Protocol), BaseURL: target.BaseURL,
		KeyHeader: target.KeyHeader, KeyPrefix: target.KeyPrefix, Key: target.Key,
	}, mask, r, func(string) string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	if r.client, err = model.NewClient(adapters, target, r.transport, append([]model.Option{model.WithTimer(r.after)}, options...)...); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) after(d time.Duration) <-chan time.Time {
	r.waits = append(r.waits, d)
	return time.After(0)
}

func (r *rig) Calling(_ context.Context, call inference.Call) error {
	r.calls = append(r.calls, call)
	return r.refuse
}

func (r *rig) Called(_ context.Context, result inference.Result) {
	r.results = append(r.results, result)
}

func saying(text string) model.Request {
	return model.Request{System: "Be brief.", Messages: []model.Message{{Role: model.User, Text: text}}}
}

func (r *rig) ask(t *testing.T, req model.Request) (model.Reply, error) {
	return r.client.Complete(t.Context(), req, model.Progress{
		Text:     func(delta string) { r.deltas = append(r.deltas, delta) },
		Other:    func(n int) { r.callBytes += n },
		Retrying: func(cause string, _ time.Duration) { r.causes, r.deltas = append(r.causes, cause), nil },
	})
}

func (r *rig) mustAsk(t *testing.T, req model.Request) model.Reply {
	t.Helper()
	reply, err := r.ask(t, req)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

// mustFail asks, and holds the failure to what every one promises: a code, a
// cause, a way out, no key, no part of a reply, and each try on the meter.
func (r *rig) mustFail(t *testing.T, code string, tries int, phrases ...string) {
	t.Helper()
	reply, err := r.ask(t, saying("Hello"))
	if err == nil || !reflect.DeepEqual(reply, model.Reply{}) {
		t.Fatalf("got %+v and the error %v, want only an error", reply, err)
	}
	explained := fault.Explain(err)
	shown := explained.Cause + "\n" + explained.Fix
	if explained.Code != code || explained.Fix == "" {
		t.Errorf("got the code %s, want %s with a way out: %s", explained.Code, code, shown)
	}
	for _, phrase := range phrases {
		if !strings.Contains(shown, phrase) {
			t.Errorf("%q is missing from: %s", phrase, shown)
		}
	}
	if all := fmt.Sprintf("%s %#v %q", shown, err, r.causes); r.target.Key != "" && strings.Contains(all, r.target.Key) {
		t.Errorf("the key is in: %s", all)
	}
	if strings.ContainsAny(shown, "\x1b\a\r") {
		t.Errorf("a control code is in: %q", shown)
	}
	if len(r.calls) != tries || len(r.results) != tries {
		t.Errorf("%d calls were recorded and %d metered, want %d", len(r.calls), len(r.results), tries)
	}
}
