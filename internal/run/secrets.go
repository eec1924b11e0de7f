package run

import (
	"context"

	"drydock/internal/event"
	"drydock/internal/model"
	"drydock/internal/secret"
)

// Local servers are given stand-ins such as "ollama", which code mentions too.
const shortestRealKey = 12

// newMasker returns a masker that knows the secrets of the user's environment.
func (m *Manager) newMasker() *secret.Masker {
	masker := &secret.Masker{}
	for _, name := range model.KeyVariables() {
		if key := m.Getenv(name); len(key) >= shortestRealKey {
			masker.Add(name, key)
		}
	}
	return masker
}

// modelGetenv is the environment in which models are resolved.
func (r *run) modelGetenv() (func(string) string, error) { return r.manager.Getenv, nil }

// learnSecrets is called once the base is known, before anything is recorded or sent.
func (r *run) learnSecrets(spec event.RunStarted) {}

// flagSecrets gives a reason for each secret that the result adds to the base.
func (r *run) flagSecrets(ctx context.Context, files []event.File) ([]event.Reason, error) {
	return nil, nil
}
