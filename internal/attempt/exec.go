package attempt

import (
	"context"
	"errors"

	"drydock/internal/event"
	"drydock/internal/repo"
	"drydock/internal/text"
)

// underWay is a slot's key while set-up runs. Found later, it means that set-up was cut short.
const underWay = "under way"

// Exec runs the user's own command on the base, and commits what it changed.
// Its packages and caches stay for the next Exec, and reach no check.
func (s *Site) Exec(ctx context.Context, m Manager, checking Checking) (event.Verified, error) {
	c, err := s.newChecker(m, checking, "exec-"+s.secretsKey())
	if err != nil {
		return event.Verified{}, err
	}
	defer c.slot.Release()
	verified := event.Verified{Commit: c.Commit}
	if verified.Results, err = c.setUpForExec(ctx); err != nil || !passed(verified.Results) {
		return verified, err
	}
	if err := c.enter(ctx, c.Commit); err != nil {
		return verified, err
	}
	if verified.Results, err = c.run(ctx, event.RoleCheck, c.Recipe.Checks); err != nil {
		return verified, err
	}
	verified.Commit, err = c.harvest(ctx, repo.HarvestOptions{Message: text.Headline(c.Recipe.Checks[0].Text, 72)})
	return verified, err
}

// setUpForExec brings the slot's packages up to date. If a set-up that was only
// detected fails, the command is still tried: it may not need the packages.
func (c *checker) setUpForExec(ctx context.Context) ([]event.CommandFinished, error) {
	if c.note().Key == underWay {
		if err := errors.Join(c.slot.Wipe(), Notify(ctx, c.manager, "The last set-up was cut short, so the environment is built again.")); err != nil {
			return nil, err
		}
	}
	if len(c.Recipe.Setup) == 0 {
		return nil, nil
	}
	if key, err := c.key(ctx, c.Commit); err != nil || c.note().Key == key {
		return nil, err
	}
	if err := c.setNote(setUp{Key: underWay}); err != nil {
		return nil, err
	}
	results, err := c.setUpFor(ctx, c.Commit)
	if err != nil || passed(results) {
		return nil, err
	}
	if err := errors.Join(c.moveTo(ctx, c.Commit, false), c.setNote(setUp{})); err != nil || c.Recipe.Setup[0].Typed {
		return results, err
	}
	return nil, Notify(ctx, c.manager, "The command runs without the project's packages. Name another set-up with --setup CMD, or none with --setup ''.")
}
