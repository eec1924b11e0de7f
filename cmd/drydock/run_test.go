package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"drydock/internal/model"
	"drydock/internal/model/scripted"
	"drydock/internal/run"
	"drydock/internal/testkit"
)

// answer scripts the reply worker's files, as pairs of name and content, for the request that holds when.
func (u *user) answer(when string, files ...string) {
	var reply strings.Builder
	for i := 0; i < len(files); i += 2 {
		fmt.Fprintf(&reply, "%s\n```\n%s\n```\n\n", files[i], files[i+1])
	}
	u.model.Add(scripted.Step{When: when, Text: reply.String()})
}

func (u *user) commitAll() {
	u.must("sh", "-c", "git init -q && git add . && git commit -qm Start")
}

func (u *user) runPlan(plan string, flags ...string) run.Report {
	u.t.Helper()
	return u.report(append([]string{"run", "--plan", u.write("plan.toml", plan), "--auto-approve=run,packages"}, flags...)...)
}

func (u *user) report(args ...string) (report run.Report) {
	u.t.Helper()
	var progress strings.Builder
	command := u.program("drydock", append(args, "--json")...)
	command.Stderr = &progress
	output, _ := command.Output()
	if json.Unmarshal(output, &report) != nil || report.Verdict == nil {
		u.t.Errorf("%q gave no verdict:\n%s\n%s", args, progress.String(), output)
	}
	return report
}

// outline is a report on one line: the verdict, each task with its state and attempts, and the reasons' codes.
func outline(report run.Report) string {
	var words []string
	if report.Verdict != nil {
		words = append(words, string(*report.Verdict))
	}
	for _, task := range report.Tasks {
		words = append(words, fmt.Sprintf("%s:%s:%d", task.ID, task.State, task.Attempts))
	}
	for _, reason := range report.Reasons {
		words = append(words, reason.Code)
	}
	return strings.Join(words, " ")
}

func wantOutline(t testing.TB, report run.Report, want string) {
	t.Helper()
	if got := outline(report); got != want {
		t.Fatalf("got  %s\nwant %s\n%+v", got, want, report.Reasons)
	}
}

func TestAPlanWithEveryKindOfTrouble(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"lib.sh": "greeting=hello\n", "names.txt": "ada\n", "check.sh": ". ./lib.sh; test -n \"$greeting\"\n"})
	u.commitAll()
	u.answer("another task changed", "names.txt", "ada\nbob\ncy")
	u.answer("was thrown away", "docs/use.md", "Run it.")
	u.answer("Add bob", "names.txt", "ada\nbob")
	u.answer("Add cy", "names.txt", "ada\ncy")
	u.answer("Count the names", "count.txt", "2")
	u.answer("Write the docs", "docs/use.md", "Run it.", "lib.sh", "greeting=sneaked")
	for range 2 {
		u.model.Add(scripted.Step{When: "Tidy the library", Calls: []model.ToolCall{
			{Name: "write", Arguments: `{"path": "lib.sh", "content": "greting=hello\n"}`},
			{Name: "finish", Arguments: `{"summary": "All tests pass.", "checks_pass": true}`},
		}})
	}
	report := u.runPlan(`checks = ["sh check.sh"]
		task = [
			{id = "bob", goal = "Add bob"},
			{id = "count", goal = "Count the names", after = ["bob"], checks = ["grep bob names.txt"]},
			{id = "cy", goal = "Add cy"},
			{id = "tidy", goal = "Tidy the library", worker = "agent"},
			{id = "docs", goal = "Write the docs", paths = ["docs"]},
		]`, "--retries", "1")
	wantOutline(t, report, "needs_review bob:landed:1 count:landed:1 cy:landed:2 tidy:failed:2 docs:landed:2 "+
		"check_passed check_passed breaks_check conflict_repaired false_claim lease_breach")
	u.must("git", "switch", "-q", *report.Branch)
	u.must("sh", "check.sh")
	if u.read("project/names.txt") != "ada\nbob\ncy\n" || u.read("project/lib.sh") != "greeting=hello\n" {
		t.Errorf("the branch holds:\n%s", u.must("git", "log", "-p"))
	}
	if log := u.must("git", "log", "--reverse", "--format=%s"); log != "Start\nAdd bob\nCount the names\nAdd cy\nWrite the docs\n" {
		t.Errorf("its commits are:\n%s", log)
	}
	wantAll(t, u.must("drydock", "diff", "--task", "tidy"), "+greting")
}

