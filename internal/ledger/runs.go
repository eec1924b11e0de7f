package ledger

import (
	"crypto/rand"
	"database/sql"
	"encoding/hex"
	"errors"
	"path/filepath"
	"time"

	"drydock/internal/fault"
	"drydock/internal/lockfile"
	"drydock/internal/text"
)

// NewRunID returns a random run id.
func NewRunID() string {
	var id [5]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

func (l *Ledger) ids(query string, args ...any) ([]string, error) {
	return collect(l, func(rows *sql.Rows, id *string) error { return rows.Scan(id) }, query, args...)
}

// Find returns the one run whose id starts with prefix.
func (l *Ledger) Find(prefix string) (string, error) {
	found, err := l.ids("SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 6", prefix)
	switch {
	case err != nil:
		return "", err
	case len(found) == 0 || prefix == "":
		return "", fault.Usage("no_such_run", "there is no run %q", prefix).WithFix("See the runs with: drydock list --all")
	case len(found) > 1:
		return "", fault.Usage("ambiguous_run", "%q starts several runs: %s", prefix, text.List(found, 6)).WithFix("Give more of the id.")
	}
	return found[0], nil
}

// Runs lists the newest runs first: a project's, or all for no project. A
// negative limit means no limit. Removed runs are left out.
func (l *Ledger) Runs(project string, limit int) ([]string, error) {
	if project == "" {
		return l.ids("SELECT id FROM runs WHERE id NOT IN "+removedRuns+" ORDER BY number DESC LIMIT ?", limit)
	}
	return l.ids("SELECT id FROM runs WHERE project = ? AND id NOT IN "+removedRuns+" ORDER BY number DESC LIMIT ?", project, limit)
}

// RunsWith lists a project's runs that have an event of the kind, the run with
// the latest such event first.
func (l *Ledger) RunsWith(project, kind string) ([]string, error) {
	return l.ids(`SELECT id FROM runs JOIN events ON events.run = runs.id WHERE project = ? AND kind = ?
		GROUP BY id ORDER BY max(events.number) DESC`, project, kind)
}

// Own makes this process the run's owner until it releases the lock or dies.
func (l *Ledger) Own(run string) (*lockfile.Lock, error) {
	// Owned takes the lock for an instant to look at it, so one refusal proves nothing.
	for range 5 {
		if lock, err := lockfile.Try(l.lockPath(run)); !errors.Is(err, lockfile.ErrHeld) {
			return lock, err
		}
		time.Sleep(20 * time.Millisecond)
	}
	return nil, fault.New("run_busy", "run %s is in use by another Drydock process", run).
		WithFix("Answer or stop that process first. Watch it with: drydock logs --follow %s", run)
}

// Owned reports whether a live process owns the run.
func (l *Ledger) Owned(run string) bool { return lockfile.Held(l.lockPath(run)) }

func (l *Ledger) lockPath(run string) string { return filepath.Join(l.lockDir(), run) }
