package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"drydock/internal/audit"
	"drydock/internal/fault"
	"drydock/internal/text"
)

func (a *app) auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "audit",
		Short: "Verify or export the signed log of every action",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.auditVerifyCommand(), a.auditExportCommand(), &cobra.Command{
		Use:     "checkpoint",
		Short:   "Print a signed checkpoint, to keep on another machine",
		Example: "  drydock audit checkpoint | ssh vault 'cat >> checkpoints'",
		Args:    arguments(0, 0),
		RunE:    func(*cobra.Command, []string) error { return a.auditCheckpoint() },
	}, &cobra.Command{
		Use:   "accept",
		Short: "Go on after records or the key were lost, and put that on record",
		Long: `Drydock does nothing new while its log does not fit the stored checkpoint, as after
you restore a backup. This records the loss and signs the log as it now is.`,
		Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error { return a.auditAccept() },
	})
	return command
}

func (a *app) auditVerifyCommand() *cobra.Command {
	var checkpoints []string
	command := &cobra.Command{
		Use:     "verify",
		Short:   "Check that no record was changed, removed or reordered",
		Long:    "Exits 1 and names the first record that is wrong.",
		Example: "  drydock audit verify\n  drydock audit verify --checkpoint \"$(ssh vault tail -1 checkpoints)\"",
		Args:    arguments(0, 0),
		RunE:    func(command *cobra.Command, _ []string) error { return a.auditVerify(command.Context(), checkpoints) },
	}
	command.Flags().StringArrayVar(&checkpoints, "checkpoint", nil, "also hold the log to the checkpoint `TEXT` (repeatable)")
	return command
}

func (a *app) auditVerify(ctx context.Context, lines []string) error {
	given := make([]audit.Checkpoint, len(lines))
	for i, line := range lines {
		var err error
		if given[i], err = audit.ParseCheckpoint(line); err != nil {
			return fault.Usage("usage", "--checkpoint %q: %w", text.Headline(line, 40), err).
				WithFix("Give a line of `drydock audit checkpoint`, or a commit's Drydock-Checkpoint trailer.")
		}
	}
	manager, err := a.open()
	if err != nil {
		return err
	}
	report, err := manager.VerifyLog(ctx, given)
	if err != nil {
		return err
	}
	if a.json {
		if err := a.printJSON(report); err != nil || report.OK {
			return err
		}
		return exitCode(exitFailed)
	}
	if !report.OK {
		return auditFailure(report.Problem)
	}
	a.console.Out.Line("The audit log is intact: %s.", text.Count(int(report.Records), "record"))
	if len(given) > 0 {
		a.console.Out.Line("It matches %s.", text.Count(len(given), "given checkpoint"))
	}
	if report.Expired > 0 {
		a.console.Out.Line("The output of %s has expired.", text.Count(int(report.Expired), "record"))
	}
	for _, gap := range report.Gaps {
		a.console.Out.Line("%s", text.Line(describeGap(gap)))
	}
	return nil
}

func auditFailure(problem *audit.Problem) error {
	cause := problem.Message
	if problem.Run != "" {
		cause += " (run " + problem.Run + ")"
	}
	fix := "Keep a copy as evidence. Then restore state.db from a backup, or move it away to start a new history,\nand put the loss on record with: drydock audit accept"
	if problem.Code == audit.CutOff || problem.Code == audit.Rewritten || problem.Code == audit.Unanchored {
		fix = "Unless you restored, moved or removed the state yourself, treat this as tampering.\nIf Drydock refuses to work, put the loss on record with: drydock audit accept"
	}
	return fault.New("audit_failed", "the audit log does not verify: %s", cause).WithFix("%s", fix)
}

func describeGap(gap audit.GapRecord) string {
	if gap.Accepted {
		return fmt.Sprintf("A loss was accepted on %s, in record %d: %s.", gap.Time.Local().Format(time.DateTime), gap.Record, gap.Problem)
	}
	return fmt.Sprintf("Unflushed records were gone after a restart, as a loss of power can cause: %s.", gap.Problem)
}

func (a *app) auditExportCommand() *cobra.Command {
	var format string
	command := &cobra.Command{
		Use:     "export [RUN]",
		Short:   "Print the records of one run, or the whole log",
		Long:    "An export holds prompts, code and output, with secrets masked. Read it before you share it.",
		Example: "  drydock audit export > audit.jsonl\n  drydock audit export 3fa9 --format otlp",
		Args:    arguments(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.auditExport(command.Context(), args, format)
		},
	}
	command.Flags().StringVar(&format, "format", "jsonl", "the `FORMAT`: jsonl, or otlp for OpenTelemetry")
	return command
}

func (a *app) auditExport(ctx context.Context, args []string, format string) error {
	write := map[string]audit.Format{"jsonl": audit.JSONLines, "otlp": audit.OTLP}[format]
	if write == nil {
		return fault.Usage("usage", "there is no format %q", format).WithFix("Write --format jsonl or --format otlp.")
	}
	var prefix string
	if len(args) > 0 {
		if prefix = args[0]; prefix == "" { // an unset variable in a script must not export everything
			return fault.Usage("no_such_run", "the run's id is empty").WithFix("See the runs with: drydock list --all")
		}
	}
	manager, err := a.open()
	if err != nil {
		return err
	}
	return write(a.jsonEncoder(), manager.Records(ctx, prefix))
}

func (a *app) auditCheckpoint() error {
	manager, err := a.open()
	if err != nil {
		return err
	}
	line, err := manager.Checkpoint()
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(map[string]string{"checkpoint": line})
	}
	_, err = fmt.Fprintln(a.console.Out, line)
	return err
}

func (a *app) auditAccept() error {
	manager, err := a.open()
	if err != nil {
		return err
	}
	gap, err := manager.AcceptGap()
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(map[string]any{"gap": gap})
	case gap == nil:
		a.console.Out.Line("The log fits its checkpoint, so there is nothing to accept.")
	default:
		a.console.Out.Line("Put on record: %s.", text.Line(gap.Problem))
	}
	return nil
}
