package run

import (
	"slices"
	"testing"

	"drydock/internal/model"
)

func TestProvidersHaveTheVariablesThatModelsRead(t *testing.T) {
	var keyVariables []string
	for _, p := range providers() {
		keyVariables = append(keyVariables, p.keyVariables...)
		for _, variable := range p.urlVariables {
			host := Host{Environ: []string{p.keyVariables[0] + "=decoy", variable + "=https://llm.example/x"}}
			if target, err := model.Resolve(p.name+"/any", host.Getenv, nil); err != nil || endpointOf(target) != "https://llm.example/x" {
				t.Errorf("%s gives the endpoint %q: %v", variable, endpointOf(target), err)
			}
		}
	}
	if !slices.Equal(keyVariables, model.KeyVariables()) {
		t.Errorf("logins know %q, and models %q", keyVariables, model.KeyVariables())
	}
}

// Resolving uses no network, so the public endpoints can be named here.
func TestWhichKeyGoesWhere(t *testing.T) {
	for _, c := range []struct {
		provider, endpoint, model string
		environ                   []string
		wantKey, wantURL          string
	}{
		{"openai", "", "", nil, "stored", "https://api.openai.com/v1"},
		{"openai", "https://a.example/v1/", "openai/m", nil, "stored", "https://a.example/v1"},
		{"openai", "https://a.example/v1", "openai/m", []string{"OPENAI_API_KEY=exported"}, "exported", "https://api.openai.com/v1"},
		{"openai", "", "openai/m", []string{"OPENAI_API_BASE=https://b.example"}, "", "https://b.example"},
		{"openai", "https://a.example", "openai/m", []string{"OPENAI_BASE_URL=http://a.example"}, "", "http://a.example"},
		{"openai", "", "", []string{"ANTHROPIC_API_KEY=exported"}, "exported", "https://api.anthropic.com"},
		{"anthropic", "", "claude-x", []string{"OPENAI_API_KEY=exported"}, "stored", "https://api.anthropic.com"},
		{"azure", "https://r.example/openai/v1", "azure/d", []string{"AZURE_OPENAI_API_VERSION=1"}, "stored", "https://r.example/openai/deployments/d"},
	} {
		m, err := Open(Host{Environ: append(c.environ, "DRYDOCK_HOME="+t.TempDir())})
		if err != nil {
			t.Fatal(err)
		}
		login, err := m.PlanLogin(t.Context(), c.provider, c.endpoint, false)
		if public, _ := providerNamed(c.provider); c.endpoint == "" {
			login.Endpoint, err = public.endpoint("")
		}
		if err == nil {
			_, err = m.LogIn(t.Context(), login, "stored")
		}
		if err != nil {
			t.Fatal(err)
		}
		if target, err := m.resolveModel(t.Context(), c.model); err != nil || target.Key != c.wantKey || target.BaseURL != c.wantURL {
			t.Errorf("%+v: the key %q goes to %s: %v", c, target.Key, target.BaseURL, err)
		}
		_ = m.Close()
	}
}
