package cli

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"drydock/internal/demo"
	"drydock/internal/event"
	"drydock/internal/policy"
	"drydock/internal/run"
	"drydock/internal/terminal"
)

func (a *app) demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "demo",
		Short: "Take a tour that needs no key",
		Long: `Runs "drydock new" in a temporary folder, and then "drydock run" with three tasks. The
model's replies come from a script that ships with Drydock; all else is real.
Without a terminal it answers its own questions.`,
		Example: "  drydock demo",
		Args:    arguments(0, 0),
	}
	w := &work{app: a, flags: addRunFlags(command)}
	command.RunE = func(command *cobra.Command, _ []string) error { return w.demo(command.Context()) }
	return command
}

func (w *work) demo(ctx context.Context) error {
	var pace time.Duration
	if w.talk().IsTerminal {
		pace = 12 * time.Millisecond
	}
	model, err := demo.Start(pace)
	if err != nil {
		return err
	}
	defer model.Close()
	w.host.Environ = model.Environ(w.host.Environ)
	dir, err := os.MkdirTemp("", "drydock-demo-")
	if err != nil {
		return err
	}
	defer os.Remove(dir) // only if nothing was written
	project, err := run.ProjectPath(filepath.Join(dir, demo.Folder))
	if err != nil {
		return err
	}
	if !w.console.Input.IsTerminal && !w.flags.set.Changed("auto-approve") {
		_ = w.flags.set.Set("auto-approve", policy.BareAutoApprove)
	}
	w.talk().Line("%s", w.talk().Paint(terminal.Yellow, demo.Disclosure))
	w.talk().Line("$ drydock new %s %q", demo.Folder, demo.Prompt)
	request, err := w.prepare(run.Request{Job: event.JobNew, Project: project, Goal: demo.Prompt})
	if err != nil {
		return err
	}
	request.Model, request.Limits = demo.Model, policy.Limits{Retries: policy.DefaultRetries}
	if err := w.carryOut(ctx, request); err != nil || !w.report.Applied {
		return err
	}
	w.talk().Line("\n$ cd %s && drydock run %q", demo.Folder, demo.Objective)
	request.Job, request.Goal = event.JobRun, demo.Objective
	return w.carryOut(ctx, request)
}
