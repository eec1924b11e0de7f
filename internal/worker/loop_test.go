package worker_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"drydock/internal/attempt"
	"drydock/internal/event"
	"drydock/internal/model"
	"drydock/internal/model/scripted"
	"drydock/internal/plan"
	"drydock/internal/worker/agent"
	"drydock/internal/worker/replier"
)

var (
	errParked = errors.New("parked")
	noTools   = scripted.Step{Status: http.StatusBadRequest, ErrorMessage: "scripted does not support tools"}
)

func wholeFile(name, content string) scripted.Step {
	return scripted.Step{Text: "Changed.\n\n" + name + "\n```\n" + content + "\n```\n"}
}

// park has the agent take the steps until it asks to run "wait", and readies the task for a resume.
func (w *world) park(steps ...scripted.Step) {
	w.t.Helper()
	w.model.Add(steps...)
	w.answer = func(q event.Question) (event.Choice, error) {
		if q.Commands[0] == "wait" {
			return event.No, errParked
		}
		return event.Yes, nil
	}
	if _, err := w.site.Work(w.ctx, w, agent.Worker{Models: w.models}, w.task); !errors.Is(err, errParked) {
		w.t.Fatalf("the attempt ended with %v", err)
	}
	w.answer, w.task.Paid = nil, recorded[event.ModelReplied](w)
}

func TestTheWholeTaskReachesEachModelWorker(t *testing.T) {
	for _, name := range []string{"agent", "reply"} {
		w := newWorld(t, files{"a.txt": "a\n"})
		w.task.Objective, w.task.Acceptance, w.task.Lease, w.task.Feedback = "the-objective", []string{"the-criterion"}, []string{"the-lease/**"}, "the-feedback"
		w.task.Failure, w.task.Unusable = &event.CommandFinished{Command: "the-check", Stderr: "the-output"}, &event.Unusable{Feedback: "the-mistake"}
		w.model.Add(scripted.Step{Text: "Nothing needs changing."})
		result := w.work(map[string]attempt.Worker{"agent": agent.Worker{Models: w.models}, "reply": replier.Worker{Models: w.models}}[name])
		wantAll(t, w.sent(), "the-objective", "the-criterion", "the-lease/**", "the-feedback", "the-check", "the-output", "the-mistake")
		wantAll(t, result.Summary, "Nothing needs changing.")
	}
}

func TestEachCommandIsAskedForAndANoIsTold(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	w.answer = func(q event.Question) (event.Choice, error) {
		return map[bool]event.Choice{true: event.No, false: event.Yes}[q.Commands[0] == "rm a.txt"], nil
	}
	result := w.agent(calls(write("b.sh", "b\n"), run("cp b.sh c.sh"), run("rm a.txt")), finish())
	w.wantResults("Wrote", "passed", "did not allow")
	w.wantChanged(result, files{"b.sh": "b\n"})
	if asked := recorded[event.Question](w); len(asked) != 2 || fmt.Sprint(asked[0].Files, asked[1].Gates, asked[1].Files) != "[b.sh] [run] [b.sh c.sh]" {
		t.Errorf("the questions are %+v", asked)
	}
}

func TestDenialIsToldAndKeptAsAConcern(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	result := w.agent(calls(run(w.deniedCommand())), finish())
	w.wantResults("do not fake it")
	wantAll(t, fmt.Sprint(result.Concerns), "closed to the sandbox")
}

func TestParkedAttemptReplaysForFree(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	w.park(calls(write("b.txt", "b\n")), calls(run("cat b.txt >> a.txt")), calls(run("wait")))
	w.wantChanged(w.agent(finish()), files{"a.txt": "a\nb\n", "b.txt": "b\n"})
	if requests := len(w.model.Requests()); requests != 4 {
		t.Errorf("the model was asked %d times", requests)
	}
}

func TestMaskedCallIsAskedForAgainAndReplacesTheOldOnes(t *testing.T) {
	madeUp := "ghp_" + strings.Repeat("a1B2c3", 6)
	w := newWorld(t, files{"a.txt": "a\n"})
	w.park(calls(write("first", "1")), calls(write("token", "x\n"+madeUp)), calls(write("stale", "s"), run("wait")))
	wantNone(t, fmt.Sprint(w.task.Paid), madeUp)
	w.park(calls(write("second", "2")), calls(run("wait")))
	w.wantChanged(w.agent(finish()), files{"first": "1", "second": "2"})
}

