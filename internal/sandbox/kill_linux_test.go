package sandbox

import (
	"context"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// withStubbornChild is a command that ignores SIGTERM and leaves the child of the role "hop".
func withStubbornChild() []string {
	return shell(`trap '' TERM; "$@"; exec sleep 120`, role("hop", "first")...)
}

// watchChild waits for that child, and returns a test of whether it lives.
func watchChild(t *testing.T, spec Spec) (lives func() bool) {
	t.Helper()
	eventually(t, "the child has settled", func() bool { return exists(spec.Dir + "/settled") })
	held := must(os.Open(spec.Dir + "/held"))
	t.Cleanup(func() { held.Close() })
	lives = func() bool { return unix.Flock(int(held.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil }
	if !lives() {
		t.Fatal("the child died by itself")
	}
	return lives
}

func TestKillEndsTheTreeAndNoOther(t *testing.T) {
	conform(t, func(t *testing.T, spec Spec) {
		s := open(t, spec)
		other := start(t, s, Command{Argv: shell("mkfifo go; cat go")})
		p := start(t, s, Command{Argv: withStubbornChild()})
		lives := watchChild(t, spec)
		if p.Kill(); lives() {
			t.Fatal("the child outlived Kill")
		}
		if status := wait(t, p); status != (Status{Code: 137, Signal: "SIGKILL"}) {
			t.Errorf("got %+v", status)
		}
		eventually(t, "the other command is ready", func() bool { return exists(spec.Dir + "/go") })
		start(t, s, Command{Argv: shell(": >go")})
		if status := wait(t, other); status.Code != 0 {
			t.Errorf("the other command ended with %+v", status)
		}
	})
}

func TestKillCatchesAProcessThatKeepsMoving(t *testing.T) {
	conform(t, func(t *testing.T, spec Spec) {
		s := open(t, spec)
		p := start(t, s, Command{Argv: shell(`echo 'echo $1 >>trail; [ $1 -lt 20000 ] && sh move $(($1 + 1)) &' >move; sh move 0`)})
		eventually(t, "it moves", func() bool {
			trail, _ := os.ReadFile(spec.Dir + "/trail")
			return len(trail) > 20
		})
		p.Kill()
		succeed(t, s, shell(`before=$(wc -c <trail); sleep 0.1; [ $before = $(wc -c <trail) ]`))
	})
}

func TestEndOfContextKillsEvenAfterWait(t *testing.T) {
	conform(t, func(t *testing.T, spec Spec) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		wait(t, must(open(t, spec).Start(ctx, Command{Argv: role("hop", "first")})))
		lives := watchChild(t, spec)
		cancel()
		eventually(t, "the child is dead", func() bool { return !lives() })
	})
}

func TestCloseLeavesNoProcess(t *testing.T) {
	conform(t, func(t *testing.T, spec Spec) {
		s := open(t, spec)
		p := start(t, s, Command{Argv: withStubbornChild()})
		lives := watchChild(t, spec)
		if s.Close(); lives() {
			t.Fatal("the child outlived Close")
		}
		if status := wait(t, p); status.Signal != "SIGKILL" {
			t.Errorf("got %+v", status)
		}
	})
}

func TestManagersDeathLeavesNoProcess(t *testing.T) {
	conform(t, func(t *testing.T, spec Spec) {
		manager := managerOf(spec, withStubbornChild())
		check(t, manager.Start())
		t.Cleanup(func() { _, _ = manager.Process.Kill(), manager.Wait() })
		lives := watchChild(t, spec)
		check(t, manager.Process.Kill())
		eventually(t, "the child is dead", func() bool { return !lives() })
	})
}
