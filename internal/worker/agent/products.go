package agent

import (
	"context"
	"fmt"
	"path"
	"slices"

	"drydock/internal/attempt"
	"drydock/internal/repo"
	"drydock/internal/text"
	"drydock/internal/worker/desk"
)

// isProduct holds for a new file that a command made, and the model has not
// claimed. Go cannot build without its go.sum.
func (j *job) isProduct(change repo.Change) bool {
	return change.Status == "added" && !j.desk.Written[change.Path] && !desk.Selects(j.keep, change.Path) && path.Base(change.Path) != "go.sum"
}

// noteChanges tells the model, once for each file, what a command did that will not land as it is.
func (j *job) noteChanges(ctx context.Context) (string, error) {
	changes, err := j.Changes(ctx)
	if attempt.IsWorkersFault(err) {
		return fmt.Sprintf("The project cannot be taken as it is now: %q. Remove the cause.\n", head(err.Error(), 500)), nil
	}
	var products, strays []string
	for _, change := range changes {
		name := fmt.Sprintf("%q", head(change.Path, 200))
		switch {
		case j.told[change.Path]:
		case j.isProduct(change):
			products, j.told[change.Path] = append(products, name), true
		case !j.desk.Leased(change.Path) || change.OldPath != "" && !j.desk.Leased(change.OldPath):
			strays, j.told[change.Path] = append(strays, name), true
		}
	}
	var notes string
	if len(products) > 0 {
		notes += `It made new files, which stay out of your result unless "keep" names them when you finish: ` + text.List(products, 10) + ".\n"
	}
	if len(strays) > 0 {
		notes += "It changed files outside this task's lease. Restore them, or the result is refused: " + text.List(strays, 10) + ".\n"
	}
	return notes, err
}

// dropProducts removes what commands merely produced, and reports whether any change is left.
func (j *job) dropProducts(ctx context.Context) (changed bool, err error) {
	changes, err := j.Changes(ctx)
	if err != nil || !slices.ContainsFunc(changes, j.isProduct) {
		return len(changes) > 0, err
	}
	var names []string
	var deletes []repo.Write
	for _, change := range changes {
		if j.isProduct(change) {
			names, deletes = append(names, change.Path), append(deletes, repo.Write{Path: change.Path, Delete: true})
		}
	}
	checkout, err := j.Checkout(ctx)
	if err == nil {
		err = checkout.Write(deletes)
	}
	if err != nil {
		return false, err
	}
	return len(changes) > len(names), attempt.Notify(ctx, j.Manager, "Made by the agent's commands, and left out of the result: %s.", text.List(names, 10))
}
