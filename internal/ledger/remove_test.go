package ledger

import (
	"slices"
	"testing"

	"drydock/internal/event"
)

func TestARemovedRunLosesItsOutputAndTheLogStillVerifies(t *testing.T) {
	l := open(t, t.TempDir())
	for _, run := range []string{"gone", "stays"} {
		add(t, l, run, event.RunStarted{Project: "/p", Goal: long("goal")})
		add(t, l, run, event.Output{Text: long("shared")})
		// An unfinished run holds on to its replies, until it is removed.
		add(t, l, run, event.ModelReplied{Text: long(run)})
	}
	if must(l.OutputBytes("gone")) < int64(len(long("shared")+long("gone"))) {
		t.Error("some output was not counted")
	}
	check(t, l.Remove("gone", event.RunRemoved{}))
	wantSound(t, l, 8)
	if got := expiredRecords(t, l); !slices.Equal(got, []int64{2, 3}) || must(l.OutputBytes("gone")) != 0 {
		t.Errorf("records %v have expired", got)
	}
	for _, project := range []string{"", "/p"} {
		if got := must(l.Runs(project, -1)); !slices.Equal(got, []string{"stays"}) {
			t.Errorf("the runs of %q are %v", project, got)
		}
	}
	if !must(l.Removed("gone")) || must(l.Removed("stays")) || !slices.Equal(must(l.RemovedRuns("/p")), []string{"gone"}) {
		t.Error("the wrong run counts as removed")
	}
}
