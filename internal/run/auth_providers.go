package run

import (
	"strings"

	"drydock/internal/fault"
	"drydock/internal/keystore"
	"drydock/internal/model"
)

// keyStandIn takes a key's place while a model is resolved.
const keyStandIn = "(the stored key)"

// provider has the variables that a stored login stands for.
type provider struct {
	name                       string
	keyVariables, urlVariables []string
}

func providers() []provider {
	return []provider{
		{"openai", []string{"OPENAI_API_KEY"}, []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"}},
		{"anthropic", []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"}, []string{"ANTHROPIC_BASE_URL"}},
		{"gemini", []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}, []string{"GOOGLE_GEMINI_BASE_URL"}},
		{"azure", []string{"AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"}, []string{"AZURE_OPENAI_ENDPOINT"}},
		{"openrouter", []string{"OPENROUTER_API_KEY"}, []string{"OPENROUTER_BASE_URL"}},
	}
}

// Providers names those for which a key can be stored.
func Providers() (names []string) {
	for _, p := range providers() {
		names = append(names, p.name)
	}
	return names
}

func providerNamed(name string) (provider, error) {
	for _, p := range providers() {
		if strings.EqualFold(p.name, name) {
			return p, nil
		}
	}
	// The name is not quoted back: it may be a key in the wrong place.
	return provider{}, fault.Usage("unknown_provider", "that is no provider's name").
		WithFix("Name one of: %s. The key itself is never an argument.", strings.Join(Providers(), ", "))
}

// endpoint is the one spelling of an address, or the public one if it is empty.
func (p provider) endpoint(address string) (string, error) {
	variables := map[string]string{p.keyVariables[0]: keyStandIn, p.urlVariables[0]: address}
	target, err := model.Resolve(p.name+"/any", func(name string) string { return variables[name] }, nil)
	return endpointOf(target), err
}

// endpointOf leaves out the part of an Azure address that depends on the model.
func endpointOf(target model.Target) string {
	if at := strings.LastIndex(target.BaseURL, "/openai/"); at >= 0 && target.Provider == "azure" {
		return target.BaseURL[:at]
	}
	return target.BaseURL
}

// setsAside returns the variable that keeps a login from being used: a key of
// its own, which must not go to the login's endpoint, or another endpoint.
func (p provider) setsAside(login keystore.Login, getenv func(string) string) string {
	if variable, _ := firstSet(getenv, p.keyVariables); variable != "" {
		return variable
	}
	variable, address := firstSet(getenv, p.urlVariables)
	if endpoint, err := p.endpoint(address); err == nil && endpoint == login.Endpoint {
		return ""
	}
	return variable
}

func firstSet(getenv func(string) string, variables []string) (variable, value string) {
	for _, variable := range variables {
		if value := strings.TrimSpace(getenv(variable)); value != "" {
			return variable, value
		}
	}
	return "", ""
}
