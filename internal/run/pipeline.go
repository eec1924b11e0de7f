package run

import (
	"cmp"
	"context"
	"slices"

	"drydock/internal/attempt"
	"drydock/internal/event"
	"drydock/internal/policy"
	"drydock/internal/worker/replier"
)

// nextStep reads from the state alone what the run does next; nil at its end.
func (r *run) nextStep() func(context.Context) error {
	s := r.state
	last := s.latest()
	switch {
	case s.Finished:
		return nil
	case s.Judged != nil:
		return r.offer
	case last == nil:
		return r.startAttempt
	case last.Result == nil && len(last.Paid) == 0 && len(s.Attempts) > s.Spec.Limits.Retries+1:
		return r.giveUpAttempt
	case last.Result == nil:
		return r.work
	case s.needsChecks():
		return r.verify
	case r.mayOfferGrants():
		return r.offerGrants
	case s.mayRetry():
		return r.startAttempt
	}
	return r.judge
}

// onlyChecks holds for an attempt without a worker. The command of an exec is its check.
func (s *State) onlyChecks() bool {
	return s.Spec.Job == event.JobExec || s.Spec.Recheck && len(s.Attempts) == 1
}

func (s *State) needsChecks() bool {
	changed := s.Head() != s.Spec.From || s.Spec.Job == event.JobExec || s.Spec.Recheck
	return changed && s.verified() == nil && len(s.Spec.Recipe.Checks) > 0 && !s.Spec.NoRun
}

// mayRetry holds for a reply that could not be used, and for a check that
// failed on its merits on something new.
func (s *State) mayRetry() bool {
	last := s.latest()
	failure, _ := s.failure()
	healable := failure.Outcome == event.Failed && (last.Result.Commit != last.From || s.onlyChecks())
	return s.Spec.Job != event.JobExec && len(s.Attempts) <= s.Spec.Limits.Retries && (last.Result.Unusable != nil || healable)
}

func (r *run) startAttempt(ctx context.Context) error {
	started := event.AttemptStarted{From: r.state.Head()}
	if last := r.state.latest(); last != nil && last.Result.Unusable != nil {
		started.Why = "the reply could not be applied"
	} else if failure, failed := r.state.failure(); failed {
		started.Why = "`" + failure.Command + "` " + failure.Detail
	}
	return r.scoped(len(r.state.Attempts)+1).Record(ctx, started)
}

// giveUpAttempt ends an interrupted retry that lowered limits no longer allow.
func (r *run) giveUpAttempt(ctx context.Context) error {
	return r.current().Record(ctx, event.AttemptFinished{Commit: r.state.latest().From})
}

func (r *run) work(ctx context.Context) error {
	if r.state.onlyChecks() {
		return r.current().Record(ctx, event.AttemptFinished{Commit: r.state.Head()})
	}
	task, err := r.task(ctx)
	if err != nil {
		return err
	}
	models, err := r.reachModel(ctx)
	if err != nil {
		return err
	}
	result, err := r.site.Work(ctx, r.current(), replier.Worker{Models: models}, task)
	if err != nil {
		return err
	}
	return r.current().Record(ctx, result)
}

func (r *run) task(ctx context.Context) (attempt.Task, error) {
	s := r.state
	task := attempt.Task{
		From: s.Head(), Goal: s.Spec.Goal, Earlier: s.Spec.Earlier, Instructions: s.Spec.Instructions, Images: s.Spec.Images, Only: s.Spec.Only,
		Create: s.Spec.Job == event.JobNew && s.Head() == s.Spec.Base, Checks: s.Spec.Recipe.Checks, Paid: s.latest().Paid,
	}
	if failure, failed := s.failure(); failed {
		task.Failure = &failure
	}
	for _, earlier := range s.Attempts[:len(s.Attempts)-1] {
		task.Unusable = earlier.Result.Unusable
		if len(task.Only) == 0 { // what the user left out stays out
			task.Focus = append(task.Focus, earlier.Result.Seen...)
		}
	}
	files, err := r.changedFiles(ctx)
	for _, file := range files {
		if len(task.Only) == 0 || file.Status == "added" {
			task.Focus = append(task.Focus, file.Path)
		}
	}
	return task, err
}

func (r *run) checking() attempt.Checking {
	spec := r.state.Spec
	return attempt.Checking{Base: spec.Base, Commit: r.state.Head(), Recipe: spec.Recipe, Limits: spec.Limits}
}

func (r *run) verify(ctx context.Context) error {
	checking, check := r.checking(), r.site.Verify
	if r.state.Spec.Job == event.JobExec {
		checking.Seat, check = r.user.Seat, r.site.Exec
	} else if allowed, err := r.askToRun(ctx); err != nil {
		return err
	} else if !allowed {
		return r.current().Record(ctx, event.Verified{Commit: checking.Commit, Declined: true})
	} else if r.user.Present && !slices.Contains(r.user.AutoApprove, policy.GateRun) {
		checking.Seat = r.user.Seat
	}
	verified, err := check(ctx, r.current(), checking)
	if err != nil {
		return err
	}
	return r.current().Record(ctx, verified)
}

func (r *run) judge(ctx context.Context) error {
	failure, failed := r.state.failure()
	if _, known := r.state.OnBase[failure.Command]; failed && failure.Outcome == event.Failed && !known && r.state.Spec.Job != event.JobExec {
		if err := r.site.Baseline(ctx, r.current(), r.checking()); err != nil {
			return err
		}
	}
	files, err := r.changedFiles(ctx)
	if err != nil {
		return err
	}
	flags, err := r.flagSecrets(ctx, files)
	if err != nil {
		return err
	}
	packages, err := r.reviewPackages(ctx)
	if err != nil {
		return err
	}
	judged := judge(r.state, files, append(flags, packages...))
	if len(judged.Files) > 0 {
		if judged.Commit, err = r.withCheckpoint(judged.Commit); err != nil {
			return err
		}
	}
	return r.record(judged)
}

// withCheckpoint ties a result to the audit log of how it was made.
func (r *run) withCheckpoint(commit string) (string, error) {
	checkpoint, err := r.manager.ledger.Checkpoint()
	if err != nil {
		return "", err
	}
	return r.site.Repo.WithTrailers(commit, "Drydock-Run: "+r.state.ID, "Drydock-Checkpoint: "+checkpoint)
}

func (r *run) changedFiles(ctx context.Context) ([]event.File, error) {
	changes, err := r.site.Repo.Changes(ctx, r.state.Spec.Base, r.state.Head())
	var files []event.File
	for _, c := range changes {
		files = append(files, event.File{Path: c.Path, Status: c.Status, OldPath: c.OldPath, Added: c.Added, Removed: c.Removed, Binary: c.Binary})
	}
	return files, err
}

// offer puts the result before the user, and writes it on a yes.
func (r *run) offer(ctx context.Context) error {
	var err error
	if r.state.Spec.Job != event.JobExec && len(r.state.Judged.Files) > 0 {
		var write bool
		if write, err = r.askToWrite(ctx); write {
			err = r.apply(ctx, r.site.Repo)
		}
	}
	// The result is whole and stored, so not even a conflict holds the run open.
	return cmp.Or(err, r.record(event.RunFinished{}))
}
