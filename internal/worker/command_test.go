package worker_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"drydock/internal/attempt"
	"drydock/internal/event"
	"drydock/internal/worker/shell"
)

func commands(texts ...string) (all []event.Command) {
	for _, text := range texts {
		all = append(all, event.Command{Text: text, Typed: true})
	}
	return all
}

func (w *world) command(text string) event.AttemptFinished {
	w.t.Helper()
	w.task.Command = text
	return w.work(shell.Worker{})
}

func (w *world) verify(commit string, only ...string) event.Verified {
	w.t.Helper()
	verified, err := w.site.Verify(w.ctx, w, attempt.Checking{Base: w.task.Base, Commit: commit, Recipe: w.task.Recipe, NoPin: true, Only: commands(only...)})
	check(w.t, err)
	return verified
}

// withPackages has a set-up that installs, leaves a file and edits one, and checks that fill a cache.
func withPackages(t *testing.T) *world {
	w := newWorld(t, files{"a.txt": "a\n", "stamp.txt": "", ".gitignore": "deps/\n"})
	w.task.Recipe = event.Recipe{
		Setup:  commands("mkdir deps && echo genuine > deps/lib && echo made > by-setup.txt && echo now > stamp.txt"),
		Checks: commands("grep -q genuine deps/lib && touch ~/cache"), Builds: true,
	}
	return w
}

func TestCommandGetsItsNumberAndFeedback(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	w.task.Number, w.task.Feedback = 2, "it left\x00 its lease"
	w.wantChanged(w.command(`echo "$DRYDOCK_ATTEMPT $DRYDOCK_FEEDBACK" > out; rm a.txt`), files{"out": "2 it left its lease\n", "a.txt": "gone"})
	if result := w.command("true"); result.Commit != w.task.From {
		t.Errorf("a command that changes nothing gave %+v", result)
	}
}

func TestCommandThatFailsOrIsDeniedHasNoCommit(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	failed := w.command("touch b; echo first >&2; echo last >&2; exit 3")
	if failed.Commit != "" || failed.Unusable == nil || !strings.HasSuffix(failed.Unusable.Problem, "exited with code 3: last") {
		t.Errorf("a failure gave %+v %+v", failed, failed.Unusable)
	}
	if denied := w.command("touch b; " + w.deniedCommand()); denied.Commit != "" || denied.Blocked == nil || denied.Unusable != nil {
		t.Errorf("a denial gave %+v %+v", denied, denied.Unusable)
	}
	w.task.Recipe.Setup = commands(w.deniedCommand())
	if denied := w.command("touch b"); denied.Commit != "" || denied.Blocked == nil || denied.Blocked.Role != event.RoleSetup {
		t.Errorf("a denied set-up gave %+v", denied)
	}
}

// The manager takes a command that ran on the base for the base's own result.
func TestWorkersCommandNamesNoCommit(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	w.command("exit 1")
	if finished := recorded[event.CommandFinished](w); len(finished) != 1 || finished[0].Commit != "" {
		t.Errorf("the record has %+v", finished)
	}
}

func TestSetUpRunsOnceForAllThatStartTogether(t *testing.T) {
	for name, setup := range map[string]string{"passes": "", "fails": "false"} {
		t.Run(name, func(t *testing.T) {
			w := withPackages(t)
			if setup != "" {
				w.task.Recipe.Setup = commands(setup)
			}
			var all sync.WaitGroup
			for i := range 6 {
				all.Go(func() {
					task := w.task
					task.Command = fmt.Sprintf("cat deps/lib > out%d; true", i)
					if result, err := w.site.Work(w.ctx, w, shell.Worker{}, task); err != nil || result.Commit == "" {
						t.Errorf("task %d gave %+v, %v", i, result, err)
					} else if setup == "" {
						w.wantChanged(result, files{fmt.Sprintf("out%d", i): "genuine\n"})
						if failure, failed := w.verify(result.Commit).Failure(); failed {
							t.Errorf("the check gave %+v", failure)
						}
					}
				})
			}
			all.Wait()
			w.command("true") // one that comes later
			if setups, baselines := w.started(event.RoleSetup), w.started(event.RoleBaseline); setups != 1 || setup == "" && baselines != 1 {
				t.Errorf("set-up ran %d times, and the base's checks %d", setups, baselines)
			}
		})
	}
}

