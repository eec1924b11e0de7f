package repo

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"drydock/internal/fault"
)

var (
	beforeCrash  = files{"edit": nineLines, "gone/file": "g", "swap": "s", "dir/a": "a", "mode": "m"}
	crashChanges = files{"edit": spelled("1", "one"), "gone": removed, "swap/in": "i", "dir": linkTo + "edit", "mode": executable + "m"}
)

type crash struct{}

// atStep runs work with do before its n-th step, and reports whether it got
// that far. If do panics with a crash, work ends there with no clean-up.
func (w *world) atStep(n int, do func() error, work func()) (reached bool) {
	r := w.Repo
	r.beforeStep = func() error {
		if n--; n != -1 {
			return nil
		}
		reached = true
		return do()
	}
	defer func() {
		r.beforeStep = func() error { return nil }
		if cause := recover(); cause != nil && cause != (crash{}) {
			panic(cause)
		}
	}()
	work()
	return reached
}

func crashNow() error { panic(crash{}) }

// eachWay tests an apply and an undo. check recovers, expects the project to be
// wholly on one side of the change, and puts it back on the first.
func eachWay(t *testing.T, test func(w *world, change func() error, check func() (done bool))) {
	for _, way := range []string{"apply", "undo"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, beforeCrash)
			w.ok(os.Chmod(w.project+"/gone", 0o777))
			base, result := w.work(crashChanges)
			states := map[bool]map[string]string{false: w.exactly(w.project)}
			w.apply(base, result)
			states[true] = w.exactly(w.project)
			set := func(applied bool) (err error) {
				if applied {
					_, err = w.Apply(ctx, "run", base, result)
				} else {
					_, err = w.Undo(ctx, "run")
				}
				return err
			}
			goal := way == "apply"
			w.ok(set(!goal))
			test(w, func() error { return set(goal) }, func() bool {
				w.Helper()
				w.reopen()
				found, applied := w.exactly(w.project), w.isApplied()
				w.equal(found, states[applied])
				w.ok(set(!goal))
				return applied == goal
			})
		})
	}
}

func TestCrashAtEveryStep(t *testing.T) {
	eachWay(t, func(w *world, change func() error, check func() bool) {
		outcomes := map[bool]int{}
		for n := 0; w.atStep(n, crashNow, func() { w.ok(change()) }); n++ {
			outcomes[check()]++
		}
		if !check() || outcomes[false] < 15 || outcomes[true] == 0 {
			w.Fatalf("crashes ended done or not done %v times", outcomes)
		}
	})
}

func TestCrashAtEveryStepOfRecovery(t *testing.T) {
	eachWay(t, func(w *world, change func() error, check func() bool) {
		last := 0 // the step before the commit point, where there is most to take back
		for ; ; last++ {
			if w.atStep(last+1, crashNow, func() { w.ok(change()) }); check() {
				break
			}
		}
		for n, reached := 0, true; reached; n++ {
			w.atStep(last, crashNow, func() { w.ok(change()) })
			reached = w.atStep(n, crashNow, func() { w.ok(w.recoverJournal(ctx)) })
			w.equal(check(), false)
		}
	})
}

func TestFailureAtEveryStep(t *testing.T) {
	eachWay(t, func(w *world, change func() error, check func() bool) {
		var err error
		for n := 0; w.atStep(n, func() error { return syscall.ENOSPC }, func() { err = change() }); n++ {
			if done := check(); done && err != nil || !done && !fault.Is(err, "disk_full") {
				w.Fatalf("step %d: done is %v, and the error %v", n, done, err)
			}
		}
	})
}

// survives reports whether some file of the project holds the text.
func (w *world) survives(text string) (found bool) {
	w.walkFolder(w.project, func(name string, _ fs.FileInfo, content string) {
		found = found || strings.Contains(content, text) && !strings.HasPrefix(name, ".drydock-")
	})
	return found
}

func TestSaveDuringAnApplyIsNeverLost(t *testing.T) {
	conflicts := 0
	for n, reached := 0, true; reached; n++ {
		w := newWorld(t, files{"a": "old", "b": "old"})
		base, result := w.work(files{"a": "new", "b": "new"})
		var err error
		reached = w.atStep(n, func() error { return os.WriteFile(w.project+"/b", []byte("typed just now"), 0o644) }, func() {
			_, err = w.Apply(ctx, "run", base, result)
		})
		w.equal(w.survives("typed just now"), reached)
		if err != nil {
			w.refused(err, "conflict", `"b"`)
			w.equal(w.read(w.project)["a"], "old")
			conflicts++
		}
	}
	if conflicts == 0 {
		t.Fatal("no save came in time to conflict")
	}
}

func TestEditsAfterACrashSurviveRecovery(t *testing.T) {
	w := newWorld(t, files{"a": nineLines, "b": nineLines, "z": "z"})
	base, result := w.work(files{"a": spelled("1", "one"), "b": spelled("1", "one"), "new": "n", "z": "changed"})
	w.beforeStep = func() error {
		if _, err := os.Lstat(w.project + "/new"); !errors.Is(err, fs.ErrNotExist) {
			return crashNow()
		}
		return nil
	}
	func() {
		defer func() { w.equal(recover(), crash{}) }()
		w.apply(base, result)
	}()
	w.edit(files{"a": spelled("1", "one", "9", "nine"), "b": spelled("1", "mine"), "new": "edited"})
	w.reopen()
	found := w.read(w.project)
	for name, content := range found {
		if strings.HasPrefix(name, "b"+keptSuffix) {
			found["b, as it was"] = content
			delete(found, name)
		}
	}
	w.equal(found, files{"a": spelled("9", "nine"), "b": spelled("1", "mine"), "b, as it was": nineLines, "new": "edited", "z": "z"})
}
