package attempt

import (
	"context"
	"errors"
	"slices"
	"time"
)

const advicePoll = 200 * time.Millisecond

var errAdvised = errors.New("the user's advice arrived")

// advice holds the user's guidance until the model has heard it.
type advice struct {
	manager Manager
	pending []string
	// replayed came with paid replies. The manager may give it once more after a resume.
	replayed []string
}

func (a *advice) poll(ctx context.Context) error {
	arrived, err := a.manager.Guidance(ctx)
	for _, said := range arrived {
		if i := slices.Index(a.replayed, said); i >= 0 {
			a.replayed = slices.Delete(a.replayed, i, i+1)
		} else {
			a.pending = append(a.pending, said)
		}
	}
	return err
}

func (a *advice) take(ctx context.Context) ([]string, error) {
	err := a.poll(ctx)
	taken := a.pending
	a.pending, a.replayed = nil, nil // whatever comes later is new, even in the same words
	return taken, err
}

// during runs act with a context that ends when advice arrives, and reports whether any did.
func (a *advice) during(ctx context.Context, act func(wanted context.Context) error) (advised bool, err error) {
	wanted, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	polled := make(chan error, 1)
	go func() {
		ticker := time.NewTicker(advicePoll)
		defer ticker.Stop()
		var err error
		for err == nil && len(a.pending) == 0 && wanted.Err() == nil {
			select {
			case <-wanted.Done():
			case <-ticker.C:
				err = a.poll(ctx)
			}
		}
		cancel(errAdvised)
		polled <- err
	}()
	err = act(wanted)
	cancel(nil)
	if pollErr := <-polled; pollErr != nil {
		return false, pollErr
	}
	if ctx.Err() != nil {
		return false, err
	}
	return len(a.pending) > 0, err
}

// Act carries out one call of the last reply, which left calls follow. wanted
// ends when advice arrives, and act says whether it ran to its end. Once there is
// advice, no call is begun until the model has heard it. A replay skips the same
// calls, so a command that the user cut short is not waited for again.
func (m *Model) Act(ctx context.Context, left int, act func(wanted context.Context) (whole bool, err error)) (begun bool, err error) {
	if len(m.paid) > 0 {
		if left < m.paid[0].Skipped {
			return false, nil
		}
		_, err := act(ctx)
		return true, err
	}
	if err := m.advice.poll(ctx); err != nil {
		return false, err
	}
	whole := false
	if begun = len(m.advice.pending) == 0; begun {
		_, err = m.advice.during(ctx, func(wanted context.Context) (err error) {
			whole, err = act(wanted)
			return err
		})
	}
	if !whole {
		m.skipped++
	}
	return begun, err
}