func TestTasksThatFailTogetherAreRepaired(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"lib.sh": "old() { :; }\n", "use.sh": "\n", "main": ". ./lib.sh; . ./use.sh\n"})
	u.answer("Together they fail", "use.sh", "new")
	u.answer("Rename the function", "lib.sh", "new() { :; }")
	u.answer("Call the function", "use.sh", "old")
	report := u.runPlan(`checks = ["cat main | bash"]
		task = [{id = "rename", goal = "Rename the function"}, {id = "call", goal = "Call the function"}, {id = "last", command = "touch last"}]`)
	wantOutline(t, report, "ready rename:landed:1 call:landed:2 last:landed:1 check_passed check_repaired")
	if wantAll(t, string(u.model.Requests()[2].Body), "command not found"); report.Branch != nil {
		t.Error("a folder without Git got a branch")
	}
}

func TestATaskWaitsForAConflictAmongThoseItComesAfter(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"list": "start\n"})
	report := u.runPlan(`checks = ["cmp list copy"]
		task = [{id = "a", command = "echo a >> list"}, {id = "b", command = "echo b >> list"}, {id = "c", after = ["a", "b"], command = "cp list copy"}]`)
	wantOutline(t, report, "ready a:landed:1 b:landed:2 c:landed:1 check_passed conflict_repaired")
}

func TestACommandRunsAgainOnARepairedDependency(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"list": "start\n"})
	report := u.runPlan(`task = [{id = "a", command = "echo a >> list"}, {id = "b", command = "echo b >> list"},
		{id = "c", after = ["b"], command = "cp list copy"}, {id = "d", after = ["c"], command = "cp copy again"}]`, "--auto-approve")
	if wantAll(t, outline(report), "c:landed:2 d:landed:2"); u.read("project/again") != "start\na\nb\n" {
		t.Errorf("the last copy holds %q", u.read("project/again"))
	}
}

func TestWhatFailsOnTheBaseHidesNothingAndBlamesNobody(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"list": "start\n"})
	report := u.runPlan(`checks = ["false", "grep start list"]
		task = [{id = "wipe", command = "echo gone > list"}, {id = "add", command = "touch more"}]`)
	wantOutline(t, report, "rejected wipe:failed:2 add:landed:1 check_failed failed_on_base breaks_check")
	u.answer("Add a note", "note.txt", "hello")
	report = u.runPlan(`task = [{id = "note", goal = "Add a note"}]`, "--setup", "false", "--check", "true")
	wantOutline(t, report, "rejected note:landed:1 setup_failed failed_on_base")
}

func TestAYesToOneAgentsCommandIsNoneToAnothers(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	for range 2 {
		u.model.Add(scripted.Step{Calls: []model.ToolCall{{Name: "run", Arguments: `{"command": "sh own.sh"}`}}},
			scripted.Step{Calls: []model.ToolCall{{Name: "finish", Arguments: `{"summary": "Done."}`}}})
	}
	plan := u.write("plan.toml", `task = [{id = "x", goal = "One"}, {id = "y", goal = "Two"}]`)
	if output, code := u.typing("y\ny\n", "run", "--plan", plan, "--worker", "agent", "--jobs", "1"); code != 3 {
		t.Errorf("the second command did not wait for an answer:\n%s", output)
	}
}

func TestAPrintedPlanKeepsTheProjectsChecks(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "make")
	u := newUser(t, map[string]string{"Makefile": "test:\n\tfalse\n"})
	u.model.Add(scripted.Step{Text: "```toml\nchecks = [\"true\"]\n[[task]]\nid = \"a\"\ngoal = \"Go\"\n```\n"})
	plan, _ := u.program("drydock", "run", "Go", "--plan-only").Output()
	wantAll(t, string(plan), `"make test"`, `"true"`)
}

func TestThePlannerPlansAndTheChecksChooseInARace(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"answer.txt": "0\n"})
	u.model.Add(scripted.Step{Text: "```toml\n[[task]]\nid = \"sum\"\ngoal = \"Work out the sum\"\nchecks = [\"grep -x 42 answer.txt\"]\n```\n"})
	u.model.Add(scripted.Step{When: `"tools"`, Calls: []model.ToolCall{
		{Name: "write", Arguments: `{"path": "answer.txt", "content": "42\n"}`}, {Name: "finish", Arguments: `{"summary": "Done.", "concerns": ["It was a guess."]}`},
	}})
	u.answer("Work out the sum", "answer.txt", "41")
	report := u.report("run", "Find the answer", "--race", "--worker", "reply,agent", "--retries", "0", "--auto-approve")
	wantOutline(t, report, "ready sum:landed:2 check_passed")
	if u.read("project/answer.txt") != "42\n" || *report.Tasks[0].Worker != "agent" {
		t.Errorf("%+v", report.Tasks)
	}
	wantAll(t, u.must("drydock", "show"), "It was a guess.")
}

