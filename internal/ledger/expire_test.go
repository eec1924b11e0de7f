package ledger

import (
	"bytes"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"drydock/internal/audit"
	"drydock/internal/event"
)

func expiredRecords(t *testing.T, l *Ledger) (numbers []int64) {
	for entry, err := range l.Entries("") {
		if check(t, err); entry.Expired {
			numbers = append(numbers, entry.Number)
		}
	}
	return numbers
}

func TestOutputExpiresByAgeButNotWhatResumeNeeds(t *testing.T) {
	l := history(t)
	after := func(days int, want ...int64) {
		t.Helper()
		check(t, l.Expire(time.Now().Add(time.Duration(days)*24*time.Hour), 30, math.MaxInt))
		if got := expiredRecords(t, l); !slices.Equal(got, want) {
			t.Fatalf("after %d days records %v have expired, not %v", days, got, want)
		}
	}
	check(t, l.Expire(time.Now(), math.MaxInt, math.MaxInt))
	after(29)
	after(31, 3)
	after(31, 3)
	wantSound(t, l, 11)
	add(t, l, "a", event.RunFinished{})
	wantSound(t, l, 12)
	after(31, 3, 4)
	if report := wantSound(t, l, 13); report.Expired != 2 || !must(l.HasExpired("a")) || must(l.HasExpired("b")) {
		t.Errorf("%d have expired, or in the wrong run", report.Expired)
	}
	for e, err := range l.EventsOf("a", 0, event.Output{}.Kind()) {
		if check(t, err); e.Data != (event.Output{Text: "[21 kB of output expired]\n"}) {
			t.Errorf("the output reads %v", e.Data)
		}
	}
}

func TestTheOldestOutputExpiresBySizeAndLeavesTheFile(t *testing.T) {
	l := open(t, t.TempDir())
	for i := range 1200 {
		add(t, l, "r", event.Output{Text: strings.Repeat("<"+strconv.Itoa(i+1000)+">", 300)})
	}
	check(t, l.Close())
	before := must(os.Stat(l.path())).Size()
	l = open(t, l.dir)
	check(t, l.Expire(time.Now(), 30, 1))
	// JSON makes 4,823 bytes of each, so 186 fit into nine tenths of the limit.
	if gone := expiredRecords(t, l); len(gone) != 1200-186 || gone[len(gone)-1] != 1200-186 {
		t.Errorf("%d records expired", len(gone))
	}
	wantSound(t, l, 1203)
	check(t, l.Close())
	file := must(os.ReadFile(l.path()))
	for i := range 1200 {
		if stored := bytes.Contains(file, []byte(`\u003c`+strconv.Itoa(i+1000)+`\u003e`)); stored != (i >= 1200-186) {
			t.Fatalf("output %d is in the file: %v", i, stored)
		}
	}
	if int64(len(file)) > before/2 {
		t.Errorf("the file went from %d to %d bytes", before, len(file))
	}
}

func TestABlobStaysWhileAnotherRecordNeedsIt(t *testing.T) {
	l := open(t, t.TempDir())
	add(t, l, "r", event.ModelText{Text: long("same")})
	add(t, l, "r", event.ModelReplied{Text: long("same")})
	check(t, l.Expire(time.Now(), 0, 0))
	if got := expiredRecords(t, l); !slices.Equal(got, []int64{1}) {
		t.Errorf("records %v have expired", got)
	}
	wantSound(t, l, 3)
}

func TestNothingExpiresFromALogThatFailedToVerify(t *testing.T) {
	l := history(t)
	tamper(t, l, "UPDATE blobs SET content = replace(content, 'output', 'forged')")
	wantProblem(t, l, audit.BlobChanged, 3)
	check(t, l.Expire(time.Now(), 0, 0))
	wantProblem(t, l, audit.BlobChanged, 3)
}
