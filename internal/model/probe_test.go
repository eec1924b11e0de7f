package model

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"drydock/internal/fault"
)

// pages answers requests by their path, without a network.
type pages map[string]string

func (p pages) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	page, ok := p[req.URL.Path]
	if !ok {
		w.WriteHeader(http.StatusNotFound)
	}
	fmt.Fprint(w, page)
	return w.Result(), nil
}

func TestProbe(t *testing.T) {
	list := func(models string) pages { return pages{"/v1/models": `{"data":[` + models + `]}`} }
	with := func(p pages, path, page string) pages { p[path] = page; return p }
	router := pages{"/api/v1/models": `{"data":[
		{"id":"a/auto","context_length":2000,"pricing":{"prompt":"-1","completion":"-1"}},
		{"id":"a/b","context_length":64000,"top_provider":{"max_completion_tokens":8000},"pricing":{"prompt":"0.000002","completion":"0.000008"}}]}`}
	const props = `{"default_generation_settings":{"n_ctx":4096}}`

	for _, c := range []struct {
		about, name, env string
		server           pages
		want             string
	}{
		{"llama.cpp", "", localEnv, list(`{"id":"x.gguf","meta":{"n_ctx":4096,"n_ctx_train":32768}}`), "x.gguf 4096 2048 <nil>"},
		{"llama.cpp under any name", "gpt-4o", localEnv, with(list(`{"id":"x.gguf"}`), "/props", props), "gpt-4o 4096 2048 <nil>"},
		{"llama.cpp with /props behind a key", "gpt-4o", localEnv, list(`{"id":"x.gguf","meta":{"n_ctx":8192}}`), "gpt-4o 8192 4096 <nil>"},
		{"vLLM", "openai/gpt-oss", localEnv, list(`{"id":"other"},{"id":"openai/gpt-oss","max_model_len":9000}`), "openai/gpt-oss 9000 4500 <nil>"},
		{"Ollama", "q", localEnv, with(list(`{"id":"q:latest"}`), "/api/ps", `{"models":[{"name":"q:latest","context_length":2048}]}`), "q 2048 1024 <nil>"},
		{"unfit names", "", localEnv, list(`{"id":"nomic-embed"},{"id":"\u001b[2J"},{"id":"q","max_model_len":-1}`), "q about 32768 16384 <nil>"},
		{"the user's word", "", localEnv, list(`{"id":"mine","max_model_len":9000}`), "mine 1000 500 <nil>"},
		{"a custom server's price", "q", localEnv, list(`{"id":"q","pricing":{"prompt":"0","completion":"0"}}`), "q about 32768 16384 <nil>"},
		{"no list", "q", localEnv, pages{"/v1/models": "<html>"}, "q about 32768 16384 <nil>"},
		{"OpenRouter", "openrouter/a/b", everyKey, router, "a/b 64000 8000 &{2 8 2 2}"},
		{"a varying price", "openrouter/a/auto", everyKey, router, "a/auto 2000 1000 <nil>"},
		{"no stand-in for a default", "openrouter", everyKey, router, "anthropic/claude-sonnet-5.5 about 128000 16384 <nil>"},
		{"OpenAI is not asked", "gpt-4o", everyKey, list(`{"id":"gpt-4o","max_model_len":9}`), "gpt-4o 128000 8192 &{2.5 10 1.25 2.5}"},
	} {
		target := Probe(t.Context(), mustResolve(t, c.name, c.env, map[string]Override{"openai/mine": {Window: 1000}}), c.server)
		if got := target.Name + " " + facts(target); got != c.want {
			t.Errorf("%s: got %s, want %s", c.about, got, c.want)
		}
	}
}

func TestAnUnknownModelSuggestsWhatTheServerLists(t *testing.T) {
	target := Probe(t.Context(), mustResolve(t, "qwen", localEnv, nil), pages{"/v1/models": `{"data":[{"id":"llama3"},{"id":"qwen3"}]}`})
	err := newExplainer(target, 0).explain(ParseError(404, []byte(`{"error":"model \"qwen\" not found"}`))).err
	if fix := fault.Explain(err).Fix; !strings.Contains(fix, "openai/qwen3, openai/llama3") {
		t.Errorf("got %s", fix)
	}
}

func TestWhichModelsCallTools(t *testing.T) {
	const one = `{"data":[{"id":"q:latest"}]}`
	server := func(path, page string) pages {
		return pages{"/v1/models": one, "/api/version": `{"version":"0.12.0"}`, path: page}
	}
	router := pages{"/api/v1/models": `{"data":[{"id":"a/b","supported_parameters":["tools"]},{"id":"openai/gpt-4o","supported_parameters":[]}]}`}
	for _, c := range []struct {
		about, name, env string
		server           pages
		want             bool
	}{
		{"in the catalog", "gpt-4o", everyKey, nil, true},
		{"a vendor's next model", "claude-opus-9", everyKey, nil, true},
		{"a vendor's model through a proxy", "gpt-4o", localEnv, pages{"/v1/models": `{"data":[{"id":"a"},{"id":"gpt-4o"}]}`}, true},
		{"another model under a vendor's name", "gpt-4o", localEnv, pages{"/v1/models": one}, false},
		{"an open model with a vendor's prefix", "gpt-oss", localEnv, nil, false},
		{"an unknown model", "", localEnv, pages{"/v1/models": one}, false},
		{"a deployment named after its model", "azure/gpt-5-eu", azureEnv, nil, true},
		{"any other deployment", "azure/mine", azureEnv, nil, false},
		{"OpenRouter says yes", "openrouter/a/b", everyKey, router, true},
		{"OpenRouter says no", "openrouter/openai/gpt-4o", everyKey, router, false},
		{"OpenRouter says nothing", "openrouter", everyKey, nil, true},
		{"Mistral", "", localEnv, pages{"/v1/models": `{"data":[{"id":"m","capabilities":{"function_calling":true}}]}`}, true},
		{"llama.cpp says yes", "", localEnv, server("/props", `{"chat_template_caps":{"supports_tools":true,"supports_tool_calls":true}}`), true},
		{"llama.cpp shows no tools", "", localEnv, server("/props", `{"chat_template_caps":{"supports_tools":false,"supports_tool_calls":true}}`), false},
		{"Ollama says yes", "q", localEnv, server("/api/show", `{"capabilities":["completion","tools"]}`), true},
		{"Ollama says no", "q", localEnv, server("/api/show", `{"capabilities":["completion"]}`), false},
		{"LM Studio says yes", "", localEnv, server("/api/v0/models", `{"data":[{"id":"q:latest","capabilities":["tool_use"]}]}`), true},
		{"LM Studio says no", "", localEnv, server("/api/v0/models", `{"data":[{"id":"a","capabilities":["tool_use"]},{"id":"q:latest"}]}`), false},
	} {
		target := Probe(t.Context(), mustResolve(t, c.name, c.env, nil), c.server)
		if target.CallsTools != c.want {
			t.Errorf("%s: got %t", c.about, target.CallsTools)
		}
		overrides := map[string]Override{target.String(): {Tools: new(!c.want)}}
		if Probe(t.Context(), mustResolve(t, c.name, c.env, overrides), c.server).CallsTools == c.want {
			t.Errorf("%s: the user's word does not count", c.about)
		}
	}
}
