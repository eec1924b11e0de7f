package model

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	probeTimeout  = 3 * time.Second
	maxProbeBytes = 16 << 20
)

// servedModel is an entry of GET /models, with what each kind of server adds to it.
type servedModel struct {
	ID            string
	MaxModelLen   int `json:"max_model_len"`  // vLLM
	ContextLength int `json:"context_length"` // OpenRouter
	ContextWindow int `json:"context_window"` // Groq
	Meta          struct {
		Context int `json:"n_ctx"` // llama.cpp
	}
	TopProvider struct {
		MaxOutput int `json:"max_completion_tokens"`
	} `json:"top_provider"`
	Pricing map[string]any
}

// Probe asks a compatible server which model it serves, if the user named none,
// and how large its window is. Whatever it cannot learn stays as it was.
func Probe(ctx context.Context, t Target, transport http.RoundTripper) Target {
	if t.Provider != openRouter && (t.Provider != openAI || !t.Custom) {
		return t
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	p := prober{&http.Client{Transport: transport}, t.BaseURL}

	var list struct{ Data []servedModel }
	p.get(ctx, "models", &list)
	models := slices.DeleteFunc(list.Data, func(m servedModel) bool { return !m.canChat() })
	if len(models) == 0 {
		return t
	}
	t.served = nil
	for _, m := range models {
		t.served = append(t.served, m.ID)
	}
	var reported Override
	if m, ok := pickServed(t, models); ok {
		t.Name, reported = m.ID, m.facts()
	} else if len(models) == 1 && t.Custom { // llama.cpp answers to any name.
		reported = models[0].facts()
	}
	if reported.Window == 0 && t.Custom {
		reported.Window = p.loadedWindow(ctx, t.Name)
	}
	return t.described(reported)
}

func pickServed(t Target, models []servedModel) (servedModel, bool) {
	// In openai/gpt-oss-20b, the first part may be the server's and not ours.
	for _, name := range []string{t.Name, t.String()} {
		if i := slices.IndexFunc(models, func(m servedModel) bool { return m.ID == name }); i >= 0 {
			return models[i], true
		}
	}
	// The first of a public catalog would be a random model at a random price.
	return models[0], t.Defaulted && t.Custom
}

// canChat also keeps out names that are unfit to print.
func (m servedModel) canChat() bool {
	return m.ID != "" && len(m.ID) <= 512 && !strings.Contains(strings.ToLower(m.ID), "embed") && printable(m.ID)
}

func (m servedModel) facts() Override {
	facts := Override{
		Window:    max(0, cmp.Or(m.MaxModelLen, m.Meta.Context, m.ContextLength, m.ContextWindow)),
		MaxOutput: max(0, m.TopProvider.MaxOutput),
	}
	input, hasInput := m.perMillion("prompt")
	output, hasOutput := m.perMillion("completion")
	if hasInput && hasOutput {
		facts.Price = &Price{Input: input, Output: output}
		facts.Price.CacheRead, _ = m.perMillion("input_cache_read")
		facts.Price.CacheWrite, _ = m.perMillion("input_cache_write")
	}
	return facts
}

// perMillion reads one of OpenRouter's prices, which are per token, and -1 when they vary.
func (m servedModel) perMillion(kind string) (float64, bool) {
	text, _ := m.Pricing[kind].(string)
	if price, err := strconv.ParseFloat(text, 64); err == nil && price >= 0 && price < 1 {
		return price * 1e6, true
	}
	return 0, false
}

type prober struct {
	client  *http.Client
	baseURL string
}

// loadedWindow returns the window that llama.cpp or Ollama was started with,
// which is often far less than the model's own, or 0.
func (p prober) loadedWindow(ctx context.Context, name string) int {
	var llama struct {
		Settings struct {
			Context int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	if p.get(ctx, "/props", &llama); llama.Settings.Context > 0 {
		return llama.Settings.Context
	}
	var ollama struct {
		Models []struct {
			Name    string
			Context int `json:"context_length"`
		}
	}
	p.get(ctx, "/api/ps", &ollama)
	for _, m := range ollama.Models {
		if m.Name == name || m.Name == name+":latest" {
			return max(0, m.Context)
		}
	}
	return 0
}

// get decodes what it can of a JSON document. A failure leaves into as it was.
func (p prober) get(ctx context.Context, reference string, into any) {
	base, err := url.Parse(p.baseURL + "/")
	if err != nil {
		return
	}
	address := base.ResolveReference(&url.URL{Path: reference})
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return
	}
	resp, err := p.client.Do(req)
	if err != nil {
		return
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		_ = json.NewDecoder(io.LimitReader(resp.Body, maxProbeBytes)).Decode(into)
	}
}
