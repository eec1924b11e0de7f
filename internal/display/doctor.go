package display

import (
	"fmt"
	"slices"
	"strings"

	"drydock/internal/doctor"
	"drydock/internal/terminal"
	"drydock/internal/text"
)

// Finding shows how the trial of one guarantee ended.
func Finding(screen *terminal.Screen, finding doctor.Finding) {
	style := map[doctor.State]terminal.Style{doctor.Holds: terminal.Green, doctor.Fails: terminal.Red, doctor.NotTried: terminal.Yellow}
	state := screen.Paint(style[finding.State], fmt.Sprintf("%-9s", strings.ReplaceAll(string(finding.State), "_", " ")))
	const indent = "\n              "
	screen.Line("%2d  %s %s%s%s", finding.Number, state, screen.Paint(terminal.Bold, finding.Guarantee),
		indent, strings.ReplaceAll(text.Visible(finding.Detail), "\n", indent))
}

// Fixes shows each fix once, and unindented, so that it can be pasted.
func Fixes(screen *terminal.Screen, findings []doctor.Finding) {
	var shown []string
	for _, finding := range findings {
		if finding.Fix != "" && !slices.Contains(shown, finding.Fix) {
			shown = append(shown, finding.Fix)
			screen.Line("\n%s", text.Visible(finding.Fix))
		}
	}
}
