package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"drydock/internal/fault"
)

func (a *app) guideCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "guide RUN TASK TEXT",
		Short: "Interrupt a task with advice",
		Long: `The task's worker drops the request or command that is under way, and goes on with
your advice. A task that is not running gets it when it does. The one task of new
and edit is named main.`,
		Example: `  drydock guide 3fa9 api "Use the existing CSV writer in util/"`,
		Args:    arguments(3, 3),
		RunE: func(command *cobra.Command, args []string) error {
			if strings.TrimSpace(args[2]) == "" {
				return fault.Usage("empty_prompt", "the advice is empty").WithFix("Give it as the last argument, in quotes.")
			}
			state, err := a.find(command.Context(), args[:1])
			if err == nil {
				err = a.manager.Guide(state, args[1], args[2])
			}
			if err != nil {
				return err
			}
			if a.report = new(state.Report()); state.Live {
				a.talk().Line("Task %s has your advice.", args[1])
			} else {
				a.talk().Line("Task %s gets your advice when the run goes on: drydock resume %s", args[1], state.ID)
			}
			return nil
		},
	}
}
