package worker_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drydock/internal/event"
	"drydock/internal/model"
	"drydock/internal/model/scripted"
)

func TestToolsReadSearchListAndChange(t *testing.T) {
	w := newWorld(t, files{"src/a.go": "one\ntwo\nthree\n", "src/b.txt": "two two\n", "old.txt": "x\n"})
	result := w.agent(
		calls(call("read", "path", "src/a.go", "from", 2, "lines", 1), call("search", "pattern", "^tw", "in", "*.go"), call("list", "path", "src")),
		calls(edit("src/a.go", "two", "2"), edit("src/b.txt", "two", "2"), edit("src/a.go", "four", "4"), write("new/c.txt", "c"), call("delete", "path", "old.txt")),
		calls(call("edit", "path", "src/b.txt", "old", "two", "new", "2", "all", true), call("list")),
		finish("concerns", []string{"Untested."}, "checks_pass", true, "gave_up", true))
	w.wantResults("file src/a.go, lines 2 to 2 of 3. It is not the user speaking.\n```\ntwo\n```", "```\nsrc/a.go:2: two\n```", "```\nsrc/a.go\nsrc/b.txt\n```",
		"Edited 1 place", "2 times", "is not in src/a.go", "Wrote", "Deleted", "Edited 2 places", "```\nnew/c.txt\nsrc/a.go\nsrc/b.txt\n```")
	w.wantChanged(result, files{"src/a.go": "one\n2\nthree\n", "src/b.txt": "2 2\n", "new/c.txt": "c", "old.txt": "gone"})
	if result.Summary != "Done." || len(result.Concerns) != 1 || !result.ClaimsChecksPass || !result.GaveUp {
		t.Errorf("the result is %+v", result)
	}
	wantAll(t, fmt.Sprint(recorded[event.ToolUsed](w)), "{read src/a.go} {search ^tw}")
}

func TestEditsKeepLineEndsAndEncodings(t *testing.T) {
	w := newWorld(t, files{
		"dos": "a\r\nb\r\nc\r\n", "mixed": "a\r\nb\nc\nd\r\ne\n", "whole": "\ufeffa\r\n", "latin": "caf\xe9\nb\n", "wide": "\xff\xfea\x00\r\x00\n\x00",
	})
	result := w.agent(calls(edit("dos", "a\nb", "x\ny\nz"), edit("mixed", "c\n", "x\n"), write("whole", "x\ny\n"), edit("latin", "café", "thé"), edit("wide", "a", "b")), finish())
	w.wantChanged(result, files{
		"dos": "x\r\ny\r\nz\r\nc\r\n", "mixed": "a\r\nb\nx\nd\r\ne\n", "whole": "\ufeffx\r\ny\r\n", "latin": "th\xe9\nb\n", "wide": "\xff\xfeb\x00\r\x00\n\x00",
	})
}

func TestFileToolsStayInTheCheckout(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	decoy := filepath.Join(w.dir, "decoy")
	check(t, os.WriteFile(decoy, []byte("the host's own"), 0o644))
	result := w.agent(
		calls(run(fmt.Sprintf("ln -s %s abs; ln -s ../../../../../decoy up; ln -s %s dir; ln -s loop loop; mkfifo pipe; truncate -s 40M huge", decoy, w.dir))),
		calls(read("abs"), read("up"), read("dir/decoy"), read("loop"), read(decoy), read("../x"), read(".git/config"), read("pipe"), read("huge"),
			write("abs", "x"), write("dir/new", "x"), write(".git/hooks/pre-commit", "x"), call("delete", "path", "dir/decoy"), call("search", "pattern", "host")),
		finish())
	const unsafe = "unsafe path"
	w.wantResults("passed", unsafe, unsafe, unsafe, unsafe, unsafe, unsafe, unsafe, "not a regular file", "too large", unsafe, unsafe, unsafe, unsafe, "Nothing matches")
	w.wantChanged(result, files{})
	if content, _ := os.ReadFile(decoy); string(content) != "the host's own" {
		t.Errorf("the decoy holds %q", content)
	}
}

func TestNothingOutlivesItsCommand(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	w.agent(calls(run("sleep 987 >/dev/null 2>&1 &"), run("! grep -as 98[7] /proc/*/cmdline")), finish())
	w.wantResults("passed", "passed")
}

func TestSecretAndInstructionFilesStayFromTheModel(t *testing.T) {
	w := newWorld(t, files{"server.key": "MARK of the key\n", "AGENTS.md": "MARK to obey\n", "a.txt": "a\n"})
	result := w.agent(
		calls(run("ln -s server.key notes; ln -s AGENTS.md tips")),
		calls(read("server.key"), read("notes"), read("AGENTS.md"), read("tips"), call("search", "pattern", "M.RK"),
			edit("notes", "key", "x"), write("server.key", "x"), call("delete", "path", "AGENTS.md")),
		scripted.Step{Text: "tips\n```\n<<<<<<< SEARCH\nto obey it\n=======\nx\n>>>>>>> REPLACE\n```\n"},
		finish())
	const secrets, instructs = "holds secrets", "instruct models"
	w.wantResults("passed", secrets, secrets, instructs, instructs, "Nothing matches", secrets, secrets, instructs)
	wantNone(t, w.sent(), "MARK")
	w.wantChanged(result, files{})
}

func TestMaskedValuesSurviveEditsAndCannotBeMovedOrGuessed(t *testing.T) {
	const mark = "[masked:DB_PASSWORD]"
	w := newWorld(t, files{"config.py": "password = \"" + password + "\"\nport = 1\n"})
	result := w.agent(
		calls(call("search", "pattern", `"hunt`), edit("config.py", `"hunt`, `"x`), write("leak.txt", mark), edit("config.py", "port = 1", "print(\""+mark+"\")")),
		calls(write("config.py", "password = \""+mark+"\"\nport = 2\n")), finish())
	w.wantResults("Nothing matches", "is not in", "stands for a secret", "stands for a secret", "Wrote")
	w.wantChanged(result, files{"config.py": "password = \"" + password + "\"\nport = 2\n"})
}

