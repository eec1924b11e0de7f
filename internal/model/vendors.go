package model

import (
	"slices"
	"strings"
)

// Providers that need a case of their own.
const (
	openAI     = "openai"
	azure      = "azure"
	openRouter = "openrouter"
)

// credential is a variable that may hold a key, and the header that carries it.
type credential struct{ variable, header, prefix string }

func bearer(variable string) credential { return credential{variable, "Authorization", "Bearer "} }

// vendor is how one provider is configured.
type vendor struct {
	name         string
	protocol     Protocol
	publicURL    string
	urlVariables []string
	// urlSuffixes are ends of a URL that people paste and the adapter adds itself.
	urlSuffixes  []string
	credentials  []credential
	defaultModel string
	// families are the beginnings of its models' bare names.
	families []string
}

// vendors lists the providers, in the order in which a default is chosen.
func vendors() []vendor {
	return []vendor{{
		name: openAI, protocol: Responses, publicURL: "https://api.openai.com/v1",
		urlVariables: []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"},
		urlSuffixes:  []string{"/chat/completions"},
		credentials:  []credential{bearer("OPENAI_API_KEY")},
		defaultModel: "gpt-6.1-sol", families: []string{"gpt-", "chatgpt-", "codex-", "o1", "o3", "o4", "ft:"},
	}, {
		name: "anthropic", protocol: Anthropic, publicURL: "https://api.anthropic.com",
		urlVariables: []string{"ANTHROPIC_BASE_URL"},
		urlSuffixes:  []string{"/messages", "/v1"},
		credentials:  []credential{{"ANTHROPIC_API_KEY", "X-Api-Key", ""}, bearer("ANTHROPIC_AUTH_TOKEN")},
		defaultModel: "claude-sonnet-5-5", families: []string{"claude-"},
	}, {
		name: "gemini", protocol: Gemini, publicURL: "https://generativelanguage.googleapis.com",
		urlVariables: []string{"GOOGLE_GEMINI_BASE_URL"},
		urlSuffixes:  []string{"/v1beta"},
		credentials:  []credential{{"GEMINI_API_KEY", "X-Goog-Api-Key", ""}, {"GOOGLE_API_KEY", "X-Goog-Api-Key", ""}},
		defaultModel: "gemini-4-argon", families: []string{"gemini-"},
	}, {
		name: azure, protocol: Responses,
		urlVariables: []string{"AZURE_OPENAI_ENDPOINT"},
		urlSuffixes:  []string{"/v1", "/openai"},
		credentials:  []credential{{"AZURE_OPENAI_API_KEY", "Api-Key", ""}, bearer("AZURE_OPENAI_AD_TOKEN")},
	}, {
		name: openRouter, protocol: ChatCompletions, publicURL: "https://openrouter.ai/api/v1",
		urlVariables: []string{"OPENROUTER_BASE_URL"},
		urlSuffixes:  []string{"/chat/completions"},
		credentials:  []credential{bearer("OPENROUTER_API_KEY")},
		defaultModel: "anthropic/claude-sonnet-5.5",
	}}
}

// KeyVariables returns every variable that may hold a provider's key.
func KeyVariables() []string {
	var names []string
	for _, v := range vendors() {
		for _, c := range v.credentials {
			names = append(names, c.variable)
		}
	}
	return names
}

func findVendor(match func(vendor) bool) (vendor, bool) {
	all := vendors()
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i], true
	}
	return vendor{}, false
}

func vendorNamed(name string) (vendor, bool) {
	return findVendor(func(v vendor) bool { return v.name == name })
}

func (v vendor) makes(model string) bool {
	return slices.ContainsFunc(v.families, func(family string) bool { return strings.HasPrefix(model, family) })
}

// environment reads variables, without the white space that pasting leaves around them.
type environment func(string) string

// first returns the first of the variables that is set.
func (env environment) first(variables ...string) (variable, value string) {
	for _, variable := range variables {
		if value := strings.TrimSpace(env(variable)); value != "" {
			return variable, value
		}
	}
	return "", ""
}

// key returns the vendor's own key, never another's.
func (env environment) key(v vendor) (credential, string) {
	for _, c := range v.credentials {
		if _, key := env.first(c.variable); key != "" {
			return c, key
		}
	}
	return v.credentials[0], ""
}

func (env environment) hasKey(v vendor) bool {
	_, key := env.key(v)
	return key != ""
}

func (env environment) hasURL(v vendor) bool {
	_, address := env.first(v.urlVariables...)
	return address != ""
}

func (env environment) configures(v vendor) bool { return env.hasKey(v) || env.hasURL(v) }
