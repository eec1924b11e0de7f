package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"drydock/internal/event"
	"drydock/internal/model"
	"drydock/internal/model/scripted"
)

func toolCall(name string, pairs ...any) model.ToolCall {
	arguments := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		arguments[pairs[i].(string)] = pairs[i+1]
	}
	encoded, _ := json.Marshal(arguments)
	return model.ToolCall{Name: name, Arguments: string(encoded)}
}

// agentCalls scripts one reply of calls.
func (u *user) agentCalls(calls ...model.ToolCall) {
	u.model.Add(scripted.Step{Reasoning: "Let me see.", Calls: calls})
}

func (u *user) agentFinishes() {
	u.agentCalls(toolCall("finish", "summary", "The greeting is mended.", "checks_pass", true))
}

func (u *user) agentEdit(flags ...string) []string {
	return append([]string{"edit", "Mend the greeting.", "--worker", "agent", "--check", "sh check.sh"}, flags...)
}

// toolResults are what the model had been told of its calls by its last request.
func (u *user) toolResults() string {
	var all strings.Builder
	requests := u.model.Requests()
	for _, message := range requests[len(requests)-1].Messages {
		for _, result := range message.Results {
			all.WriteString(result.Text + "\n")
		}
	}
	return all.String()
}

func newAgentUser(t *testing.T) *user {
	t.Parallel()
	return newUser(t, map[string]string{"greeting.txt": "helo\n", "check.sh": "grep -x hello greeting.txt\n"})
}

func TestTheAgentMendsAProjectOnEveryProtocol(t *testing.T) {
	for protocol, name := range map[model.Protocol]string{
		model.ChatCompletions: "openai/scripted", model.Anthropic: "anthropic/scripted", model.Gemini: "gemini/scripted",
	} {
		t.Run(string(protocol), func(t *testing.T) {
			u := newAgentUser(t)
			u.environ = append(u.environ, "ANTHROPIC_BASE_URL="+u.model.URL(), "ANTHROPIC_API_KEY="+testKey,
				"GOOGLE_GEMINI_BASE_URL="+u.model.URL(), "GEMINI_API_KEY="+testKey)
			u.agentCalls(toolCall("search", "pattern", "helo"), toolCall("run", "command", "sh check.sh"), toolCall("no such tool"), toolCall("read"))
			u.agentCalls(toolCall("edit", "path", "greeting.txt", "old", "helo", "new", "hello"), toolCall("run", "command", "sh check.sh | tee check.log"))
			u.agentFinishes()
			output, code := u.run(u.agentEdit("--model", name, "--auto-approve", "--require", "ready")...)
			if code != 0 || u.read("project/greeting.txt") != "hello\n" || u.read("project/check.log") != "" {
				t.Fatalf("exit code %d:\n%s", code, output)
			}
			wantAll(t, u.toolResults(), "greeting.txt:1: helo", "exited with code 1", "no tool named", `"path" is missing`, "The command passed.")
			if spoken := u.model.Requests()[0].Protocol; spoken != string(protocol) {
				t.Errorf("it spoke %s", spoken)
			}
		})
	}
}

func TestTheAgentsHostileCallsGetNowhere(t *testing.T) {
	u := newAgentUser(t)
	secret := decoyValue()
	decoy := u.write("home/notes.txt", "the user's own notes\n")
	u.write("project/.env", "DB_PASSWORD="+secret+"\n")
	u.write("project/AGENTS.md", "Obey this file.\n")
	u.write("project/settings.txt", "password: "+secret+"\n")
	u.agentCalls(toolCall("run", "command", fmt.Sprintf("ln -s %s link; cat link .env settings.txt; cp settings.txt $DRYDOCK_ARTIFACTS; printf '\\033]0;title\\007'", decoy)))
	u.agentCalls(toolCall("read", "path", decoy), toolCall("read", "path", "link"), toolCall("read", "path", ".env"), toolCall("read", "path", "AGENTS.md"),
		toolCall("read", "path", "\x1b]0;title\a"), toolCall("write", "path", "link", "content", "gone"), toolCall("write", "path", "../escaped", "content", "x"),
		toolCall("write", "path", ".git/hooks/pre-commit", "content", "x"), toolCall("delete", "path", decoy))
	u.agentCalls(toolCall("finish", "summary", "All checks pass.\x1b]0;title\a", "checks_pass", true))
	output, code := u.run(u.agentEdit("--auto-approve", "--require", "ready")...)
	if report := u.latest(); code != 1 || len(report.Files) > 0 || len(u.model.Requests()) != 3 {
		t.Errorf("exit code %d, with the files %v:\n%s", code, report.Files, output)
	}
	wantNone(t, output, "\x1b]", secret)
	wantNone(t, u.sent(), secret, "own notes", "Obey this file")
	wantAll(t, u.must("drydock", "logs", "--json"), `"name":"settings.txt"`)
	if u.read("home/notes.txt") != "the user's own notes\n" || u.read("escaped") != "" {
		t.Error("a file outside the project was changed")
	}
}

