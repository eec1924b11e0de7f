package attempt

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"drydock/internal/event"
	"drydock/internal/policy"
	"drydock/internal/repo"
	"drydock/internal/stack"
)

// Checking asks for a recipe to be run on a commit.
type Checking struct {
	Base, Commit string
	Recipe       event.Recipe
	Limits       policy.Limits
	// Seat, if set, is lent to the project's program or to exec's command.
	Seat Seat
}

// checker runs one Checking in one slot.
type checker struct {
	Checking
	*place
	site    *Site
	manager Manager
}

func (s *Site) newChecker(m Manager, c Checking, kind string) (*checker, error) {
	slot, err := s.Environments.Acquire(kind)
	if err != nil {
		return nil, err
	}
	return &checker{Checking: c, place: &place{repo: s.Repo, slot: slot, tools: c.Recipe.Tools}, site: s, manager: m}, nil
}

// Verify runs the checks on a commit, starting from the base's environment. What
// they do to that environment is not kept. If they leave lock files that belong
// in the result, these are committed and the checks run again on that tree.
func (s *Site) Verify(ctx context.Context, m Manager, checking Checking) (event.Verified, error) {
	c, err := s.newChecker(m, checking, "check")
	if err != nil {
		return event.Verified{}, err
	}
	defer c.slot.Release()
	verified := event.Verified{Commit: c.Commit}
	if verified.Results, err = c.prepareBase(ctx); err != nil || len(verified.Results) > 0 {
		return verified, err
	}
	if verified.Results, err = c.check(ctx, c.Commit, event.RoleCheck); err != nil || !passed(verified.Results) {
		return verified, err
	}
	if verified.Commit, err = c.pin(ctx); err != nil || verified.Commit == c.Commit {
		return verified, err
	}
	if err := c.setNote(setUp{}); err != nil { // so the pinned versions are really installed
		return verified, err
	}
	verified.Results, err = c.check(ctx, verified.Commit, event.RoleConfirm)
	return verified, err
}

// Baseline runs the checks on the base, to put on record whether they fail there too.
func (s *Site) Baseline(ctx context.Context, m Manager, checking Checking) error {
	if base, err := s.Trees.At(ctx, checking.Base); err != nil || len(base.Paths) == 0 {
		return err
	}
	c, err := s.newChecker(m, checking, "check")
	if err != nil {
		return err
	}
	defer c.slot.Release()
	if _, err := c.restoreBase(ctx); err != nil {
		return err
	}
	_, err = c.check(ctx, c.Base, event.RoleBaseline)
	return err
}

func passed(results []event.CommandFinished) bool {
	_, failed := event.Verified{Results: results}.Failure()
	return !failed
}

// key names the environment that a commit needs.
func (c *checker) key(ctx context.Context, commit string) (string, error) {
	tree, err := c.site.Trees.At(ctx, commit)
	if err != nil {
		return "", err
	}
	return digest(c.Recipe.Setup, stack.Fingerprint(tree), c.site.Toolchain.Env, c.site.secretsKey()), nil
}

// secretsKey keeps environments apart by what they were granted to see, since a
// program may have stored any of it.
func (s *Site) secretsKey() string {
	var names []string
	for _, pair := range s.Access.Env {
		name, _, _ := strings.Cut(pair, "=")
		names = append(names, name)
	}
	return digest(names, s.Access.Services, s.Access.Mounts)
}

func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return hex.EncodeToString(sum[:8])
}

func (c *checker) keepsEnvironment(ctx context.Context) (bool, error) {
	base, err := c.site.Trees.At(ctx, c.Base)
	return len(base.Paths) > 0 && (c.Recipe.Builds || len(c.Recipe.Setup) > 0), err
}

// restoreBase leaves the slot with the base's sealed environment, or with none.
// missing says that one should be built.
func (c *checker) restoreBase(ctx context.Context) (missing bool, err error) {
	if keeps, err := c.keepsEnvironment(ctx); err != nil || !keeps {
		return false, errors.Join(err, c.slot.WipeHome())
	}
	key, err := c.key(ctx, c.Base)
	if err != nil {
		return false, err
	}
	restored, damage, err := c.slot.Restore(key)
	if damage != nil && err == nil {
		err = Notify(ctx, c.manager, "The stored environment cannot be used (%v), so it is built again.", damage)
	}
	return !restored, err
}

// prepareBase restores the base's environment, or builds and seals it. It
// returns results only for a set-up that was blocked, which no change can mend.
func (c *checker) prepareBase(ctx context.Context) ([]event.CommandFinished, error) {
	if missing, err := c.restoreBase(ctx); err != nil || !missing {
		return nil, err
	}
	results, err := c.setUpFor(ctx, c.Base)
	switch {
	case err != nil || slices.ContainsFunc(results, isBlocked):
		return results, err
	case !passed(results): // the change may be what mends it
		return nil, c.slot.Wipe()
	}
	if c.Recipe.Builds {
		// Only the base's own code may fill caches that later checks will trust.
		if results, err = c.run(ctx, event.RoleBaseline, c.Recipe.Checks); err != nil {
			return nil, err
		}
	}
	if _, err := c.harvest(ctx, repo.HarvestOptions{Keep: func(string) bool { return false }}); err != nil || slices.ContainsFunc(results, isBlocked) || c.note().Key == "" {
		return nil, err
	}
	if err := c.slot.Seal(c.note().Key); err != nil {
		return nil, Notify(ctx, c.manager, "The environment is not kept for later runs: %v.", err)
	}
	return nil, nil
}

func isBlocked(result event.CommandFinished) bool { return result.Outcome == event.Blocked }

// setUpFor enters a commit, and runs set-up unless the slot already has its packages.
func (c *checker) setUpFor(ctx context.Context, commit string) ([]event.CommandFinished, error) {
	key, err := c.key(ctx, commit)
	if err != nil {
		return nil, err
	}
	if c.note().Key == key {
		return nil, c.enter(ctx, commit)
	}
	// Packages that the commit no longer names must not linger and let it pass.
	if err := c.moveTo(ctx, commit, false); err != nil {
		return nil, err
	}
	results, err := c.run(ctx, event.RoleSetup, c.Recipe.Setup)
	if err != nil || !passed(results) {
		return results, err
	}
	return results, c.noteSetup(ctx, key)
}

func (c *checker) check(ctx context.Context, commit string, role event.Role) ([]event.CommandFinished, error) {
	setup, err := c.setUpFor(ctx, commit)
	if err != nil || !passed(setup) {
		return setup, err
	}
	return c.run(ctx, role, c.Recipe.Checks)
}

// run runs commands in one sandbox, up to the first that does not pass.
func (c *checker) run(ctx context.Context, role event.Role, commands []event.Command) (results []event.CommandFinished, err error) {
	if len(commands) == 0 {
		return nil, nil
	}
	err = c.site.inBox(ctx, c.manager, c.place, func(b *box) error {
		for _, command := range commands {
			next := step{Command: command, role: role, limits: c.Limits.InForce()}
			if role == event.RoleCheck && (command.Starts || command.Argv != nil) {
				next.seat = c.Seat
			}
			result, err := b.run(next)
			if results = append(results, result); err != nil || result.Outcome != event.Passed {
				return err
			}
		}
		return nil
	})
	return results, err
}
