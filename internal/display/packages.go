package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"drydock/internal/event"
	"drydock/internal/run"
	"drydock/internal/terminal"
	"drydock/internal/text"
)

const (
	mostPackages = 15
	hashDigits   = 12
)

// writePackages lists what a run fetched. A long list is cut, after what most needs a look.
func writePackages(screen *terminal.Screen, report run.Report) {
	if len(report.Packages) == 0 {
		return
	}
	packages := slices.SortedFunc(slices.Values(report.Packages), func(a, b event.Downloaded) int {
		return cmp.Or(cmp.Compare(urgency(b), urgency(a)), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version))
	})
	screen.Line("Packages fetched: %d%s", len(packages), packageCounts(packages))
	var rows strings.Builder
	table := tabwriter.NewWriter(&rows, 0, 0, 2, ' ', 0)
	for _, d := range packages[:min(len(packages), mostPackages)] {
		name := text.Line(strings.Join(strings.Fields(d.Name+" "+d.Version), " "))
		fmt.Fprintf(table, "%s\t%s\tsha256:%.*s\t%s\t%s\n", name, d.Ecosystem, hashDigits, d.SHA256, verification(d), novelty(d))
	}
	_ = table.Flush() // It writes to memory.
	for row := range strings.Lines(rows.String()) {
		screen.Line("  %s", strings.TrimSpace(row))
	}
	if rest := packages[min(len(packages), mostPackages):]; len(rest) > 0 {
		screen.Line("  and %d more%s; `drydock show %s --json` lists them all", len(rest), packageCounts(rest), report.Run)
	}
}

// isUnverified leaves out what is checked in the sandbox, by the go command or by Git.
func isUnverified(d event.Downloaded) bool {
	return !d.Verified && d.Ecosystem != "go" && d.Ecosystem != "git"
}

func urgency(d event.Downloaded) int {
	switch {
	case d.New == event.NewPackage && d.Direct:
		return 5
	case d.New != "" && isUnverified(d):
		return 4
	case d.New == event.NewPackage:
		return 3
	case d.New == event.NewVersion:
		return 2
	case isUnverified(d):
		return 1
	}
	return 0
}

func packageCounts(packages []event.Downloaded) string {
	var counts []string
	count := func(label string, holds func(event.Downloaded) bool) {
		if others := slices.DeleteFunc(slices.Clone(packages), holds); len(others) < len(packages) {
			counts = append(counts, fmt.Sprint(len(packages)-len(others), " ", label))
		}
	}
	count("new to the project", func(d event.Downloaded) bool { return d.New == event.NewPackage })
	count("at a new version", func(d event.Downloaded) bool { return d.New == event.NewVersion })
	count("not verified", isUnverified)
	if len(counts) == 0 {
		return ""
	}
	return " (" + strings.Join(counts, ", ") + ")"
}

func verification(d event.Downloaded) string {
	switch {
	case d.Verified:
		return "verified"
	case isUnverified(d):
		return "not verified"
	}
	return "left to " + d.Ecosystem
}

func novelty(d event.Downloaded) string {
	switch {
	case d.New == event.NewVersion:
		return "new version"
	case d.New == event.NewPackage && d.Direct:
		return "new, direct"
	case d.New == event.NewPackage:
		return "new"
	}
	return ""
}
