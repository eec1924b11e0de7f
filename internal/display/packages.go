package display

import (
	"drydock/internal/run"
	"drydock/internal/terminal"
)

func writePackages(screen *terminal.Screen, report run.Report) { _, _ = screen, report }
