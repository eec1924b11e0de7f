package repo

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"drydock/internal/repo/object"
)

func TestPrune(t *testing.T) {
	w := newDiskGitWorld(t, files{"a": "a", "dir/b": "b"})
	settle()
	before := w.read(w.project)
	base, kept := w.work(files{"a": "kept"})
	_, dropped := w.work(files{"dir/b": "dropped"})
	w.apply(base, kept)
	_, err := w.Apply(ctx, "old", base, dropped)
	w.ok(err)
	settle()
	latest := w.snapshot()
	want := w.stored(latest)
	w.checkout(latest)

	size := TreeBytes(w.store)
	freed, err := w.Prune(ctx, []string{kept, "", "no commit"}, []string{"run", "never applied"})
	w.ok(err)
	w.equal(freed > 0 && freed == size-TreeBytes(w.store), true)
	w.equal(w.gitIn(w.store+"/git", "fsck", "--strict", "--unreachable"), "")
	w.equal([]bool{w.objects.Has(base), w.objects.Has(dropped), w.objects.Has(latest)}, []bool{true, false, false})
	w.absent(w.recordPath("old"))
	w.absent(w.undoCopies.Dir + "/" + object.Path(w.objects.Format.ID("blob", []byte("dropped"))))

	w.equal(w.read(w.checkout(kept).Dir()), merged(before, files{"a": "kept"}))
	w.equal(w.snapshot(), latest)
	w.equal(w.stored(latest), want)
	w.undo()
	w.equal(w.read(w.project), merged(before, files{"dir/b": "dropped"}))

	_, err = w.Prune(ctx, nil, nil)
	w.ok(err)
	w.equal(TreeBytes(w.objects.Dir)+TreeBytes(w.store+"/history")+TreeBytes(w.undoCopies.Dir), int64(0))
	w.equal(w.gitIn(w.checkout(w.snapshot()).Dir(), "log", "--format=%s"), "first")
}

func TestPruneRemovesNothingIfItCannotTellWhatIsNeeded(t *testing.T) {
	w := newWorld(t, files{"dir/a": "a"})
	base := w.snapshot()
	w.ok(os.Remove(w.objects.Dir + "/" + object.Path(w.gitIn(w.store+"/git", "rev-parse", base+":dir"))))
	before := w.exactly(w.store)
	_, err := w.Prune(ctx, []string{base}, nil)
	w.refused(err, "store_damaged")
	w.equal(w.exactly(w.store), before)
}

func TestPruneAndOtherCommandsExcludeEachOther(t *testing.T) {
	w := newWorld(t, files{"a": "a"})
	base := w.snapshot()
	other, err := Open(ctx, w.store, w.project)
	w.ok(err)
	for _, r := range []*Repo{other, w.Repo} { // The first keeps its share, though it fails.
		_, err = r.Prune(ctx, nil, nil)
		w.refused(err, "repository_busy")
	}
	w.equal(w.objects.Has(base), true)
	other.Close()

	w.ok(w.Monopolize(ctx))
	brief, cancel := context.WithTimeout(ctx, 30*time.Millisecond)
	defer cancel()
	_, err = Open(brief, w.store, w.project)
	w.equal(errors.Is(err, context.DeadlineExceeded), true)
	w.reopen()
}
