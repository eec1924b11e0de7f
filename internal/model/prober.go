package model

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
)

// prober reads the pages on which local servers describe themselves.
type prober struct {
	client  *http.Client
	baseURL string
}

type llamaProps struct {
	Settings struct {
		Context int `json:"n_ctx"`
	} `json:"default_generation_settings"`
	Template struct {
		Tools *bool `json:"supports_tools"`
		Calls *bool `json:"supports_tool_calls"`
	} `json:"chat_template_caps"`
}

func (p prober) llamaProps(ctx context.Context) (props llamaProps) {
	p.get(ctx, "/props", &props)
	return props
}

// loadedWindow returns the window that llama.cpp or Ollama was started with,
// which is often far less than the model's own, or 0.
func (p prober) loadedWindow(ctx context.Context, name string, llama llamaProps) int {
	if llama.Settings.Context > 0 {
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

// callsTools returns what llama.cpp, LM Studio or Ollama says, or nil.
func (p prober) callsTools(ctx context.Context, name string, llama llamaProps) *bool {
	if caps := llama.Template; caps.Calls != nil { // The template must show the model its tools, too.
		return new(*caps.Calls && *cmp.Or(caps.Tools, caps.Calls))
	}
	type abilities struct {
		ID           string
		Capabilities []string
	}
	var studio struct{ Data []abilities }
	p.get(ctx, "/api/v0/models", &studio)
	for _, m := range studio.Data {
		if m.ID == name {
			return new(slices.Contains(m.Capabilities, "tool_use"))
		}
	}
	var version struct{ Version string }
	if p.get(ctx, "/api/version", &version); version.Version == "" { // Only Ollama gets a POST.
		return nil
	}
	var ollama abilities
	question, _ := json.Marshal(map[string]string{"model": name})
	if p.fetch(ctx, http.MethodPost, "/api/show", question, &ollama); ollama.Capabilities == nil {
		return nil
	}
	return new(slices.Contains(ollama.Capabilities, "tools"))
}

func (p prober) get(ctx context.Context, reference string, into any) {
	p.fetch(ctx, http.MethodGet, reference, nil, into)
}

// fetch decodes what it can of a JSON document. A failure leaves into as it was.
func (p prober) fetch(ctx context.Context, method, reference string, body []byte, into any) {
	base, err := url.Parse(p.baseURL + "/")
	if err != nil {
		return
	}
	address := base.ResolveReference(&url.URL{Path: reference})
	req, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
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
