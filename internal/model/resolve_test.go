package model

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"drydock/internal/fault"
)

// variables reads NAME=VALUE pairs, separated by commas.
func variables(pairs string) func(string) string {
	env := map[string]string{}
	for pair := range strings.SplitSeq(pairs, ",") {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return func(name string) string { return env[name] }
}

func mustResolve(t *testing.T, name, env string, overrides map[string]Override) Target {
	t.Helper()
	target, err := Resolve(name, variables(env), overrides)
	if err != nil {
		t.Fatal(err)
	}
	return target
}

const (
	everyKey = "OPENAI_API_KEY=o,ANTHROPIC_API_KEY=a,GEMINI_API_KEY=g,AZURE_OPENAI_API_KEY=z,OPENROUTER_API_KEY=r"
	azureEnv = "AZURE_OPENAI_API_KEY=z,AZURE_OPENAI_ENDPOINT=https://mine.test/"
	localEnv = "OPENAI_BASE_URL=http://local.test/v1"
)

func TestResolve(t *testing.T) {
	const (
		atOpenAI    = " responses https://api.openai.com/v1 Authorization: Bearer o"
		atAnthropic = " anthropic https://api.anthropic.com X-Api-Key: a"
		atGoogle    = " gemini https://generativelanguage.googleapis.com X-Goog-Api-Key: g"
		atRouter    = " chat https://openrouter.ai/api/v1 Authorization: Bearer r"
		atAzure     = " responses https://mine.test/openai/v1 Api-Key: z"
		atLocal     = " chat http://local.test/v1 Authorization: Bearer "
	)
	for _, c := range []struct{ name, env, want string }{
		// provider/model takes that provider's key, whichever others are set.
		{"openai/gpt-5", everyKey, "openai/gpt-5" + atOpenAI},
		{" Anthropic/claude-next ", everyKey, "anthropic/claude-next" + atAnthropic},
		{"gemini/gemini-2.5-pro", everyKey, "gemini/gemini-2.5-pro" + atGoogle},
		{"openrouter/openai/gpt-5", everyKey, "openrouter/openai/gpt-5" + atRouter},
		{"azure/mine", everyKey + "," + azureEnv, "azure/mine" + atAzure},

		// Bare names
		{"o3", everyKey, "openai/o3" + atOpenAI},
		{"claude-opus-5", everyKey + "," + localEnv, "anthropic/claude-opus-5" + atAnthropic},
		{"gemini-2.5-pro", everyKey, "gemini/gemini-2.5-pro" + atGoogle},
		{"claude-opus-5", localEnv, "openai/claude-opus-5" + atLocal},
		{"Qwen/Qwen3-8B", localEnv, "openai/Qwen/Qwen3-8B" + atLocal},
		{"qwen/qwen3", "OPENROUTER_API_KEY=r", "openrouter/qwen/qwen3" + atRouter},
		{"mine", azureEnv, "azure/mine" + atAzure},
		{"gpt-4o", azureEnv, "azure/gpt-4o" + atAzure},
		{"gpt-4o", azureEnv + ",OPENAI_API_KEY=o", "openai/gpt-4o" + atOpenAI},

		// Defaults
		{"", everyKey, "openai/gpt-6.1-sol" + atOpenAI},
		{"", "OPENAI_API_KEY= ,ANTHROPIC_API_KEY= a\r\n", "anthropic/claude-sonnet-5-5" + atAnthropic},
		{"", "GOOGLE_API_KEY=g", "gemini/gemini-4-argon" + atGoogle},
		{"gemini", everyKey + ",GOOGLE_API_KEY=other", "gemini/gemini-4-argon" + atGoogle},
		{"", "OPENROUTER_API_KEY=r", "openrouter/anthropic/claude-sonnet-5.5" + atRouter},
		{"", azureEnv + ",AZURE_OPENAI_DEPLOYMENT=mine", "azure/mine" + atAzure},
		{"", localEnv + ",ANTHROPIC_API_KEY=a", "openai/gpt-6.1-sol" + atLocal},

		// The vendors' other variables, as people paste them
		{"m", "OPENAI_API_BASE=http://local.test/v1/,OPENAI_API_KEY=o", "openai/m" + atLocal + "o"},
		{"m", localEnv + "/chat/completions,OPENAI_API_BASE=http://old.test", "openai/m" + atLocal},
		{"gpt-5", "OPENAI_BASE_URL=https://api.openai.com/v1,OPENAI_API_KEY=o", "openai/gpt-5 chat https://api.openai.com/v1 Authorization: Bearer o"},
		{"anthropic/m", "ANTHROPIC_BASE_URL=https://proxy.test/a/v1/messages,ANTHROPIC_AUTH_TOKEN=t", "anthropic/m anthropic https://proxy.test/a Authorization: Bearer t"},
		{"gemini/m", "GOOGLE_GEMINI_BASE_URL=http://[::1]:81/v1beta,OPENAI_API_KEY=o", "gemini/m gemini http://[::1]:81 X-Goog-Api-Key: "},
		{"azure/mine", azureEnv + "openai/v1/", "azure/mine" + atAzure},
		{"azure/mine", "AZURE_OPENAI_ENDPOINT=http://openai,AZURE_OPENAI_AD_TOKEN=t", "azure/mine responses http://openai/openai/v1 Authorization: Bearer t"},
		{"azure/mine", azureEnv + ",OPENAI_API_VERSION=2024-10-21", "azure/mine chat https://mine.test/openai/deployments/mine Api-Key: z"},
	} {
		r := mustResolve(t, c.name, c.env, nil)
		if got := fmt.Sprintf("%v %s %s %s: %s%s", r, r.Protocol, r.BaseURL, r.KeyHeader, r.KeyPrefix, r.Key); got != c.want {
			t.Errorf("%q with %s:\n got %s\nwant %s", c.name, c.env, got, c.want)
		}
		if r.Defaulted != (c.name == "" || c.name == "gemini") {
			t.Errorf("%q: Defaulted is %v", c.name, r.Defaulted)
		}
	}
}

func TestResolveRefuses(t *testing.T) {
	for _, c := range []struct{ name, env, code, shows string }{
		{"", "", "no_key", "drydock demo"},
		{"llama3", "", "no_key", "OPENAI_BASE_URL"},
		{"claude-opus-5", "OPENAI_API_KEY=hunter2", "no_key", "ANTHROPIC_API_KEY"},
		{"azure/mine", "AZURE_OPENAI_ENDPOINT=https://mine.test,OPENAI_API_KEY=hunter2", "no_key", "AZURE_OPENAI_API_KEY"},
		{"gtp-5", everyKey, "unknown_model", "names are openai/gpt-5,"},
		{"openai/a\x1b[2J", everyKey, "unknown_model", `\x1b`},
		{"azure", azureEnv, "unknown_model", "azure/DEPLOYMENT"},
		{"azure/mine", everyKey, "bad_endpoint", "AZURE_OPENAI_ENDPOINT"},
		{"m", "OPENAI_BASE_URL=localhost:8080", "bad_endpoint", "OPENAI_BASE_URL is not"},
		{"m", "OPENAI_API_BASE=https://me:hunter2@local.test", "bad_endpoint", "OPENAI_API_BASE holds"},
		{"m", "OPENAI_BASE_URL=https://local.test?key=hunter2", "bad_endpoint", "OPENAI_API_KEY"},
		{"gpt-5", "OPENAI_API_KEY=hunter2\nX: y", "wrong_key", "OPENAI_API_KEY holds a line break"},
	} {
		_, err := Resolve(c.name, variables(c.env), nil)
		if err == nil {
			t.Errorf("%q with %s was accepted", c.name, c.env)
			continue
		}
		e := fault.Explain(err)
		if shown := e.Cause + " " + e.Fix; e.Code != c.code || !e.Usage || e.Fix == "" || !strings.Contains(shown, c.shows) || strings.Contains(shown, "hunter2") {
			t.Errorf("%q with %s: got %s: %s", c.name, c.env, e.Code, shown)
		}
	}
}

func TestLimitsAndPrices(t *testing.T) {
	overrides := map[string]Override{
		"openai/mine": {Window: 8000, Price: &Price{Input: 1, Output: 2, CacheWrite: 1}},
		"openai/free": {MaxOutput: 100, Price: &Price{}},
	}
	for _, c := range []struct{ name, env, want string }{
		{"gpt-5", everyKey, "400000 128000 &{1.25 10 0.125 1.25}"},
		{"gpt-5-2025-08-07", everyKey, "400000 128000 &{1.25 10 0.125 1.25}"},
		{"claude-haiku-4-5-20251001", everyKey, "200000 64000 &{1 5 0.1 1.25}"},
		{"gpt-5-pro", everyKey, "about 128000 16384 <nil>"},
		{"gpt-5", localEnv, "400000 128000 <nil>"},
		{"azure/gpt-5", azureEnv, "400000 128000 <nil>"},
		{"llama3", localEnv, "about 32768 16384 <nil>"},
		{"mine", localEnv, "8000 4000 &{1 2 0 1}"},
		{"free", localEnv, "about 32768 100 &{0 0 0 0}"},
	} {
		if got := facts(mustResolve(t, c.name, c.env, overrides)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func facts(t Target) string {
	text := fmt.Sprint(t.Window, t.MaxOutput, t.Price)
	if t.WindowAssumed {
		return "about " + text
	}
	return text
}

func TestTheCatalogIsPlausible(t *testing.T) {
	for _, row := range catalog() {
		p := row.Price
		if row.MaxOutput <= 0 || row.MaxOutput >= row.Window || p.CacheRead <= 0 || p.CacheRead > p.Input || p.Input > p.CacheWrite || p.Input > p.Output {
			t.Errorf("%s: %+v at %+v", row.name, row.Override, *p)
		}
		if v, _ := vendorNamed(row.provider); !v.makes(row.name) || lookUp(row.name) != row {
			t.Errorf("%s is not found by its bare name", row.name)
		}
	}
	for _, name := range []string{"openai", "anthropic", "gemini"} {
		if target := mustResolve(t, name, everyKey, nil); target.Price == nil {
			t.Errorf("the default %v has no price", target)
		}
	}
}

func TestATargetNeverPrintsItsKey(t *testing.T) {
	target := mustResolve(t, "gpt-5", "OPENAI_API_KEY=hunter2", nil)
	encoded, err := json.Marshal(target)
	if shown := fmt.Sprintf("%v %+v %#v %q %s", target, &target, target, target, encoded); err != nil || strings.Contains(shown, "hunter2") {
		t.Errorf("got %s and %v", shown, err)
	}
}
