package attempt

import (
	"cmp"
	"context"
	"slices"

	"drydock/internal/repo"
	"drydock/internal/text"
)

// Workspace is an attempt's checkout, and the sandboxes that run in it. Each part
// is made when it is first needed. No sandbox outlives its command, so nothing
// changes the files while a worker reads or writes them. It is for one goroutine.
type Workspace struct {
	// dropped are the files that an outside worker wrote under names that were set aside.
	dropped []string
	site    *Site
	manager Manager
	task    Task

	// at is nil until the checkout is needed.
	at *place
	// draft is the latest commit of the worker's files.
	draft string
	// equipped says that at is ready for commands.
	equipped bool
	// advice is for a worker that is a program. Any other hears it through its Model.
	advice advice

	// files are those of the commit listed.
	listed string
	files  []repo.File
}

func (w *Workspace) acquire() error {
	if w.at != nil {
		return nil
	}
	slot, err := w.site.Environments.Acquire("work")
	if err == nil {
		w.at = &place{repo: w.site.Repo, slot: slot, tools: w.task.Recipe.Tools}
	}
	return err
}

func (w *Workspace) release() {
	if w.at != nil {
		w.at.slot.Release()
		w.at = nil
	}
}

// Checkout returns the files to work on. After Run it may be another folder.
func (w *Workspace) Checkout(ctx context.Context) (*repo.Checkout, error) {
	if err := w.acquire(); err != nil {
		return nil, err
	}
	if w.at.checkout == nil {
		if err := w.at.moveTo(ctx, w.draft, false); err != nil {
			return nil, err
		}
	}
	return w.at.checkout, nil
}

// saveDraft commits the checkout as it is now, if there is one.
func (w *Workspace) saveDraft(ctx context.Context) error {
	if w.at == nil || w.at.checkout == nil {
		return nil
	}
	draft, err := w.at.checkout.Harvest(ctx, repo.HarvestOptions{Message: w.message()})
	if err == nil {
		w.draft, w.at.commit = draft, draft
	}
	return err
}

// Draft is the commit of the checkout as Files or Changes last saw it.
func (w *Workspace) Draft() string { return w.draft }

// Files lists the checkout as it is now, less what is ignored.
func (w *Workspace) Files(ctx context.Context) ([]repo.File, error) {
	err := w.saveDraft(ctx)
	if err == nil && w.listed != w.draft {
		if w.files, err = w.site.Repo.Files(ctx, w.draft); err == nil {
			w.listed = w.draft
		}
	}
	return w.files, err
}

// Changes lists what the worker and its commands have changed so far.
func (w *Workspace) Changes(ctx context.Context) ([]repo.Change, error) {
	if err := w.saveDraft(ctx); err != nil || w.draft == w.task.From {
		return nil, err
	}
	changes, err := w.site.Repo.Changes(ctx, w.task.From, w.draft)
	return slices.DeleteFunc(changes, func(change repo.Change) bool { return w.at.isAsLent(change.Path) }), err
}

// commit makes the attempt's result.
func (w *Workspace) commit(ctx context.Context) (string, error) {
	if w.at == nil || w.at.checkout == nil {
		return w.draft, nil
	}
	commit, err := w.at.harvest(ctx, repo.HarvestOptions{Message: w.message()})
	if err != nil || w.draft == w.task.From {
		return commit, err
	}
	// One commit, so that what a draft held and the result does not is in no history.
	combined, err := w.site.Repo.Combine(ctx, w.task.From, w.task.From, commit, w.message())
	return combined.Commit, err
}

func (w *Workspace) message() string {
	return cmp.Or(text.Headline(cmp.Or(w.task.Goal, w.task.Command), 72), "Result")
}