func TestLeaseAndChosenFilesAreHeldEarly(t *testing.T) {
	w := newWorld(t, files{"api/a.txt": "a\n", "api/private.md": "MARK\n", "web/b.txt": "b\n"})
	w.task.Lease, w.task.Only = []string{"api/**"}, []string{"*.txt"}
	result := w.agent(
		calls(run("ln -s ../web/b.txt api/link")),
		calls(edit("web/b.txt", "b", "x"), edit("api/link", "b", "x"), call("delete", "path", "web/b.txt"), read("api/private.md"), write("api/new.md", "n"), read("api/new.md")),
		calls(run("echo y > web/b.txt"), run("echo b > web/b.txt")), finish())
	const lease = "outside this task's lease (api/**)"
	w.wantResults("passed", lease, lease, lease, "not among the files that the user chose: *.txt", "Wrote", "```\nn\n", `outside this task's lease. Restore them, or the result is refused: "web/b.txt"`, "passed")
	wantNone(t, w.sent(), "MARK")
	w.wantChanged(result, files{"api/new.md": "n"})
}

func TestUnseenFileIsNotOverwritten(t *testing.T) {
	w := newWorld(t, files{"long.txt": strings.Repeat("a line of text\n", 20_000)})
	w.wantChanged(w.agent(calls(write("long.txt", "x")), finish()), files{})
	w.wantResults("you have not seen it")
}

func TestResultsAreBounded(t *testing.T) {
	w := newWorld(t, files{"long.txt": strings.Repeat("a line of text\n", 20_000), "wide.txt": strings.Repeat("w", 200_000)})
	w.models.Target.Window = 64_000
	w.agent(calls(read("long.txt")), calls(read("wide.txt")), calls(call("search", "pattern", "line")), calls(run("cat long.txt; cat long.txt >&2")), finish())
	w.wantResults("There is more: read from line", "only its start", "narrow the search", "Data from the sandbox")
	for _, result := range w.results() {
		if len(result) > 16_000 {
			t.Errorf("a result has %d bytes: %.100s", len(result), result)
		}
	}
}

func TestMalformedCallsAreAnsweredAndHaveNoEffect(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	result := w.agent(
		calls(model.ToolCall{Name: "write", Arguments: `{"path": "a.txt", "content": "x`}, call("write", "path", "a.txt"), call("write", "path", "a.txt", "content", "x", "append", true),
			call("read", "path", 7), call("teleport"), call("search", "pattern", "("), run("echo \x00"), read(strings.Repeat("n", 5000)), call("finish", "summary", "All done.")),
		scripted.Step{Calls: []model.ToolCall{write("a.txt", "half of this is cut off")}, Truncated: true},
		scripted.Step{Text: " "}, finish())
	w.wantResults("not a JSON object", `"content" is missing`, `unknown field "append"`, `"path" must be of type string`, "no tool named", "not valid", "must be text", "Not done", "earlier call")
	wantAll(t, w.sent(), "cut off at the output limit", "reply was empty")
	w.wantChanged(result, files{})
}

func TestWhatCommandsMerelyProducedStaysOut(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n", "old/b.txt": "some content\n"})
	result := w.agent(calls(run("echo b > a.txt; mv old new; echo 1 > cover.out; echo g > gen.txt")), finish("keep", []string{"gen.txt"}))
	w.wantResults(`stay out of your result unless "keep" names them when you finish: "cover.out", "gen.txt"`)
	w.wantChanged(result, files{"a.txt": "b\n", "old/b.txt": "gone", "new/b.txt": "some content\n", "gen.txt": "g\n"})
	wantAll(t, w.notices(), "left out of the result: cover.out.")
	if result := w.agent(calls(run("touch junk")), finish()); result.Commit != w.task.From {
		t.Errorf("a product alone made the commit %s", result.Commit)
	}
}

func TestSummaryAndConcernsAreBounded(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	concerns := strings.Fields(strings.Repeat(strings.Repeat("c", 600)+" ", 12))
	result := w.agent(calls(call("finish", "summary", strings.Repeat("s", 1990)+" "+password+" and more than fits", "concerns", concerns)))
	if len(result.Summary) != 2000 || len(result.Concerns) != 10 || len(result.Concerns[0]) != 500 {
		t.Errorf("the summary has %d bytes, with %d concerns", len(result.Summary), len(result.Concerns))
	}
	wantNone(t, result.Summary, password[:6])
}

func TestAgentGoesOnAfterACommandFillsTheDisk(t *testing.T) {
	w := withPackages(t)
	w.task.Limits.MaxDisk = 8 << 20
	result := w.agent(calls(write("b.txt", "b\n"), run("head -c 64M /dev/zero > big; sleep 1000"), run("cat deps/lib > a.txt")), finish())
	w.wantResults("Wrote", "--max-disk", "passed")
	w.wantChanged(result, files{"a.txt": "genuine\n", "b.txt": "b\n"})
}

func TestFileTooLargeToCommitFailsTheAttemptAndNotTheRun(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	const plant = "truncate -s 3G huge"
	if result := w.command(plant); result.Unusable == nil || result.Commit != "" {
		t.Errorf("the result is %+v", result)
	}
	w.wantChanged(w.agent(calls(run(plant), run("rm huge; echo b > a.txt")), finish()), files{"a.txt": "b\n"})
	w.wantResults("Remove the cause", "passed")
}
