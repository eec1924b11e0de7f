package attempt

import (
	"context"
	"slices"

	"drydock/internal/event"
	"drydock/internal/fault"
	"drydock/internal/sandbox/limit"
	"drydock/internal/stack"
)

// Command is a worker's own shell command.
type Command struct {
	Text string
	// Env holds further NAME=value pairs.
	Env []string
	// Sole says that no other command follows, so that it need not wait for
	// packages or caches that it has no use for.
	Sole bool
	// Unwanted, if set, is asked while the command runs. Once it holds, the
	// command is ended, and its result is Advised.
	Unwanted func() bool
}

// Run runs a command on the checkout, in a sandbox of its own. If a denial
// stops set-up, that is the result, and later commands do without the packages.
func (w *Workspace) Run(ctx context.Context, command Command) (event.CommandFinished, error) {
	if blocked, err := w.ready(ctx, command); err != nil || blocked.Outcome == event.Blocked {
		return blocked, err
	}
	return w.inWorkersBox(ctx, func(b *box) (event.CommandFinished, error) {
		return b.run(step{
			Command: event.Command{Text: command.Text}, role: event.RoleWork, limits: w.task.Limits.InForce(),
			env: append(slices.Clone(command.Env), artifactsSetting), unwanted: command.Unwanted,
		})
	})
}

// ready equips the checkout once, and returns the set-up command that did not pass, if any.
func (w *Workspace) ready(ctx context.Context, command Command) (event.CommandFinished, error) {
	if w.equipped {
		return event.CommandFinished{}, nil
	}
	setup, err := w.equip(ctx, command)
	if err != nil {
		return event.CommandFinished{}, err
	}
	failure, _ := event.Verified{Results: setup}.Failure()
	if failure.Outcome == event.Failed {
		err = Notify(ctx, w.manager, "`%s` %s, so the worker's commands run without the project's packages.", failure.Command, failure.Detail)
	}
	return failure, err
}

// inWorkersBox counts a limit that the sandbox reached against the command.
func (w *Workspace) inWorkersBox(ctx context.Context, run func(*box) (event.CommandFinished, error)) (result event.CommandFinished, err error) {
	err = w.site.inBox(ctx, w.manager, w.at, func(b *box) (err error) {
		b.ofWorker = true
		result, err = run(b)
		return err
	})
	if fault.Is(err, "limit") && result.Outcome != "" {
		result.Outcome, result.ExitCode, result.Detail, err = event.Failed, exitKilled, "failed, since "+err.Error(), nil
		w.equipped = false
	}
	if result.Limit == limit.DiskFlag { // the slot was wiped
		w.equipped = false
	}
	return result, err
}

// equip readies the checkout for commands, and returns the results of set-up.
func (w *Workspace) equip(ctx context.Context, command Command) (setup []event.CommandFinished, err error) {
	if err := w.saveDraft(ctx); err != nil {
		return nil, err
	}
	recipe := w.task.Recipe
	named := slices.ContainsFunc(recipe.Setup, func(c event.Command) bool { return c.Typed })
	if !installs(recipe) || command.Sole && !named && stack.UsesNoPackages([]string{"sh", "-c", command.Text}) {
		err = w.enterBare(ctx)
	} else {
		// Where there is no set-up, it is the base's checks that fetch the packages.
		setup, err = w.enterEnvironment(ctx, !command.Sole || len(recipe.Setup) == 0)
	}
	if err == nil {
		err = w.makeArtifactsFolder()
	}
	w.equipped = err == nil
	return setup, err
}

// enterBare gives the checkout an empty home.
func (w *Workspace) enterBare(ctx context.Context) error {
	if err := w.acquire(); err != nil {
		return err
	}
	if err := w.at.slot.WipeHome(); err != nil {
		return err
	}
	return w.at.moveTo(ctx, w.draft, false)
}

// enterEnvironment moves the draft to a slot with the base's environment. Checks
// use these slots too, and each use begins by undoing the last.
func (w *Workspace) enterEnvironment(ctx context.Context, warm bool) ([]event.CommandFinished, error) {
	w.release()
	c, err := w.site.newChecker(w.manager, Checking{Base: w.task.Base, Recipe: w.task.Recipe, Limits: w.task.Limits}, "check")
	if err != nil {
		return nil, err
	}
	w.at = c.place
	setup, err := c.prepareBase(ctx, warm)
	if err == nil && !anyBlocked(setup) {
		setup, err = c.setUpDraft(ctx, w.draft, setup)
	}
	if err != nil {
		return nil, err
	}
	if !passed(setup) {
		return setup, c.moveTo(ctx, w.draft, false)
	}
	if len(setup) > 0 { // what it did to the project's own files is not the worker's doing
		err = c.enter(ctx, w.draft)
	}
	return setup, err
}

// setUpDraft is setUpFor, except that it does not repeat a set-up that failed on the base.
func (c *checker) setUpDraft(ctx context.Context, draft string, onBase []event.CommandFinished) ([]event.CommandFinished, error) {
	if !passed(onBase) {
		baseKey, err := c.key(ctx, c.Base)
		if err != nil {
			return nil, err
		}
		if key, err := c.key(ctx, draft); err != nil || key == baseKey {
			return onBase, err
		}
	}
	return c.setUpFor(ctx, draft)
}
