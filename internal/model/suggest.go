package model

import (
	"strings"

	"drydock/internal/text"
)

// suggestion names the candidates that are most like name, as a sentence.
func suggestion(name string, candidates []string) string {
	if len(candidates) == 0 {
		return ""
	}
	nearest := text.Nearest(name, candidates)
	return "The nearest names are " + strings.Join(nearest[:min(3, len(nearest))], ", ") + ". "
}
