package run

import "drydock/internal/fault"

// refuseRemoved fails for a run that gc has removed.
func (m *Manager) refuseRemoved(id string) error {
	if removed, err := m.ledger.Removed(id); err != nil || !removed {
		return err
	}
	return fault.New("run_removed", "run %s was removed by drydock gc, with its commits, output and undo data", id).
		WithFix("Its records are still in the audit log: drydock audit export %s", id)
}