func TestAdviceInterruptsAModelCall(t *testing.T) {
	for _, name := range []string{"agent", "reply"} {
		w := newWorld(t, files{"a.txt": "a\n"})
		w.adviseAt("use b", func(p event.Payload) bool { return p.Kind() == event.ModelText{}.Kind() })
		w.model.Add(scripted.Step{Text: "I shall think about this for ever.", Stall: true}, wholeFile("a.txt", "b"))
		result := w.work(map[string]attempt.Worker{"agent": agent.Worker{Models: w.models}, "reply": replier.Worker{Models: w.models}}[name])
		w.wantChanged(result, files{"a.txt": "b\n"})
		wantAll(t, string(w.lastRequest().Body), "The user adds: use b")
		if metered := len(recorded[event.ModelMetered](w)); metered != 2 {
			t.Errorf("%s: %d calls were metered", name, metered)
		}
	}
}

func TestAdviceInterruptsACommandWhichAReplaySkips(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	w.adviseAt("stop waiting", func(p event.Payload) bool { return p.Kind() == event.Output{}.Kind() })
	w.park(calls(write("before", "1"), run("echo waiting; sleep 1000"), write("after", "2")), calls(run("wait")))
	w.wantResults("Wrote", "not carried out", "not carried out")

	w.advise("stop waiting") // as a manager may, after a resume
	w.wantChanged(w.agent(finish()), files{"before": "1"})
	if heard := strings.Count(string(w.lastRequest().Body), "The user adds: stop waiting"); heard != 1 {
		t.Errorf("the model heard the advice %d times", heard)
	}
}

func TestCirclesAreWarnedOfAndThenEnded(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	for range 20 {
		w.model.Add(calls(run("date +%N; false")))
	}
	result := w.agent()
	if requests := w.model.Requests(); len(requests) != 5 || result.Unusable == nil {
		t.Fatalf("%d requests gave %+v", len(requests), result)
	}
	wantNone(t, string(w.model.Requests()[2].Body), "repeated the same steps")
	wantAll(t, string(w.model.Requests()[3].Body), "repeated the same steps")
	wantAll(t, result.Unusable.Problem, "circles")
}

func TestStepCapEndsTheAttemptAndKeepsItsWork(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	for i := range 110 {
		w.model.Add(calls(write("count", fmt.Sprint(i+1))))
	}
	result := w.agent(finish())
	w.wantChanged(result, files{"count": "100"})
	if !result.GaveUp {
		t.Errorf("the result is %+v", result)
	}
}

func TestLongConversationIsCompactedAndOtherwiseOnlyGrows(t *testing.T) {
	w := newWorld(t, files{"long.txt": strings.Repeat("a line of text\n", 20_000)})
	w.models.Target.Window = 20_000
	w.adviseAt("mind the gap", func(p event.Payload) bool { return p.Kind() == event.ModelReplied{}.Kind() })
	for i := range 30 {
		w.model.Add(calls(call("read", "path", "long.txt", "from", 1+i*300)))
	}
	w.wantChanged(w.agent(finish()), files{})
	requests, breaks := w.model.Requests(), 0
	for i, request := range requests[1:] {
		before := requests[i]
		if len(request.Messages) < len(before.Messages) || !reflect.DeepEqual(request.Messages[:len(before.Messages)], before.Messages) || request.System != before.System {
			breaks++
		}
	}
	if compactions := len(recorded[event.Notice](w)); compactions == 0 || compactions > 6 || breaks != compactions {
		t.Errorf("the prefix changed %d times, with %d compactions", breaks, compactions)
	}
	wantAll(t, w.lastRequest().Messages[0].Text, "Do the work.", `you called read {"from":301`, "The user adds: mind the gap")
}

func TestPlainTextIsAppliedUnderTheSameRules(t *testing.T) {
	w := newWorld(t, files{"api/a.txt": "a\n", "web/b.txt": "b\n"})
	w.task.Lease = []string{"api/**"}
	w.wantChanged(w.agent(wholeFile("web/b.txt", "x"), wholeFile("api/a.txt", "y")), files{"api/a.txt": "y\n"})
	wantAll(t, w.sent(), "outside this task's lease")

	result := w.agent(calls(write("api/a.txt", "z")), scripted.Step{Text: "It now prints:\n```\nok\n```\n"})
	w.wantChanged(result, files{"api/a.txt": "z"})
}

func TestModelWithoutToolsFallsBackToTheReplyWorker(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	w.wantChanged(w.agent(noTools, wholeFile("a.txt", "b")), files{"a.txt": "b\n"})
	wantAll(t, w.notices(), "cannot call tools")
	if tools := w.lastRequest().Tools; len(tools) > 0 {
		t.Errorf("it was offered %v", tools)
	}
}

