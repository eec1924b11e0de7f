package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"drydock/internal/display"
	"drydock/internal/event"
)

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	var task string
	command := &cobra.Command{
		Use:     "logs [RUN]",
		Short:   "Show all that happened in a run",
		Long:    "Shows the run's record. With --json it gives every event, one on a line.",
		Example: "  drydock logs\n  drydock logs --follow 3fa9\n  drydock logs --json | jq -r .kind",
		Args:    arguments(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.logs(command.Context(), args, follow, task)
		},
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep showing events until the run stops")
	command.Flags().StringVar(&task, "task", "", "show only the events of `TASK`")
	return command
}

func (a *app) logs(ctx context.Context, args []string, follow bool, task string) error {
	const pollInterval = 100 * time.Millisecond
	state, err := a.find(ctx, args)
	if err == nil && task != "" {
		_, err = state.FindTask(task)
	}
	if err != nil {
		return err
	}
	show := a.eventPrinter()
	for after := int64(0); ; {
		// Read before the events, so that the last ones of a run that just ended are not missed.
		live := follow && a.manager.Live(state.ID)
		for e, err := range a.manager.Events(state.ID, after) {
			if err == nil && (task == "" || e.Task == task || e.Seq == 1) {
				err = show(e)
			}
			if err != nil {
				return err
			}
			after = e.Seq
		}
		if !live {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}

func (a *app) eventPrinter() func(event.Event) error {
	if a.json {
		encoder := a.jsonEncoder()
		return func(e event.Event) error { return encoder.Encode(e) }
	}
	live := &display.Live{Screen: a.console.Out, Replay: true}
	return func(e event.Event) error {
		live.Show(e)
		return nil
	}
}
