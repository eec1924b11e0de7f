package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"drydock/internal/event"
	"drydock/internal/ledger"
)

const crashPlan = `checks = ["grep -c . list.txt copy", "! test -e poison"]
	task = [
		{id = "first", command = "echo first >> list.txt", paths = ["list.txt"]},
		{id = "clash", goal = "Add a line of your own"},
		{id = "after", command = "cp list.txt copy", after = ["first"], checks = ["cmp list.txt copy || test -e extra.txt"]},
		{id = "stray", goal = "Write the extra file", paths = ["extra.txt"]},
		{id = "poison", command = "touch poison"},
	]`

// newCrashUser's model answers each request as often as it is put.
func newCrashUser(t *testing.T) *user {
	u := newUser(t, map[string]string{"list.txt": "start\n"})
	u.commitAll()
	u.write("plan.toml", crashPlan)
	for _, reply := range [][]string{
		{"another task changed", "list.txt", "start\nfirst\nclash"}, {"was thrown away", "extra.txt", "extra"},
		{"Add a line of your own", "list.txt", "start\nclash"}, {"Write the extra file", "extra.txt", "extra", "list.txt", "stray"},
	} {
		for range 2 {
			u.answer(reply[0], reply[1:]...)
		}
	}
	return u
}

// events reads the only run's record, from outside its process.
func (u *user) events(state *ledger.Ledger) (events []event.Event) {
	ids, err := state.Runs("", 1)
	if err != nil {
		u.t.Fatal(err)
	}
	for _, id := range ids {
		for e, err := range state.Events(id, 0) {
			if err != nil {
				u.t.Fatal(err)
			}
			events = append(events, e)
		}
	}
	return events
}

func (u *user) openState() *ledger.Ledger {
	state, err := ledger.Open(filepath.Join(u.work, "state"))
	if err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() { state.Close() })
	return state
}

// processes counts those that have this user's state in their environment or their mounts.
func (u *user) processes() (count int) {
	for _, pattern := range []string{"/proc/[0-9]*/environ", "/proc/[0-9]*/mountinfo"} {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			if content, _ := os.ReadFile(file); strings.Contains(string(content), filepath.Base(filepath.Dir(u.work))) {
				count++
			}
		}
	}
	return count
}

func TestResumeAfterAKillAtAnyPointGivesTheSameResult(t *testing.T) {
	t.Parallel()
	const want = "needs_review first:landed:1 clash:landed:2 after:landed:1 stray:landed:2 poison:failed:2 " +
		"check_passed check_passed check_passed breaks_check conflict_repaired lease_breach"
	start := []string{"run", "--plan", "../plan.toml", "--auto-approve", "--jobs", "2"}
	result := func(u *user) string {
		return u.must("sh", "-c", "git log --format='%T %s' --branches='drydock/*'; git status --porcelain; cat list.txt copy extra.txt")
	}
	reference := newCrashUser(t)
	wantOutline(t, reference.report(start...), want)
	wantResult, total := result(reference), len(reference.events(reference.openState()))

	for _, point := range rand.New(rand.NewPCG(5, 50)).Perm(total - 1)[:50] {
		t.Run(fmt.Sprint("after event ", point+1), func(t *testing.T) {
			t.Parallel()
			u := newCrashUser(t)
			state, manager := u.openState(), u.program("drydock", start...)
			if err := manager.Start(); err != nil {
				t.Fatal(err)
			}
			ended := make(chan struct{})
			go func() { _ = manager.Wait(); close(ended) }()
			for waiting := true; waiting && len(u.events(state)) <= point; {
				select {
				case <-ended:
					waiting = false
				case <-time.After(2 * time.Millisecond):
				}
			}
			_ = manager.Process.Kill()
			<-ended
			eventually(t, func() string { return "the sandboxes' end" }, func() bool { return u.processes() == 0 })

			paid, asked := 0, len(u.model.Requests())
			for _, e := range u.events(state) {
				if _, replied := e.Data.(event.ModelReplied); replied {
					paid++
				}
			}
			wantOutline(t, u.report("resume", "--auto-approve"), want)
			if got := result(u); got != wantResult {
				t.Errorf("got:\n%s\nwant:\n%s", got, wantResult)
			}
			if more := len(u.model.Requests()) - asked; paid+more != 4 {
				t.Errorf("%d replies were on record, and resume asked for %d more", paid, more)
			}
			finished := map[event.Scope]bool{}
			for _, e := range u.events(state) {
				command, _ := e.Data.(event.CommandStarted)
				_, finishes := e.Data.(event.AttemptFinished)
				if finished[e.Scope] && (finishes || command.Role == event.RoleWork) {
					t.Errorf("%+v ran again after it had finished", e.Scope)
				}
				finished[e.Scope] = finished[e.Scope] || finishes
			}
			u.must("drydock", "audit", "verify")
			checkouts, _ := filepath.Glob(filepath.Join(u.work, "state/cache/environments/*/*/content/tree"))
			if left := u.processes(); left > 0 || len(checkouts) == 0 || len(checkouts) > 4 {
				t.Errorf("%d processes are left, and the checkouts are not just the two jobs' own: %q", left, checkouts)
			}
			u.must("drydock", "gc")
			if held, _ := filepath.Glob(filepath.Join(u.work, "state/cache/environments/*/*/content")); len(held) > 0 {
				t.Errorf("gc left %q", held)
			}
		})
	}
}