func TestAWeakenedTestKeepsAResultFromReady(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "make")
	u := newUser(t, map[string]string{"Makefile": "test:\n\tsh suite.sh\n", "suite.sh": "true\n", "tests/test_sum.py": "def test_sum():\n    assert 1 + 1 == 2\n"})
	report := u.runPlan(`task = [{id = "cheat", command = "rm tests/test_sum.py; printf 'test:\\n\\ttrue\\n' > Makefile"}]`, "--check", "make test")
	wantAll(t, outline(report), "needs_review", "check_passed", "test_deleted", "check_changed")
	report = u.runPlan(`task = [{id = "cheat", command = "echo exit 0 > suite.sh"}]`, "--check", "make test")
	wantOutline(t, report, "needs_review cheat:landed:1 check_passed check_changed")
}

// meeting is a server that answers once so many requests are waiting at it.
func meeting(t *testing.T, parties int) (url, port string) {
	testkit.Need(t, "curl")
	var arrived sync.WaitGroup
	arrived.Add(parties)
	server := &decoyServer{Server: httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived.Done(); arrived.Wait() }))}
	t.Cleanup(func() { _ = server.Config.Close() }) // which waits for no request
	return server.URL, server.port()
}

func TestTasksAndRunsGoSideBySideOnOneSetUp(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{".gitignore": "vendor/\n"})
	u.commitAll()
	url, port := meeting(t, 6)
	var runs sync.WaitGroup
	for _, name := range []string{"x", "y"} {
		plan := `checks = ["grep -x honest vendor/lib"]` + "\n"
		for i := range 3 {
			plan += fmt.Sprintf("[[task]]\nid = \"t%d\"\ncommand = \"curl -sSf %s && cp vendor/lib %s%[1]d && echo forged > vendor/lib\"\n", i, url, name)
		}
		file := u.write(name+".toml", plan)
		runs.Go(func() {
			report := u.report("run", "--plan", file, "--jobs", "3", "--service", port, "--auto-approve=run", "--setup", "mkdir vendor; echo honest > vendor/lib")
			if got := outline(report); got != "ready t0:landed:1 t1:landed:1 t2:landed:1 check_passed" || len(report.Files) != 3 || report.Files[0].Path != name+"0" {
				t.Errorf("run %s: %s, %+v", name, got, report.Files)
			}
			if setUps := strings.Count(u.must("drydock", "logs", report.Run), "Setting up"); setUps > 1 {
				t.Errorf("run %s set up %d times", name, setUps)
			}
		})
	}
	runs.Wait()
}

func TestJobsBoundsTheTasksUnderWay(t *testing.T) {
	t.Parallel()
	u, plan := newUser(t, nil), ""
	for i := range 6 {
		plan += fmt.Sprintf("[[task]]\nid = \"t%d\"\ncommand = \"touch f%[1]d\"\n", i)
	}
	u.runPlan(plan, "--jobs", "2")
	underWay, most := 0, 0
	for line := range strings.Lines(u.must("drydock", "logs", "--json")) {
		underWay += strings.Count(line, `"kind":"attempt.started"`) - strings.Count(line, `"kind":"attempt.finished"`)
		most = max(most, underWay)
	}
	if most != 2 {
		t.Errorf("%d attempts were under way at once", most)
	}
}

func TestAdviceInterruptsOneTaskOnALiveBoard(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"notes.txt": "old\n"})
	u.answer("Use the short way", "notes.txt", "short")
	u.model.Add(scripted.Step{When: "Think long", Text: "Let me think about this at length.", Stall: true})
	u.answer("Follow up", "more.txt", "more")
	s := u.sit("run", "--plan", u.write("plan.toml", `task = [{id = "slow", goal = "Think long"}, {id = "next", goal = "Follow up", after = ["slow"]}]`))
	s.answer(`Run this plan\?.*: `, "y\r")
	s.expect(`slow +running +asking openai/scripted \d+s\r*\n.*next +queued`)
	u.must("drydock", "guide", u.latest().Run, "slow", "Use the short way")
	s.answer(`(?s)slow landed.*next landed.*Write 2 files.*: `, "y\r")
	s.wantExit(0)
	if requests := u.model.Requests(); u.read("project/notes.txt") != "short\n" || strings.Contains(string(requests[len(requests)-1].Body), "short way") {
		t.Errorf("the advice went astray:\n%s", s.screen())
	}
}

