package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"drydock/internal/display"
	"drydock/internal/run"
)

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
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
}

func (a *app) diffCommand() *cobra.Command {
	return &cobra.Command{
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
}
