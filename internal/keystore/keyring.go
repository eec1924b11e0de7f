package keystore

import (
	"context"
	"errors"
	"time"

	"github.com/zalando/go-keyring"

	"drydock/internal/fault"
)

const (
	keyringService = "drydock"
	// A locked keyring asks the user for its password first.
	unlockTimeout = 2 * time.Minute
)

// BestPlace is the keyring if one answers, and else the file.
func BestPlace(ctx context.Context) Place {
	if reachKeyring(ctx) != nil {
		return InFile
	}
	return InKeyring
}

// account holds the endpoint, so that an edit of the file cannot send the key elsewhere.
func (e entry) account() string { return e.Provider + " " + e.Endpoint + " " + e.ID }

func keyringGet(ctx context.Context, e entry) (string, error) {
	key, err := askKeyring(ctx, func() (string, error) { return keyring.Get(keyringService, e.account()) })
	if errors.Is(err, keyring.ErrNotFound) {
		return "", fault.Usage("no_key", "the keyring has no key of %s for %s", e.Provider, e.Endpoint).
			WithFix("Store it again with: drydock auth login %s", e.Provider)
	}
	return key, keyringFault(err, "read", e)
}

func keyringSet(ctx context.Context, e entry, key string) error {
	_, err := askKeyring(ctx, func() (string, error) { return "", keyring.Set(keyringService, e.account(), key) })
	return keyringFault(err, "store", e)
}

func keyringDelete(ctx context.Context, e entry) error {
	if e.Place != InKeyring {
		return nil
	}
	_, err := askKeyring(ctx, func() (string, error) { return "", keyring.Delete(keyringService, e.account()) })
	if errors.Is(err, keyring.ErrNotFound) {
		return nil
	}
	return keyringFault(err, "remove", e)
}

// askKeyring bounds a call to the library, which would launch a bus where there
// is none, and wait for ever.
func askKeyring(ctx context.Context, call func() (string, error)) (string, error) {
	if err := reachKeyring(ctx); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, unlockTimeout, errors.New("it was not unlocked in time"))
	defer cancel()
	var answer string
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return answer, err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func keyringFault(err error, verb string, e entry) error {
	if err == nil {
		return nil
	}
	return fault.New("keyring", "cannot %s the key of %s in the keyring: %w", verb, e.Provider, err).
		WithFix("Unlock the keyring in your desktop session, or keep the key in a file with: drydock auth login %s --no-keyring", e.Provider)
}