func TestPlannerOnlyReadsAndIsToldWhatIsWrong(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	submit := func(tasks ...plan.Task) model.ToolCall { return call("submit_plan", "tasks", tasks) }
	good := plan.Task{ID: "api", Goal: "Add it.", Paths: []string{"api/**"}, Acceptance: []string{"It works."}}
	w.model.Add(calls(read("a.txt"), write("b", "b"), run("true")),
		calls(submit(plan.Task{ID: "a", Goal: "x", After: []string{"nowhere"}})), calls(submit(plan.Task{ID: "a", Goal: "x", Worker: "ghost"})), calls(submit(good)))
	result := w.work(agent.Planner{Models: w.models, Workers: []string{"agent"}})
	w.wantResults("```\na\n", "no tool named", "no tool named", `unknown id "nowhere"`, "ghost")
	w.wantChanged(result, files{})
	if want := (plan.Plan{Tasks: []plan.Task{good}}).TOML(); result.Plan != want {
		t.Errorf("the plan is %q", result.Plan)
	}
}

func TestPlannerTakesAFencedPlanFromAnyModel(t *testing.T) {
	fenced := func(body string) scripted.Step {
		return scripted.Step{Text: "Here.\n```toml\n[[task]]\n" + body + "\n```\nDone."}
	}
	for _, kind := range []string{"calls tools", "known not to", "turns out not to"} {
		w := newWorld(t, files{"src/a.txt": "a\n"})
		if w.models.Target.CallsTools = kind != "known not to"; kind == "turns out not to" {
			w.model.Add(noTools)
		}
		w.model.Add(fenced(`id = "a"`+"\ngaol = 1"), fenced("id = \"a\"\ngoal = \"\"\"Print:\n```\nhi\n```\n\"\"\""))
		result := w.work(agent.Planner{Models: w.models})
		if got := must(plan.Parse("plan", []byte(result.Plan), nil)); !strings.Contains(got.Tasks[0].Goal, "```\nhi") {
			t.Errorf("%s: the plan is %+v", kind, got)
		}
		wantAll(t, string(w.lastRequest().Body), "src/a.txt", "was not taken")
		if offered := len(w.lastRequest().Tools) > 0; offered != (kind == "calls tools") {
			t.Errorf("%s: it was offered %v", kind, w.lastRequest().Tools)
		}
	}
}

func TestPlannerThatNeverPlansIsEnded(t *testing.T) {
	w := newWorld(t, files{"a.txt": "a\n"})
	for i := range 5 {
		w.model.Add(scripted.Step{Text: fmt.Sprint("Thought ", i)})
	}
	if result := w.work(agent.Planner{Models: w.models}); result.Unusable == nil || result.Plan != "" {
		t.Errorf("the result is %+v", result)
	}
}

func TestServerThatFindsTheConversationTooLongGetsAShorterOne(t *testing.T) {
	w := newWorld(t, files{"long.txt": strings.Repeat("a line of text\n", 20_000)})
	tooLong := scripted.Step{Status: http.StatusBadRequest, ErrorMessage: "context_length_exceeded"}
	w.agent(calls(read("long.txt")), calls(call("read", "path", "long.txt", "from", 3000)), tooLong, finish())
	if requests := w.model.Requests(); len(requests[3].Body) >= len(requests[2].Body)*3/4 {
		t.Errorf("%d bytes followed %d", len(requests[3].Body), len(requests[2].Body))
	}
}

func TestOneReplyCannotAskForTooMuch(t *testing.T) {
	w := newWorld(t, files{"long.txt": strings.Repeat("a line of text\n", 20_000)})
	for _, one := range []model.ToolCall{call("list"), read("long.txt")} {
		w.agent(calls(slices.Repeat([]model.ToolCall{one}, map[string]int{"list": 33, "read": 12}[one.Name])...), finish())
		results := w.results()
		wantAll(t, results[0], "long.txt")
		wantAll(t, results[len(results)-1], "too much at once")
	}
}

func TestOutputOfWorkersExpires(t *testing.T) {
	for _, payload := range []event.Payload{
		event.Artifact{Name: "log", Data: []byte("BULK")},
		event.ModelReplied{Calls: []event.ToolCall{{Arguments: "BULK"}}, Opaque: "BULK"},
		event.AttemptFinished{Blocked: &event.CommandFinished{Stderr: "BULK"}},
	} {
		rest, _ := event.WithoutOutput(payload, "expired")
		wantNone(t, string(must(json.Marshal(rest))), "BULK", base64.StdEncoding.EncodeToString([]byte("BULK")))
	}
}
