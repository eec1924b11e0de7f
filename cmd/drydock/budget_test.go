package main

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"drydock/internal/model/scripted"
)

func TestAModelThatNeverStopsEndsAtEachCap(t *testing.T) {
	t.Parallel()
	for flag, low := range map[string]string{"--max-steps": "3", "--max-tokens": "12000", "--max-cost": "0.012"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, map[string]string{"notes.txt": "old\n"})
			u.write("state/config.toml", "[models.\"openai/scripted\"]\ninput_price = 1.0\noutput_price = 1.0\n")
			for i := range 8 {
				u.model.Add(scripted.Step{Text: fmt.Sprintf("notes.txt\n```\ntry %d\n```\n", i), Usage: &scripted.Usage{Input: 3000, Output: 900}})
			}
			output, code := u.run("edit", "Mend it", "--check", "grep 'try 7' notes.txt", "--retries", "100", flag, low)
			wantAll(t, output, "out of budget", "higher "+flag, "drydock resume")
			if report := u.latest(); code != 1 || len(u.model.Requests()) != 3 || report.State != "interrupted" {
				t.Fatalf("exit code %d, %s after %d requests:\n%s", code, report.State, len(u.model.Requests()), output)
			}
			if _, code := u.run("resume"); code != 1 || len(u.model.Requests()) != 3 {
				t.Error("resume reset the budget")
			}
			u.must("drydock", "resume", flag, "100000", "--auto-approve")
			if u.read("project/notes.txt") != "try 7\n" || len(u.model.Requests()) != 8 {
				t.Errorf("the run did not go on where it stopped: %d requests", len(u.model.Requests()))
			}
		})
	}
}

func TestAReplyThatNeverEndsIsCutOff(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"notes.txt": "old\n"})
	u.model.Add(scripted.Step{Text: "notes.txt\n```\nnew\n```\n", Stall: true, KeepAlive: true})
	output, code := u.run("edit", "Mend it", "--max-time", "2s")
	if wantAll(t, output, "out of budget", "--max-time"); code != 1 {
		t.Errorf("the exit code is %d", code)
	}

	// This server ignores the output limit of the request.
	u.model.Add(scripted.Step{Text: "notes.txt\n```\n" + strings.Repeat("more\n", 100_000) + "```\n"})
	output, code = u.run("edit", "Mend it", "--max-tokens", "3000", "--auto-approve")
	if code != 1 || u.read("project/notes.txt") != "old\n" || len(output) > 400_000 {
		t.Errorf("exit code %d, after %d bytes that end in: %s", code, len(output), output[max(0, len(output)-300):])
	}
}

func TestStopWorksFromAnotherTerminal(t *testing.T) {
	t.Parallel()
	u, marker := newUser(t, map[string]string{"notes.txt": "old\n"}), rand.Text()
	command := u.sit("exec", "--", "sh", "-c", `sh -c 'for i in $(seq 300); do sleep 1; done' "$0"`, marker)
	eventually(t, command.screen, func() bool { return running(marker) > 0 })
	wantAll(t, u.must("drydock", "stop"), "Stopped run")
	if running(marker) != 0 {
		t.Error("a process is left after stop returned")
	}
	command.wantExit(125)

	u.model.Add(scripted.Step{Text: "Thinking hard about it.", Stall: true})
	calling := u.sit("edit", "Mend it")
	eventually(t, calling.screen, func() bool { return len(u.model.Requests()) == 1 })
	u.replyWith("notes.txt", "new")
	asking := u.sit("edit", "Mend it", "--check", "true")
	asking.expect(`\[y\]es`)
	if output := u.must("drydock", "-C", u.work, "stop", "--all"); strings.Count(output, "Stopped run") != 2 {
		t.Errorf("two runs were under way:\n%s", output)
	}
	calling.wantExit(1)
	asking.wantExit(1)
	wantAll(t, u.must("drydock", "stop", "--all"), "No run is running")
	u.must("drydock", "apply")
	if u.read("project/notes.txt") != "new\n" {
		t.Error("the stopped run lost its result")
	}
}

func TestStopAndCtrlCEndTheQuestionOfARunningProgram(t *testing.T) {
	u, server := packageUser(t, nil, "curl")
	// The output is held up by the question, and the command's end by its output.
	script := `curl -s --noproxy '' "$0" & while :; do echo waiting; sleep 0.01; done`
	for code, end := range map[int]func(*sitting){
		125: func(*sitting) { u.must("drydock", "stop") },
		130: func(s *sitting) { s.press(ctrlC) },
	} {
		s := u.sit("exec", "--", "sh", "-c", script, server.URL+"/npm/any")
		s.expect(`Allow the downloads\?`)
		time.Sleep(200 * time.Millisecond)
		end(s)
		s.wantExit(code)
		if denials := u.latest().Denials; len(denials) > 0 {
			t.Errorf("nobody said no, but the denials are %+v", denials)
		}
	}
}