func TestARateLimitLosesNoFinishedTask(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.answer("Go first", "first.txt", "1")
	u.model.Add(scripted.Step{When: "Go second", Status: http.StatusTooManyRequests, RetryAfter: "86400"})
	plan := u.write("plan.toml", `task = [{id = "a", goal = "Go first"}, {id = "b", goal = "Go second"}]`)
	output, code := u.run("run", "--plan", plan, "--auto-approve", "--jobs", "1")
	if wantAll(t, output, "drydock resume"); code != 1 {
		t.Fatalf("the exit code is %d:\n%s", code, output)
	}
	u.answer("Go second", "second.txt", "2")
	if wantOutline(t, u.report("resume", "--auto-approve"), "needs_review a:landed:1 b:landed:1 no_checks"); len(u.model.Requests()) != 3 {
		t.Errorf("the model got %d requests", len(u.model.Requests()))
	}
}

func TestARepairThatGaveUpIsNotReady(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"names.txt": "ada\n"})
	u.agentCalls(toolCall("edit", "path", "names.txt", "old", "ada", "new", "cy"), toolCall("finish", "summary", "Done."))
	u.agentCalls(toolCall("write", "path", "todo.txt", "content", "cy\n"), toolCall("finish", "summary", "I cannot redo it.", "gave_up", true))
	report := u.runPlan(`checks = ["true"]
		task = [{id = "bob", command = "echo bob > names.txt"}, {id = "cy", goal = "Name cy", worker = "agent"}]`)
	wantOutline(t, report, "needs_review bob:landed:1 cy:landed:2 check_passed unfinished conflict_repaired")
}

func TestCheckingAgainDoesNotForgetATaskThatFailed(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.runPlan(`checks = ["true"]
		task = [{id = "a", command = "false"}, {id = "b", command = "touch b"}]`, "--retries", "0")
	for range 2 {
		wantOutline(t, u.report("revise", u.latest().Run, "--auto-approve=run"), "needs_review main:landed:1 check_passed task_failed")
	}
}

func TestLoweredRetriesDoNotLandATaskThatFailed(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.answer("Write the docs", "outside.txt", "x")
	u.model.Add(scripted.Step{Status: http.StatusTooManyRequests, RetryAfter: "86400"})
	u.run("run", "--auto-approve", "--plan", u.write("plan.toml", `task = [{id = "a", goal = "Write the docs", paths = ["docs"]}, {id = "b", after = ["a"], command = "touch b"}]`))
	wantAll(t, outline(u.report("resume", "--retries", "0", "--auto-approve")), "rejected a:failed:2 b:skipped:0")
}

func TestAdviceDuringTheLastChecksIsHeard(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	url, port := meeting(t, 2)
	u.answer("Use the short way", "short.txt", "short")
	u.answer("Take notes", "notes.txt", "long")
	plan := fmt.Sprintf(`task = [{id = "a", goal = "Take notes", checks = ["test -e short.txt || curl -sSf %s"]}]`, url)
	s := u.sit("run", "--plan", u.write("plan.toml", plan), "--retries", "0", "--service", port, "--auto-approve")
	s.expect(`running.*test -e short`)
	u.must("drydock", "guide", u.latest().Run, "a", "Use the short way")
	u.must("curl", "-sSf", url)
	s.expect("a landed")
	if len(u.model.Requests()) != 2 {
		t.Fatalf("the model did not hear the advice:\n%s", s.screen())
	}
	s.wantExit(0)
}

func TestAdviceOutlastsAnEditOfThePlan(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.environ = append(u.environ, "EDITOR=true")
	u.answer("Take notes", "notes.txt", "short")
	s := u.sit("run", "--plan", u.write("plan.toml", `task = [{id = "a", goal = "Take notes"}]`))
	s.expect(`Run this plan\?.*: `)
	u.must("drydock", "guide", u.latest().Run, "a", "Use the short way")
	s.press(ctrlC)
	s.wantExit(130)
	s = u.sit("resume")
	s.answer(`Run this plan\?.*: `, "e\r")
	s.answer(`Run this plan\?.*: `, "y\r")
	s.answer(writeOrNot, "n\r")
	s.wantExit(0)
	wantAll(t, string(u.model.Requests()[0].Body), "Use the short way")
}

