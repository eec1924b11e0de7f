package attempt

import (
	"context"

	"drydock/internal/event"
	"drydock/internal/policy"
	"drydock/internal/repo"
	"drydock/internal/secret"
	"drydock/internal/stack"
	"drydock/internal/text"
)

// Task is what one attempt is to do. It is plain data.
type Task struct {
	// From is the commit that the attempt starts on.
	From string
	Goal string
	// Earlier are the requests that led to From, oldest first.
	Earlier []string
	// Instructions are the project's own, which the user trusts.
	Instructions string
	Images       []event.Image
	// Only narrows what a model sees to these globs, and Focus is shown first.
	Only, Focus []string
	// Create says that the project is being written from nothing.
	Create bool
	Checks []event.Command
	// Acceptance are the plan's criteria, and Lease the globs that may change; none means all.
	Acceptance, Lease []string
	// Objective is the whole run's goal, of which Goal is a part.
	Objective string
	// Command is the shell text of a task that needs no model.
	Command string
	// Number counts the task's attempts from 1.
	Number int
	// Base, Recipe and Limits give the environment that commands run in.
	Base   string
	Recipe event.Recipe
	Limits policy.Limits

	// Feedback is the manager's word on why an earlier result did not land.
	Feedback string
	// Failure is the check that failed on From, and Unusable the last attempt's
	// reply that could not be applied. Either may be nil.
	Failure  *event.CommandFinished
	Unusable *event.Unusable
	// Paid are the replies that this attempt got before it was interrupted.
	Paid []event.ModelReplied
}

// Bench is what a worker works with.
type Bench struct {
	Manager  Manager
	Checkout *repo.Checkout
	// Files are those of the task's commit.
	Files  []repo.File
	Masker *secret.Masker
	// Toolchains are the languages' programs that a sandbox has.
	Toolchains []string
}

// Worker changes a checkout. What it reports is advisory, and its Commit is
// ignored: the result is made from the files.
type Worker interface {
	Work(ctx context.Context, task Task, bench Bench) (event.AttemptFinished, error)
}

// Work makes one attempt. The result's commit is task.From if nothing changed,
// and empty if the worker gave nothing usable.
func (s *Site) Work(ctx context.Context, m Manager, worker Worker, task Task) (event.AttemptFinished, error) {
	slot, err := s.Environments.Acquire("work")
	if err != nil {
		return event.AttemptFinished{}, err
	}
	defer slot.Release()
	at := &place{repo: s.Repo, slot: slot}
	if err := at.moveTo(ctx, task.From, false); err != nil {
		return event.AttemptFinished{}, err
	}
	bench := Bench{Manager: m, Masker: s.Masker, Checkout: at.checkout}
	if bench.Files, err = s.Repo.Files(ctx, task.From); err != nil {
		return event.AttemptFinished{}, err
	}
	for _, program := range stack.Toolchains() {
		if s.Installed(program) {
			bench.Toolchains = append(bench.Toolchains, program)
		}
	}
	result, err := worker.Work(ctx, task, bench)
	if result.Commit = ""; err != nil || result.Unusable != nil {
		return result, err
	}
	result.Commit, err = bench.Checkout.Harvest(ctx, repo.HarvestOptions{Message: text.Headline(task.Goal, 72)})
	return result, err
}
