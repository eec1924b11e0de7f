package run

import (
	"context"
	"iter"
	"time"

	"drydock/internal/audit"
	"drydock/internal/event"
)

// tidy lets old output expire as the manager closes. The command's work is done
// by then, so a failure is left for the next command to meet.
func (m *Manager) tidy() { _ = m.ledger.Expire(time.Now(), m.config.OutputDays, m.config.OutputMB) }

// note records something that belongs to no run.
func (m *Manager) note(payload event.Payload) error {
	_, err := m.ledger.Append("", event.Scope{}, payload)
	return err
}

// VerifyLog checks the audit log, also against checkpoints that were kept elsewhere.
func (m *Manager) VerifyLog(ctx context.Context, given []audit.Checkpoint) (audit.Report, error) {
	return m.ledger.Verify(ctx, given...)
}

// Checkpoint signs the audit log as it stands.
func (m *Manager) Checkpoint() (string, error) { return m.ledger.Checkpoint() }

// AcceptGap lets the audit log go on after a loss. It returns nil if there was none.
func (m *Manager) AcceptGap() (*event.Gap, error) { return m.ledger.Accept() }

// Records yields the records of the run that an id or a unique prefix names, or
// the whole audit log for none.
func (m *Manager) Records(ctx context.Context, prefix string) iter.Seq2[audit.Entry, error] {
	return func(yield func(audit.Entry, error) bool) {
		var id string
		if prefix != "" {
			var err error
			if id, err = m.ledger.Find(prefix); err != nil {
				yield(audit.Entry{}, err)
				return
			}
		}
		for entry, err := range m.ledger.Entries(id) {
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			if !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

// ExpiryNotice is a sentence for the user if some of the run's output has expired.
func (m *Manager) ExpiryNotice(id string) (string, error) {
	if expired, err := m.ledger.HasExpired(id); err != nil || !expired {
		return "", err
	}
	return "Some output of run " + id + " has expired (output_days and output_mb in config.toml).", nil
}
