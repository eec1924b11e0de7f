package run

import (
	"context"
	"io"
	"strings"

	"drydock/internal/event"
	"drydock/internal/fault"
)

// DiffTask writes one task's newest change as a patch, whether or not it landed.
func (m *Manager) DiffTask(ctx context.Context, state *State, taskID string, out io.Writer) error {
	t, err := state.FindTask(taskID)
	if err != nil {
		return err
	}
	from, to := t.change()
	if to == "" {
		return nil
	}
	store, err := m.openRepo(ctx, state.Spec.Project)
	if err != nil {
		return err
	}
	defer store.Close()
	return store.Diff(ctx, from, to, out)
}

// Artifact returns the content of the artifact that TASK/NAME names.
func (m *Manager) Artifact(state *State, path string) ([]byte, error) {
	taskID, name, _ := strings.Cut(path, "/")
	t, err := state.FindTask(taskID)
	if err != nil {
		return nil, err
	}
	for _, artifact := range t.artifacts() {
		if artifact.Name != name {
			continue
		}
		for e, err := range m.ledger.EventsOf(state.ID, artifact.seq-1, event.Artifact{}.Kind()) {
			stored, _ := e.Data.(event.Artifact)
			if stored.Expired != "" {
				return nil, fault.New("expired", "the artifact %s has expired", path).WithFix("output_days and output_mb in %s say how long output is kept.", m.home.ConfigFile())
			}
			return stored.Data, err
		}
	}
	return nil, fault.Usage("no_such_artifact", "task %s left no artifact named %q", t.ID, name).WithFix("See them with: drydock show %s", state.ID)
}
