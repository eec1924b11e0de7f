package display

import (
	"slices"
	"strings"

	"drydock/internal/event"
	"drydock/internal/run"
	"drydock/internal/terminal"
	"drydock/internal/text"
)

// Workers shows which outside workers could work.
func Workers(screen *terminal.Screen, survey []run.WorkerFacts) {
	screen.Line("\nOutside workers:")
	for _, w := range survey {
		said := "not found"
		if w.Found {
			key := map[bool]string{true: "has a key", false: "no key"}[w.HasKey]
			said = strings.Join(slices.DeleteFunc([]string{w.Version, w.Path, key, w.Model}, func(s string) bool { return s == "" }), ", ")
		}
		screen.Line("  %-10s %s", w.Name, text.Line(said))
		if fix, _, _ := strings.Cut(w.Fix, "\n"); w.Found && w.Problem != "" {
			screen.Line("  %-10s %s", "", screen.Paint(terminal.Yellow, text.Line(w.Problem+". "+fix)))
		}
	}
}

// presentOutside says what a yes means for the outside workers, if there are any.
func (a *Asker) presentOutside(q event.Question) {
	if len(q.Workers) > 0 {
		a.Screen.Line("A yes lets %s run any command in the sandbox, without asking again.", text.List(q.Workers, 10))
	}
}

func (a *Asker) presentStart(q event.Question) {
	a.Screen.Line("This worker would start in the sandbox, on a copy of the project:")
	a.Screen.Line("  $ %s", a.Screen.Paint(terminal.Cyan, text.Line(strings.Join(q.Commands, " "))))
	a.presentOutside(q)
}