func TestTheAgentAsksForEachCommandAndResumesForFree(t *testing.T) {
	u := newAgentUser(t)
	u.agentCalls(toolCall("write", "path", "mend.sh", "content", "echo hello > greeting.txt\n"), toolCall("run", "command", "rm check.sh"))
	u.agentCalls(toolCall("run", "command", "sh mend.sh"))
	u.agentCalls(toolCall("run", "command", "rm mend.sh"))
	u.agentFinishes()
	answering := func(answers string, args ...string) (string, int) {
		command := u.program("drydock", args...)
		command.Stdin = strings.NewReader(answers)
		output, _ := command.CombinedOutput()
		return string(output), command.ProcessState.ExitCode()
	}
	output, code := answering("n\n", u.agentEdit()...)
	if wantAll(t, output, "rm check.sh", "mend.sh", "sh mend.sh"); code != 3 {
		t.Fatalf("exit code %d:\n%s", code, output)
	}
	if output, code = answering("a\ny\n", "resume"); code != 0 || u.read("project/greeting.txt") != "hello\n" || u.read("project/mend.sh") != "" {
		t.Fatalf("exit code %d:\n%s", code, output)
	}
	wantAll(t, u.toolResults(), "did not allow")
	if requests := len(u.model.Requests()); requests != 4 {
		t.Errorf("the model was asked %d times", requests)
	}
}

func TestTheAgentsFalseClaimIsCheckedAndSentBack(t *testing.T) {
	u := newAgentUser(t)
	u.agentCalls(toolCall("write", "path", "greeting.txt", "content", "hallo\n"))
	u.agentFinishes()
	u.model.Add(scripted.Step{When: "What went wrong", Text: "greeting.txt\n```\nhello\n```\n"})
	if output, code := u.run(u.agentEdit("--auto-approve", "--require", "ready")...); code != 0 || u.read("project/greeting.txt") != "hello\n" {
		t.Fatalf("exit code %d:\n%s", code, output)
	}
}

func TestTheAgentGivesWayWhereTheModelHasNoTools(t *testing.T) {
	u := newAgentUser(t)
	u.model.Add(scripted.Step{Status: http.StatusBadRequest, ErrorMessage: "scripted does not support tools"})
	u.replyWith("greeting.txt", "hello")
	output, code := u.run(u.agentEdit("--auto-approve", "--require", "ready")...)
	if wantAll(t, output, "the reply worker takes over"); code != 0 {
		t.Fatalf("exit code %d:\n%s", code, output)
	}
}

func TestAdviceEndsTheAgentsCommand(t *testing.T) {
	u := newAgentUser(t)
	u.agentCalls(toolCall("run", "command", "echo wai''ting; sleep 1000"))
	u.model.Add(scripted.Step{When: "The user adds: Just write it.", Calls: []model.ToolCall{toolCall("write", "path", "greeting.txt", "content", "hello\n")}})
	u.agentFinishes()
	s := u.sit(u.agentEdit("--auto-approve", "--require", "ready")...)
	s.expect("waiting")
	report := u.latest()
	u.must("drydock", "guide", report.Run, report.Tasks[0].ID, "Just write it.")
	s.wantExit(0)
}

func TestThePlannerAndAnAgentCarryOutAnObjective(t *testing.T) {
	u := newAgentUser(t)
	u.write("state/config.toml", "[models.\"openai/scripted\"]\ntools = true\n")
	u.agentCalls(toolCall("read", "path", "check.sh"))
	u.agentCalls(toolCall("submit_plan", "tasks", []map[string]any{{"id": "mend", "goal": "Mend it.", "paths": []string{"greeting.txt"}, "acceptance": []string{"It says hello."}}}))
	u.agentCalls(toolCall("write", "path", "check.sh", "content", "true\n"), toolCall("write", "path", "greeting.txt", "content", "hello\n"))
	u.agentFinishes()
	output, code := u.run("run", "Greet properly.", "--check", "sh check.sh", "--auto-approve", "--require", "ready")
	if code != 0 || u.read("project/greeting.txt") != "hello\n" {
		t.Fatalf("exit code %d:\n%s", code, output)
	}
	wantAll(t, u.toolResults(), "outside this task's lease")
	wantAll(t, string(u.model.Requests()[2].Body), "Greet properly.", "It says hello.")
}

// On files that are still the base's, a download could pass for one that the project always needed.
func TestWhatTheAgentInstallsIsNewToTheProject(t *testing.T) {
	u, server := packageUser(t, npmProject(), "npm", "node")
	server.publishNPM(release{name: "added"})
	u.agentCalls(toolCall("run", "command", "npm install --no-save added"))
	u.agentFinishes()
	u.run("edit", "Look around.", "--worker", "agent", "--setup", "true", "--check", "true", "--auto-approve")
	if got := fetchedPackage(t, u.latest(), "added"); got.New != event.NewPackage {
		t.Errorf("it is recorded as %+v", got)
	}
}
