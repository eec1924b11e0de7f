package event

import "drydock/internal/plan"

// Planned holds the run's plan. A later one is the user's edit of it.
type Planned struct {
	Plan plan.Plan `json:"plan"`
}

// Kind implements Payload.
func (Planned) Kind() string { return "plan.made" }

// PlanApproved lets the plan's tasks start.
type PlanApproved struct{}

// Kind implements Payload.
func (PlanApproved) Kind() string { return "plan.approved" }

// RoundOpened gives a task to one worker, or in a race to several.
type RoundOpened struct {
	// Onto is the commit that the task's change is measured against, and From
	// the one that work starts on. They differ only in a repair.
	Onto    string   `json:"onto"`
	From    string   `json:"from"`
	Workers []string `json:"workers"`
	Repair  *Repair  `json:"repair,omitempty"`
}

// Kind implements Payload.
func (RoundOpened) Kind() string { return "task.started" }

// Repair is why a task that was done gets another round.
type Repair struct {
	// Paths are the files that did not merge or, if Check failed on the combined result, the task's.
	Paths []string `json:"paths"`
	Check *Command `json:"check,omitempty"`
	// Outdated names a task whose result a command had started from, and that has changed since.
	Outdated string `json:"outdated,omitempty"`
	// Keep says that the task stays in if the repair fails.
	Keep bool `json:"keep,omitempty"`
}

// LeaseBreached says that an attempt's commit changes files outside its task's lease.
type LeaseBreached struct {
	Commit string   `json:"commit"`
	Paths  []string `json:"paths"`
}

// Kind implements Payload.
func (LeaseBreached) Kind() string { return "task.lease_breached" }

// TaskDone ends a round with the change from its Onto to Commit.
type TaskDone struct {
	Lane   int    `json:"lane"`
	Commit string `json:"commit"`
}

// Kind implements Payload.
func (TaskDone) Kind() string { return "task.done" }

// TaskFailed leaves a task out of the result.
type TaskFailed struct {
	Reason
	// Skipped says that the fault is that of a task which it comes after.
	Skipped bool `json:"skipped,omitempty"`
}

// Kind implements Payload.
func (TaskFailed) Kind() string { return "task.failed" }

// Integrated says that the task's change, put on Onto, gives Commit. It holds
// for as long as the tasks before it give Onto.
type Integrated struct {
	Onto   string `json:"onto"`
	Commit string `json:"commit"`
}

// Kind implements Payload.
func (Integrated) Kind() string { return "task.landed" }

// Branching comes before a branch is made in the user's repository.
type Branching struct {
	Name string `json:"name"`
}

// Kind implements Payload.
func (Branching) Kind() string { return "branch.started" }

// Branched names the branch that holds the result, or says why there is none.
type Branched struct {
	Name    string `json:"name,omitempty"`
	Tip     string `json:"tip,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Kind implements Payload.
func (Branched) Kind() string { return "branch.finished" }
