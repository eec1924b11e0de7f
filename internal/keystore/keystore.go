// Package keystore keeps providers' keys: in the OS keyring, or else in a file
// that only the user can read.
package keystore

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"drydock/internal/fault"
)

// Place is where a key is kept.
type Place string

// The places.
const (
	InKeyring Place = "keyring"
	InFile    Place = "file"
)

// Login describes a stored key. It never holds the key.
type Login struct {
	Provider string `json:"provider"`
	// Endpoint is the one address that the key may be sent to.
	Endpoint string    `json:"endpoint"`
	Place    Place     `json:"place"`
	Stored   time.Time `json:"stored"`
}

// Store is one user's keys, at most one for each provider. Its file lists them
// all, so the keyring is asked only for a key that is needed.
type Store struct {
	// Dir is the folder of the file.
	Dir string
}

// List returns the logins by provider.
func (s Store) List() ([]Login, error) {
	entries, err := s.load()
	logins := make([]Login, len(entries))
	for i, e := range entries {
		logins[i] = e.Login
	}
	return logins, err
}

// FileKeys returns, by provider, the keys that can be had without the keyring.
func (s Store) FileKeys() (map[string]string, error) {
	entries, err := s.load()
	keys := map[string]string{}
	for _, e := range entries {
		if e.Place == InFile {
			keys[e.Provider] = e.Key
		}
	}
	return keys, err
}

// Key returns the provider's key, if it was stored for this very endpoint.
func (s Store) Key(ctx context.Context, provider, endpoint string) (string, error) {
	entries, err := s.load()
	if err != nil {
		return "", err
	}
	i := indexOf(entries, provider)
	switch {
	case i < 0 || entries[i].Endpoint != endpoint:
		return "", fault.Usage("no_key", "no key of %s is stored for %s", provider, endpoint).WithFix("Store one with: drydock auth login %s", provider)
	case entries[i].Place == InFile:
		return entries[i].Key, nil
	}
	return keyringGet(ctx, entries[i])
}

// Put stores a key in place of the provider's last one, which stays if that fails.
func (s Store) Put(ctx context.Context, login Login, key string) error {
	return s.change(func(entries []entry) error {
		added := entry{Login: login, Key: key}
		if login.Place == InKeyring {
			added.Key, added.ID = "", rand.Text()[:8]
			if err := keyringSet(ctx, added, key); err != nil {
				return err
			}
		}
		var replaced entry
		if i := indexOf(entries, login.Provider); i >= 0 {
			replaced = entries[i]
			entries = slices.Delete(entries, i, i+1)
		}
		entries = append(entries, added)
		slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.Provider, b.Provider) })
		if err := s.save(entries); err != nil {
			_ = keyringDelete(ctx, added)
			return err
		}
		// A new login is the way out when the keyring is gone, so this cannot fail it.
		_ = keyringDelete(ctx, replaced)
		return nil
	})
}

// Remove deletes the provider's key. One that the keyring will not give up stays listed.
func (s Store) Remove(ctx context.Context, provider string) error {
	return s.change(func(entries []entry) error {
		i := indexOf(entries, provider)
		if i < 0 {
			return nil
		}
		if err := keyringDelete(ctx, entries[i]); err != nil {
			return err
		}
		return s.save(slices.Delete(entries, i, i+1))
	})
}

func indexOf(entries []entry, provider string) int {
	return slices.IndexFunc(entries, func(e entry) bool { return e.Provider == provider })
}
