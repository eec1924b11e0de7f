package cli

import (
	"context"
	"errors"
	"syscall"

	"github.com/spf13/cobra"

	"drydock/internal/event"
	"drydock/internal/fault"
	"drydock/internal/run"
	"drydock/internal/terminal"
	"drydock/internal/text"
)

func (a *app) execCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "exec -- CMD...",
		Short: "Run any command in a sandboxed copy of the project",
		Long: `Runs CMD in a sandboxed copy of the project, with its packages installed, and passes
on its streams and exit code: 124 means a timeout, and 125 Drydock's own failure.
Your files do not change. If CMD changed its copy, that run can be applied.`,
		Example: `  drydock exec -- npm test
  drydock exec -- bash
  drydock exec --env-file .env --service 5432 -- pytest -x
  drydock exec --auto-approve=packages -- sh -c 'make && make check'`,
	}
	w := &work{app: a, flags: addRunFlags(command).withSetup().withClean()}
	command.Flags().SetInterspersed(false)
	command.RunE = func(command *cobra.Command, args []string) error { return w.exec(command.Context(), args) }
	return command
}

func (w *work) exec(ctx context.Context, argv []string) error {
	w.failureCode = exitExecFailed
	if len(argv) == 0 || argv[0] == "" {
		return fault.Usage("usage", "exec needs a command").WithFix("Name it after two dashes, as in: drydock exec -- make test")
	}
	project, err := w.project()
	if err != nil {
		return err
	}
	request, err := w.prepare(run.Request{Job: event.JobExec, Project: project, Argv: argv, Goal: text.ShellWords(argv...)})
	if err != nil {
		return err
	}
	return w.finishExec(w.manager.Start(ctx, request, w.user))
}

// finishExec says only what the user would otherwise miss.
func (w *work) finishExec(state *run.State, err error) error {
	if state != nil {
		w.report = new(state.Report())
	}
	if errors.Is(err, syscall.EPIPE) {
		return exitCode(128 + syscall.SIGPIPE)
	}
	if err != nil {
		return err
	}
	say := func(message string) {
		w.screen.Line("%s", w.screen.Paint(terminal.Yellow, "drydock: "+text.Line(message)))
	}
	result := state.LastCommand()
	if result.Limit != "" {
		say("the command " + result.Detail)
	}
	for _, obstacle := range state.Obstacles() {
		say(obstacle.Message)
	}
	if result.Outcome == event.Passed {
		for _, denied := range state.Denials {
			say(run.WithGrant(event.Obstacle(denied)).Message)
		}
	}
	for _, reason := range state.Judged.Reasons {
		if reason.Code == run.CodeYoungPackage || reason.Code == run.CodeAgeUnknown {
			say(reason.Message)
		}
	}
	w.suggestGrants(state)
	if files := len(state.Judged.Files); files > 0 {
		say("the command changed " + text.Count(files, "file") + " in its copy. See `drydock diff " + state.ID + "`, and keep them with `drydock apply " + state.ID + "`.")
	}
	if result.Role == event.RoleSetup && result.Limit == "" {
		return fault.New("setup_failed", "the set-up `%s` %s, so the command was not run", result.Command, result.Detail).
			WithFix("Correct it, or skip it with --setup ''.")
	}
	return exitCode(result.ExitCode)
}
