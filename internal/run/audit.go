package run

import "drydock/internal/event"

// tidy is called as the manager closes.
func (m *Manager) tidy() {}

// note records something that belongs to no run.
func (m *Manager) note(payload event.Payload) error {
	_, err := m.ledger.Append("", event.Scope{}, payload)
	return err
}
