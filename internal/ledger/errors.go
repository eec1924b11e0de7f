package ledger

import (
	"errors"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"drydock/internal/fault"
)

// corruption is damage to the file that SQLite does not report as an error.
type corruption string

func (c corruption) Error() string { return string(c) }

func sqliteCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	if _, ok := errors.AsType[corruption](err); ok {
		return sqlite3.SQLITE_CORRUPT
	}
	return sqlite3.SQLITE_OK
}

func (l *Ledger) explain(err error) error {
	if _, explained := errors.AsType[*fault.Error](err); err == nil || explained {
		return err
	}
	if problem := asProblem(err); problem != nil {
		return fault.New("audit_failed", "the audit log in %s cannot be trusted: %s", l.path(), problem.Message).
			WithFix("See what is wrong, and the way out, with: drydock audit verify")
	}
	switch sqliteCode(err) {
	case sqlite3.SQLITE_FULL:
		err = syscall.ENOSPC
	case sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN:
		// A full disk also shows as a failure to grow SQLite's side files.
		var disk syscall.Statfs_t
		if syscall.Statfs(l.dir, &disk) == nil && disk.Bavail*uint64(disk.Bsize) < 1<<20 {
			err = syscall.ENOSPC
		}
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return l.damage(err)
	}
	return fault.New("bad_state", "cannot use %s: %w", l.path(), err).
		WithFix("Check that you may write to it, or set DRYDOCK_HOME to another folder.")
}

func (l *Ledger) damage(err error) error {
	damage := fault.New("bad_state", "%s is damaged: %w", l.path(), err).
		WithFix("It was left as it is. Move state.db* away, and restore a backup if you have one.\nThen put the loss on record with: drydock audit accept")
	l.damaged.Store(damage)
	return damage
}
