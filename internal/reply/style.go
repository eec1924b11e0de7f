package reply

import (
	"slices"
	"strings"
)

const (
	tabWidth = 4
	// styleSample is how many lines are enough to know how a file indents.
	styleSample = 2000
)

// indentStyle is how a text indents.
type indentStyle struct {
	// Both are set for a text that mixes them, and neither for one that never indents.
	tabs, spaces bool
	// unit is the width of one level.
	unit int
}

func (d *document) style() indentStyle {
	sample := document{lines: d.lines[:min(len(d.lines), styleSample)]}
	return styleOf(sample.texts())
}

func styleOf(lines []string) indentStyle {
	style := indentStyle{unit: tabWidth}
	var steps [9]int
	previous := 0
	for _, line := range lines {
		if isBlank(line) {
			continue
		}
		indent := indentOf(line)
		style.tabs = style.tabs || strings.HasPrefix(indent, "\t")
		// One space aligns a comment's stars; it is no level.
		style.spaces = style.spaces || strings.HasPrefix(indent, "  ")
		if step := len(indent) - previous; step >= 2 && step < len(steps) && indent[0] == ' ' {
			steps[step]++
		}
		previous = len(indent)
	}
	if most := slices.Max(steps[:]); most > 0 && !style.tabs {
		style.unit = slices.Index(steps[:], most)
	}
	return style
}

func (s indentStyle) width(indent string) int {
	return len(indent) + strings.Count(indent, "\t")*(s.unit-1)
}

func (s indentStyle) render(width int, tabs bool) string {
	if tabs {
		return strings.Repeat("\t", width/s.unit) + strings.Repeat(" ", width%s.unit)
	}
	return strings.Repeat(" ", width)
}

// impose turns spaces into the tabs that a file uses throughout, or the reverse.
// It leaves alone what the file's language demands, since that may be the repair.
func (s indentStyle) impose(path string, lines []string) []string {
	written, language := styleOf(lines), kindOfFile(path)
	toTabs := s.tabs && !s.spaces && written.spaces && !written.tabs && language != yamlKind
	toSpaces := s.spaces && !s.tabs && written.tabs && !written.spaces && language != makeKind && language != goKind && language != unknownKind
	if language.isDocument() || language == "csv" || (!toTabs && !toSpaces) {
		return lines
	}
	out := make([]string, len(lines))
	for i, line := range lines {
		width := written.width(indentOf(line))
		out[i] = s.render(width/written.unit*s.unit, toTabs) + strings.Repeat(" ", width%written.unit) + unindented(line)
	}
	return out
}