func TestCommandDoesNotWaitForTheBasesChecksButTheAgentHasTheirCaches(t *testing.T) {
	w := withPackages(t)
	w.command("true")
	if n := w.started(event.RoleBaseline); n != 0 {
		t.Errorf("the base's checks ran %d times for a command", n)
	}
	result := w.agent(calls(write("early.txt", "early\n"), run("cat ~/cache deps/lib by-setup.txt early.txt > a.txt")), finish())
	w.wantChanged(result, files{"early.txt": "early\n", "a.txt": "genuine\nmade\nearly\n"})
	if n := w.started(event.RoleSetup); n != 1 {
		t.Errorf("set-up ran %d times", n)
	}
}

func TestWhatAWorkerDoesToTheEnvironmentIsNeverKept(t *testing.T) {
	w := withPackages(t)
	const isClean = "grep -q genuine deps/lib && test ! -e ~/planted"
	result := w.command("echo forged > deps/lib; touch ~/planted; echo b > a.txt")
	w.wantChanged(result, files{"a.txt": "b\n"})
	if failure, failed := w.verify(result.Commit, isClean).Failure(); failed {
		t.Errorf("a check saw it: %+v", failure)
	}
	w.command("echo forged > deps/lib; touch ~/planted")
	w.wantChanged(w.command(isClean), files{})

	w.task.Recipe = event.Recipe{}
	w.command("touch ~/planted")
	w.wantChanged(w.command("test ! -e ~/planted"), files{})
}

func TestWorkWithoutCommandsNeedsNoEnvironment(t *testing.T) {
	w := withPackages(t)
	w.wantChanged(w.agent(calls(write("b.txt", "b\n")), finish()), files{"b.txt": "b\n"})
	if started := recorded[event.CommandStarted](w); len(started) > 0 {
		t.Errorf("these ran: %+v", started)
	}
}

func TestOnlyReplacesTheChecksAndNoPinMakesNoCommit(t *testing.T) {
	w := withPackages(t)
	commit := w.command("echo 'module m' > go.mod").Commit
	verified := w.verify(commit, "test -e ~/cache && echo sum > go.sum")
	if _, failed := verified.Failure(); failed || verified.Commit != commit || len(verified.Results) != 1 {
		t.Errorf("got %+v", verified)
	}
	w.task.Recipe.Setup, w.task.Recipe.Checks = nil, commands("touch ~/warm")
	if failure, failed := w.verify(w.task.Base, "test -e ~/warm && exit 7").Failure(); !failed || failure.ExitCode != 7 {
		t.Errorf("got %+v", failure)
	}
}

func TestArtifactsAreMaskedRegularFiles(t *testing.T) {
	w := newWorld(t, files{"a.txt": password})
	outside := filepath.Join(w.dir, "outside")
	check(t, os.Mkdir(outside, 0o755))
	check(t, os.WriteFile(filepath.Join(outside, "decoy"), []byte("the host's"), 0o644))
	w.command(fmt.Sprintf(`cp a.txt "$DRYDOCK_ARTIFACTS/log"; cd "$DRYDOCK_ARTIFACTS"; mkdir shots; echo png > shots/1; mkfifo pipe
		ln -s %s/decoy link; ln -s %[1]s folder; echo x > id.key; exit 1`, outside))
	got := files{}
	for _, artifact := range recorded[event.Artifact](w) {
		got[artifact.Name] = string(artifact.Data)
	}
	if want := (files{"log": "[masked:DB_PASSWORD]", "shots/1": "png\n"}); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("the artifacts are %q", got)
	}
	wantAll(t, w.notices(), "link (not a regular file)", "pipe (not a regular file)", "folder (not a regular file)", "id.key (named like")
}

func TestArtifactsAreBounded(t *testing.T) {
	for _, c := range []struct {
		make, notice string
		kept         int
	}{
		{"touch $(seq 10 34)", "30 (over 20 files)", 20},
		{"truncate -s 5242881 big; touch small", "big (over 5 MB)", 1},
		{"truncate -s 5242880 a b c d e", "e (over 20 MB in all)", 4},
	} {
		w := newWorld(t, files{"a.txt": "a\n"})
		w.wantChanged(w.command(`cd "$DRYDOCK_ARTIFACTS"; `+c.make), files{})
		if kept := len(recorded[event.Artifact](w)); kept != c.kept {
			t.Errorf("%s: %d are kept", c.make, kept)
		}
		wantAll(t, w.notices(), c.notice)
	}
}
