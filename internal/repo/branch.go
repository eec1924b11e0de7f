package repo

import (
	"context"
	"time"

	"drydock/internal/fault"
)

// BranchOptions describe a branch for the user's repository.
type BranchOptions struct {
	// Name is the branch's name, without refs/heads/.
	Name string
	// Head and Base are the Head and Commit of the run's snapshot.
	Head, Base string
	// Steps are commits of Drydock's, each following the one before, from Base on.
	Steps []Step
	// When dates every commit. It must be the same for a call to be repeated.
	When time.Time
}

// Step is one commit of a branch.
type Step struct{ Commit, Message string }

// Branch creates a branch in the user's repository.
func (r *Repo) Branch(_ context.Context, o BranchOptions) (tip string, err error) {
	return "", fault.New("no_branch", "the branch %s cannot be made yet", o.Name)
}

// RemoveBranch deletes a branch that still points at tip and is checked out nowhere.
func (r *Repo) RemoveBranch(_ context.Context, name, _ string) error {
	return fault.New("branch_kept", "the branch %s cannot be removed yet", name)
}