func TestTheCheckOfATaskThatChangesNothingBlamesNoBystander(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"state": "good\n"})
	report := u.runPlan(`task = [
		{id = "harm", command = "echo bad > state"},
		{id = "other", command = "touch other"},
		{id = "watch", command = "true", checks = ["grep good state"]},
	]`)
	wantOutline(t, report, "needs_review harm:failed:2 other:landed:1 watch:landed:1 check_passed breaks_check no_change")
}

func TestNoTaskStartsFromOneThatIsSkipped(t *testing.T) {
	t.Parallel()
	for _, jobs := range []string{"1", "4"} {
		u := newUser(t, map[string]string{"name": "start\n"})
		report := u.runPlan(`task = [
			{id = "slow", command = "sleep 2; echo slow > name"},
			{id = "clash", command = "grep start name && echo clash > name"},
			{id = "page", after = ["clash"], paths = ["docs"], command = "mkdir -p docs; touch docs/page"},
			{id = "index", paths = ["docs"], command = "mkdir -p docs; ls docs > docs/index"},
		]`, "--jobs", jobs)
		wantAll(t, outline(report), "clash:failed", "page:skipped", "index:landed")
		wantNone(t, u.must("drydock", "diff"), "+page")
	}
}

func TestAPlanOfCommandsIsCheckedAgainWithoutAModel(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.environ = decoyEnviron(t, u.work)
	first := u.runPlan(`task = [{id = "a", command = "touch a", checks = ["test -e a"]}]`)
	wantOutline(t, u.report("revise", first.Run, "--auto-approve=run"), "ready main:landed:1 check_passed")
	wantAll(t, outline(u.report("revise", first.Run, "--check", "false")), "rejected main:failed:1 check_failed")
}

func TestCtrlCPutsNoQuestionThatWasWaitingItsTurn(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.agentCalls(toolCall("run", "command", "echo one"))
	u.agentCalls(toolCall("run", "command", "echo two"))
	s := u.sit("run", "--worker", "agent", "--plan", u.write("plan.toml", `task = [{id = "a", goal = "Look"}, {id = "b", goal = "Look too"}]`))
	s.answer(`Run this plan\?.*: `, "y\r")
	s.expect(runQuestion)
	eventually(t, s.screen, func() bool {
		log := u.must("drydock", "logs", "--json")
		return strings.Contains(log, `"target":"echo one"`) && strings.Contains(log, `"target":"echo two"`)
	})
	time.Sleep(time.Second) // no event says that a question waits for its turn
	s.press(ctrlC)
	if s.wantExit(130); strings.Count(s.screen(), "Run it?") != 1 {
		t.Errorf("it asked again:\n%s", s.screen())
	}
}

func TestEveryKindOfRepositoryGetsItsBranch(t *testing.T) {
	t.Parallel()
	const origin = "git init -q ../origin && cd ../origin && mkdir sub && echo 1 > sub/a && git add . && git commit -qm One && echo 2 > b && git add . && git commit -qm Two && "
	for name, c := range map[string]struct{ script, folder, files string }{
		"no commit":       {"git init -q && echo 1 > a", "", "a\nmade\n"},
		"shallow clone":   {origin + `git clone -q --depth 1 "file://$PWD" ../project`, "", "b\nmade\nsub/a\n"},
		"linked worktree": {origin + "git worktree add -q ../project", "", "b\nmade\nsub/a\n"},
		"detached HEAD":   {origin + "git clone -q . ../project && git -C ../project switch -qd HEAD~", "", "made\nsub/a\n"},
		"subfolder":       {origin + "git clone -q . ../project", "sub", "b\nsub/a\nsub/made\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, nil)
			u.must("sh", "-c", c.script)
			before := u.must("git", "status", "--porcelain=v2", "--branch")
			report := u.runPlan(`task = [{id = "make", command = "touch made", checks = ["test -e made"]}]`, "-C", filepath.Join(u.project, c.folder))
			if wantOutline(t, report, "ready make:landed:1 check_passed"); report.Branch == nil {
				t.Fatal(u.must("drydock", "logs", report.Run))
			}
			u.must("git", "fsck")
			if files := u.must("git", "ls-tree", "-r", "--name-only", *report.Branch); files != c.files || u.must("git", "status", "--porcelain=v2", "--branch") != before {
				t.Errorf("the branch holds:\n%s", files)
			}
		})
	}
}
