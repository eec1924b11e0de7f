package display

import (
	"context"
	"slices"
	"strings"

	"drydock/internal/event"
	"drydock/internal/fault"
	"drydock/internal/plan"
	"drydock/internal/run"
	"drydock/internal/terminal"
	"drydock/internal/text"
)

func (a *Asker) presentPlan(q event.Question, state *run.State) (string, []option) {
	a.Screen.Line("This plan would run in the sandbox:")
	a.Screen.Quote(text.Visible(q.Plan.TOML()))
	if len(q.Commands) > 0 {
		a.Screen.Line("The result is set up and checked by:")
	}
	for _, command := range q.Commands {
		a.Screen.Line("  $ %s", a.Screen.Paint(terminal.Cyan, text.Line(command)))
	}
	options := []option{{choice: event.Yes}, {choice: event.Edit}}
	if run.OnlyOutside(state.Spec, q.Plan) {
		a.Screen.Line("The checks can execute what the workers write.")
	} else if slices.ContainsFunc(q.Plan.Tasks, func(t plan.Task) bool { return t.Command == "" }) {
		a.Screen.Line("The checks can execute what the workers write. An agent asks before each command of its own.")
		options = slices.Insert(options, 1, option{event.All, "and the agents' commands"})
	}
	a.presentOutside(q)
	return "Run this plan?", options
}

// editPlan returns a valid plan, or nothing. A draft with a mistake is kept for the next edit.
func (a *Asker) editPlan(ctx context.Context, keyboard *terminal.Keyboard, draft *string) string {
	edited, err := a.Console.Edit(ctx, keyboard, a.Screen, "plan.toml", *draft)
	if err == nil {
		*draft = string(edited)
		_, err = plan.Parse("plan.toml", edited, a.Workers)
	}
	if err != nil {
		Failure(a.Screen, fault.Explain(err))
		a.Screen.Line("The plan is still the one above. Edit again to go on with your draft.")
		return ""
	}
	return *draft
}

// writeTasks shows how each task of a plan ended, and what any worker had to say.
func writeTasks(screen *terminal.Screen, report run.Report) {
	const most = 40
	width := 0
	for _, task := range report.Tasks {
		width = max(width, len(task.ID))
	}
	for i, task := range report.Tasks {
		if report.Plan != nil && (i < most || task.State != "landed") {
			screen.Line("  %-8s %-*s  %s", task.State, width, task.ID, text.Line(text.Headline(task.Goal, 70)))
		}
		for _, concern := range task.Concerns {
			screen.Line("%s", screen.Paint(terminal.Faint, "    its worker's concern: "+text.Line(strings.Join(strings.Fields(concern), " "))))
		}
		for _, artifact := range task.Artifacts {
			screen.Line("    its worker left a file: drydock show %s --artifact %s", report.Run, text.Line(text.ShellWords(task.ID+"/"+artifact.Name)))
		}
	}
	if report.Plan != nil && len(report.Files) > 0 {
		screen.Line("Together they change:")
	}
}
