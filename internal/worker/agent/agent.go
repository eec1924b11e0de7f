// Package agent is the "agent" worker and the planner: one loop in which a model
// calls tools, and the tools. Each tool's text for the model is in a file of its name.
package agent

import (
	"context"
	"strings"

	"drydock/internal/attempt"
	"drydock/internal/event"
	"drydock/internal/reply"
	"drydock/internal/text"
	"drydock/internal/worker/replier"
)

// mostSteps is how many replies one attempt may take.
const mostSteps = 100

// Worker implements attempt.Worker.
type Worker struct{ Models attempt.Models }

// job is a loop that may change files and run commands.
type job struct {
	*loop
	// told are the files that the model has heard of as made by commands, or as outside its lease.
	told map[string]bool
	// keep are the globs of the files made by commands that belong in the result.
	keep []string
	// ran says that a command has run, and denials lists what stopped any.
	ran     bool
	denials []string
}

// Work implements attempt.Worker.
func (w Worker) Work(ctx context.Context, task attempt.Task, bench attempt.Bench) (event.AttemptFinished, error) {
	if beganWithoutTools(task) {
		return replier.Worker(w).Work(ctx, task, bench)
	}
	l, err := newLoop(w.Models, task, bench)
	if err != nil {
		return event.AttemptFinished{}, err
	}
	j := &job{loop: l, told: map[string]bool{}}
	l.onText, l.tools = j.takeText, append(l.readingTools(),
		newTool("edit", j.edit), newTool("write", j.write), newTool("delete", j.delete), newTool("run", j.runCommand), newTool("finish", j.finish))
	if err := l.open(ctx, textOf("agent"), ""); err != nil {
		return event.AttemptFinished{}, err
	}
	stopped, err := l.run(ctx, mostSteps)
	if l.refusedTools(err) {
		if err := attempt.Notify(ctx, bench.Manager, "%v cannot call tools, so the reply worker takes over.", w.Models.Target); err != nil {
			return event.AttemptFinished{}, err
		}
		return replier.Worker(w).Work(ctx, task, bench)
	}
	if err != nil {
		return event.AttemptFinished{}, err
	}
	return j.conclude(ctx, stopped)
}

func (l *loop) readingTools() []tool {
	return []tool{newTool("read", l.read), newTool("search", l.search), newTool("list", l.list)}
}

// takeText handles a reply without calls: files or diffs in it are applied, and prose ends the attempt.
func (j *job) takeText(ctx context.Context, answer string) (string, error) {
	if wanted := reply.Requested(answer); len(wanted) > 0 {
		return j.show(ctx, wanted)
	}
	if strings.TrimSpace(answer) == "" {
		return "Your reply was empty. Call a tool, or finish.", nil
	}
	worked := j.ran || len(j.desk.Written) > 0
	applied, err := j.desk.Apply(ctx, answer)
	switch {
	case err != nil:
		return "", err
	case applied.Unusable != nil && (!worked || !applied.NamesNoFile): // a closing word may quote code
		return paragraphs(applied.Unusable.Feedback, "You can also use your tools."), nil
	case worked && len(applied.Changed) > 0: // it may have been meant as such a quotation
		return "The files in your reply were written: " + text.List(applied.Changed, 20) + ". If you did not mean that, mend them. Then call finish.", nil
	}
	j.result = &event.AttemptFinished{Summary: reply.Prose(answer)}
	return "", nil
}

// conclude makes the result. Work that was stopped half-way is kept for the checks to judge.
func (j *job) conclude(ctx context.Context, stopped string) (event.AttemptFinished, error) {
	changed, err := j.dropProducts(ctx)
	if attempt.IsWorkersFault(err) {
		return unusable("the agent's result could not be taken: " + err.Error()), nil
	}
	if err != nil {
		return event.AttemptFinished{}, err
	}
	if j.result == nil && !changed {
		return unusable("the agent was stopped: " + stopped), nil
	}
	if j.result == nil {
		j.result = &event.AttemptFinished{GaveUp: true, Concerns: []string{"The agent was stopped: " + stopped + "."}}
	}
	if len(j.denials) > 0 { // whether or not the model owns up to it
		j.result.Concerns = append([]string{"A command of the agent's was blocked: " + text.List(j.denials, 3) + "."}, j.result.Concerns...)
	}
	return *j.result, nil
}

func unusable(problem string) event.AttemptFinished {
	return event.AttemptFinished{Unusable: &event.Unusable{Problem: problem, Feedback: "Start again, and take another way."}}
}
