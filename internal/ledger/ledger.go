// Package ledger stores runs and their events in SQLite. Several processes may
// use one ledger at once.
package ledger

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"drydock/internal/fault"
)

//go:embed migrations/*.sql
var migrations embed.FS

const busyTimeout = 30 * time.Second

// Ledger is an open state database.
type Ledger struct {
	dir string
	db  *sql.DB
	// writing keeps the durability setting and its transaction together.
	writing sync.Mutex
}

// Open opens state.db in dir, creating or migrating it as needed.
func Open(dir string) (*Ledger, error) {
	l := &Ledger{dir: dir}
	if err := os.MkdirAll(l.lockDir(), 0o700); err != nil {
		return nil, fault.New("bad_state", "cannot create the state folder: %w", err).
			WithFix("Set DRYDOCK_HOME to a folder that you can write to.")
	}
	// SQLite would create the file readable by everyone; it holds prompts and code.
	if _, err := os.Stat(l.path()); errors.Is(err, os.ErrNotExist) {
		if err := syscall.Mknod(l.path(), syscall.S_IFREG|0o600, 0); err != nil && !errors.Is(err, os.ErrExist) {
			return nil, l.explain(err)
		}
	}
	options := url.Values{"_txlock": {"immediate"}, "_pragma": {
		fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds()), "synchronous(NORMAL)",
	}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: l.path(), RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, l.explain(err)
	}
	db.SetMaxOpenConns(1)
	l.db = db
	if err := l.migrate(); err != nil {
		db.Close()
		return nil, l.explain(err)
	}
	return l, nil
}

// Close closes the database.
func (l *Ledger) Close() error { return l.db.Close() }

func (l *Ledger) path() string    { return filepath.Join(l.dir, "state.db") }
func (l *Ledger) lockDir() string { return filepath.Join(l.dir, "locks") }

func (l *Ledger) migrate() error {
	steps, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	var version int
	if err := l.db.QueryRow("PRAGMA user_version").Scan(&version); err != nil || version == len(steps) {
		return err
	}
	if version > len(steps) {
		return fault.Usage("newer_state", "%s has format %d, and this Drydock knows formats up to %d", l.path(), version, len(steps)).
			WithFix("Upgrade Drydock. The file was left as it is.")
	}
	if err := l.useWAL(); err != nil {
		return err
	}
	return l.write(true, func(tx *sql.Tx) error {
		// Another process may have migrated while this one waited for the lock.
		if err := tx.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
			return err
		}
		for ; version < len(steps); version++ {
			script, err := migrations.ReadFile("migrations/" + steps[version].Name())
			if err != nil {
				return err
			}
			if _, err := tx.Exec(fmt.Sprintf("%s; PRAGMA user_version = %d", script, version+1)); err != nil {
				return err
			}
		}
		return nil
	})
}

// useWAL retries by itself, since SQLite does not wait when it changes the journal mode.
func (l *Ledger) useWAL() error {
	deadline := time.Now().Add(busyTimeout)
	for {
		_, err := l.db.Exec("PRAGMA journal_mode = WAL")
		if sqliteCode(err) != sqlite3.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// write runs one transaction. It takes no context: a cancelled run must still
// record how it ended.
func (l *Ledger) write(flush bool, change func(*sql.Tx) error) (err error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	if flush {
		if _, err := l.db.Exec("PRAGMA synchronous = FULL"); err != nil {
			return l.explain(err)
		}
		defer func() {
			_, resetErr := l.db.Exec("PRAGMA synchronous = NORMAL")
			err = errors.Join(err, resetErr)
		}()
	}
	tx, err := l.db.BeginTx(context.Background(), nil)
	if err != nil {
		return l.explain(err)
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // SQLite may have rolled back already; err says why
		return l.explain(err)
	}
	return l.explain(tx.Commit())
}

// collect runs a query and reads all its rows, which frees the one connection.
func collect[T any](l *Ledger, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := l.db.Query(query, args...)
	if err != nil {
		return nil, l.explain(err)
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var item T
		if err := scan(rows, &item); err != nil {
			return nil, l.explain(err)
		}
		all = append(all, item)
	}
	return all, l.explain(rows.Err())
}

func sqliteCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}

func (l *Ledger) explain(err error) error {
	if _, explained := errors.AsType[*fault.Error](err); err == nil || explained {
		return err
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
		return fault.New("bad_state", "%s is damaged: %w", l.path(), err).
			WithFix("It was left as it is. Restore it from a backup, or move it away to start a new history.")
	}
	return fault.New("bad_state", "cannot use %s: %w", l.path(), err).
		WithFix("Check that you may write to it, or set DRYDOCK_HOME to another folder.")
}
