package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"drydock/internal/display"
	"drydock/internal/run"
	"drydock/internal/text"
)

func (a *app) showCommand() *cobra.Command {
	var artifact string
	command := &cobra.Command{
		Use:     "show [RUN]",
		Short:   "Show a run's verdict, files, checks and cost",
		Long:    "RUN is an id or the start of one, from any folder. It defaults to the project's latest run.",
		Example: "  drydock show\n  drydock show 3fa9 --json",
		Args:    arguments(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			state, err := a.find(command.Context(), args)
			if err != nil {
				return err
			}
			if artifact != "" {
				return a.printArtifact(state, artifact)
			}
			if a.report = new(state.Report()); !a.json {
				display.Run(a.console.Out, *a.report)
			}
			notice, err := a.manager.ExpiryNotice(state.ID)
			if notice != "" {
				a.talk().Line("%s", notice)
			}
			return err
		},
	}
	command.Flags().StringVar(&artifact, "artifact", "", "print the file that a worker left, named as `TASK/NAME`")
	return command
}

func (a *app) printArtifact(state *run.State, name string) error {
	content, err := a.manager.Artifact(state, name)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(map[string]any{"name": name, "data": content})
	case a.console.Out.IsTerminal:
		content = []byte(text.Visible(string(content)))
	}
	_, err = a.console.Out.Write(content)
	return err
}

func (a *app) diffCommand() *cobra.Command {
	var task string
	command := &cobra.Command{
		Use:     "diff [RUN]",
		Short:   "Show a run's changes",
		Long:    "On a terminal the diff is coloured and paged. Piped, it is an exact patch for git apply.",
		Example: "  drydock diff\n  drydock diff 3fa9 > change.patch",
		Args:    arguments(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			state, err := a.find(command.Context(), args)
			if err != nil {
				return err
			}
			write := func(w io.Writer) error { return a.manager.Diff(command.Context(), state, w) }
			if task != "" {
				write = func(w io.Writer) error { return a.manager.DiffTask(command.Context(), state, task, w) }
			}
			switch {
			case a.json:
				var patch strings.Builder
				if err := write(&patch); err != nil {
					return err
				}
				return a.printJSON(struct {
					run.Report
					Diff string `json:"diff"`
				}{state.Report(), patch.String()})
			case a.console.Out.IsTerminal:
				return display.Diff(command.Context(), a.console, a.console.Out, write)
			}
			return write(a.console.Out)
		},
	}
	command.Flags().StringVar(&task, "task", "", "show only the change of `TASK`, whether or not it landed")
	return command
}
