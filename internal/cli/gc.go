package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"drydock/internal/display"
	"drydock/internal/fault"
	"drydock/internal/run"
	"drydock/internal/terminal"
	"drydock/internal/text"
)

type gcFlags struct {
	run.GCOptions
	olderThan                  string
	dryRun, unapplied, missing bool
}

func (a *app) gcCommand() *cobra.Command {
	var f gcFlags
	command := &cobra.Command{
		Use:   "gc",
		Short: "Free the disk space of checkouts, caches and old runs",
		Long: `Frees checkouts, environments, downloads and old runs, in every project.

A removed run can no longer be shown, applied or undone. Its records stay in the
audit log. gc asks before it removes a result that was never applied, or the runs
of a project whose folder is gone. It leaves alone all that is in use.`,
		Example: "  drydock gc --dry-run\n  drydock gc\n  drydock gc --older-than 7d --unapplied --branches",
		Args:    arguments(0, 0),
		RunE:    func(command *cobra.Command, _ []string) error { return a.gc(command.Context(), f) },
	}
	flags := command.Flags()
	flags.BoolVar(&f.dryRun, "dry-run", false, "say what would be freed, and change nothing")
	flags.StringVar(&f.olderThan, "older-than", "30d", "remove the runs that were last used over `AGE` ago, such as 12h, 7d or 0")
	flags.BoolVar(&f.unapplied, "unapplied", false, "remove old results that are not applied, without asking")
	flags.BoolVar(&f.missing, "missing-projects", false, "remove the runs of projects whose folder is gone, without asking")
	flags.BoolVar(&f.Unfinished, "unfinished", false, "also remove old runs that are waiting or were interrupted")
	flags.BoolVar(&f.Branches, "branches", false, "also delete the branch of each removed run, unless it has moved")
	return command
}

// parseAge takes days and weeks, besides Go's own units. A bare number other than 0 is ambiguous.
func parseAge(age string) (time.Duration, error) {
	const day = 24 * time.Hour
	compact := strings.ToLower(strings.ReplaceAll(age, " ", ""))
	for suffix, unit := range map[string]time.Duration{"d": day, "day": day, "days": day, "w": 7 * day, "week": 7 * day, "weeks": 7 * day} {
		if number, found := strings.CutSuffix(compact, suffix); found {
			if count, err := strconv.ParseFloat(number, 64); err == nil && count >= 0 && count*float64(unit) < math.MaxInt64 {
				return time.Duration(count * float64(unit)), nil
			}
		}
	}
	// Who writes 3m here most likely means months, and would lose far more than that.
	if span, err := time.ParseDuration(compact); err == nil && span >= 0 && (!strings.HasSuffix(compact, "m") || strings.Contains(compact, "h")) {
		return span, nil
	}
	return 0, fault.Usage("usage", "--older-than %q is not an age", age).WithFix("Give it in hours, days or weeks, such as 12h, 30d or 8w. 0 means every run.")
}

func (a *app) gc(ctx context.Context, f gcFlags) (err error) {
	if f.OlderThan, err = parseAge(f.olderThan); err != nil {
		return err
	}
	manager, err := a.open()
	if err != nil {
		return err
	}
	survey, err := manager.SurveyGC(ctx, f.GCOptions)
	if err != nil {
		return err
	}
	if survey.AllowMissing, survey.AllowUnapplied = f.missing, f.unapplied; !f.dryRun {
		if err := a.askBeforeGC(ctx, survey); err != nil {
			return err
		}
	}
	report, err := manager.GC(ctx, survey, f.dryRun)
	if err != nil {
		return err
	}
	if a.json {
		err = a.printJSON(report)
	} else {
		printGC(a.console.Out, report)
	}
	for _, problem := range report.Problems {
		a.console.Err.Line("drydock: %s", strings.TrimSpace(text.Line(problem.Message)+"\n"+text.Visible(problem.Fix)))
		err = exitCode(exitFailed)
	}
	return err
}

func (a *app) askBeforeGC(ctx context.Context, survey *run.GCSurvey) (err error) {
	screen := a.talk()
	asker := display.Asker{Console: a.console, Screen: screen}
	if missing := survey.MissingProjects(); len(missing) > 0 && !survey.AllowMissing {
		screen.Line("These projects' folders are gone, or on a disk that is not mounted:")
		for _, project := range missing {
			screen.Line("  %s", text.Line(project))
		}
		if survey.AllowMissing, err = asker.Confirm(ctx, a.console.Input, "Remove their runs, whatever their age?"); err != nil {
			return err
		}
	}
	if unapplied := survey.Unapplied(); len(unapplied) > 0 && !survey.AllowUnapplied {
		screen.Line("These runs hold results that are not applied:")
		for _, candidate := range unapplied {
			screen.Line("  %s", describeGCRun(candidate))
		}
		survey.AllowUnapplied, err = asker.Confirm(ctx, a.console.Input, "Remove them for good?")
	}
	return err
}

func describeGCRun(r run.GCRun) string {
	return strings.TrimSpace(fmt.Sprintf("%s  %s  %s  %s", r.ID, r.LastUsed.Local().Format(time.DateOnly), text.Line(r.Project), text.Line(text.Headline(r.Goal, 50))))
}

func printGC(screen *terminal.Screen, report *run.GCReport) {
	freed, removed, deleted, bound := "Freed", "Removed", "Deleted", ""
	if report.DryRun {
		freed, removed, deleted, bound = "Would free", "Would remove", "Would delete, unless it has moved,", ", at most"
		for _, candidate := range report.Runs {
			screen.Line("Would remove run %s", describeGCRun(candidate))
		}
	}
	for _, project := range report.Projects {
		screen.Line("%s the store of %s.", removed, text.Line(project))
	}
	for _, branch := range report.Branches {
		if branch.Kept != "" {
			screen.Line("In %s, %s.", text.Line(branch.Project), text.Line(branch.Kept))
		} else {
			screen.Line("%s the branch %s in %s.", deleted, branch.Name, text.Line(branch.Project))
		}
	}
	size := func(bytes int64) string { return humanize.Bytes(uint64(max(0, bytes))) }
	b := report.Bytes
	screen.Line("%s %s:", freed, size(b.Checkouts+b.Downloads+b.Output+b.Commits))
	screen.Line("  %8s  checkouts and environments", size(b.Checkouts))
	screen.Line("  %8s  downloads", size(b.Downloads))
	screen.Line("  %8s  output of %s", size(b.Output), text.Count(len(report.Runs), "run"))
	screen.Line("  %8s  commits and undo data%s", size(b.Commits), bound)
	printKept(screen, report)
}

func printKept(screen *terminal.Screen, report *run.GCReport) {
	if report.DownloadsInUse {
		screen.Line("Kept the downloads, since a run is under way.")
	}
	for _, reason := range [][2]string{
		{run.KeptInUse, "Kept, since in use: %s."},
		{run.KeptUnfinished, "Kept, since waiting or interrupted: %s. Remove with --unfinished."},
		{run.KeptUnapplied, "Kept, since not applied: %s. Remove with --unapplied."},
		{run.KeptMissing, "Kept, although the folder is gone: %s. Remove with --missing-projects."},
	} {
		var names []string
		for _, kept := range report.Kept {
			if kept.Why == reason[0] {
				names = append(names, text.Line(cmp.Or(kept.Run, kept.Project)))
			}
		}
		if len(names) > 0 {
			screen.Line(reason[1], text.List(names, 5))
		}
	}
}
