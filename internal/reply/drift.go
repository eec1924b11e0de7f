package reply

import (
	"slices"
	"strings"
)

// A sample is the indentation of one line, as a hunk quotes it and as the file has it.
type sample struct {
	quoted, actual int
	removed        bool
}

// drift is what a hunk's quoted lines show of how its indentation is off.
type drift struct {
	samples []sample
	// differs is set if any line is off; indented, if any is indented at all.
	differs, indented bool
	tabs              bool
}

// reindent returns the text of each step, with the added lines indented as the
// quoted ones show they were meant. It fails where those contradict each other.
func reindent(path string, h hunk, actual []string, style indentStyle) ([]string, bool) {
	texts := make([]string, len(h.steps))
	var widths []int // of the added lines
	for i, s := range h.steps {
		texts[i] = s.text
		if s.action == added && !isBlank(s.text) {
			widths = append(widths, style.width(indentOf(s.text)))
		}
	}
	d := measureDrift(h, actual, style)
	if !d.differs || len(widths) == 0 {
		if !d.indented {
			texts = style.impose(path, texts)
		}
		return texts, true
	}
	correct := d.correction(widths, style.unit)
	for i, s := range h.steps {
		if s.action != added || isBlank(s.text) {
			continue
		}
		width, ok := correct(style.width(indentOf(s.text)))
		if !ok {
			return nil, false
		}
		texts[i] = style.render(max(0, width), d.tabs) + unindented(s.text)
	}
	return texts, true
}

func measureDrift(h hunk, actual []string, style indentStyle) drift {
	var d drift
	for i, s := range h.steps {
		if s.action == added || isBlank(s.text) {
			continue
		}
		quoted, found := indentOf(s.text), indentOf(actual[i])
		d.samples = append(d.samples, sample{style.width(quoted), style.width(found), s.action == removed})
		d.differs = d.differs || quoted != found
		d.indented = d.indented || found != ""
		d.tabs = d.tabs || strings.HasPrefix(found, "\t")
	}
	d.tabs = d.tabs || (!d.indented && style.tabs && !style.spaces)
	return d
}

// correction returns the simplest rule that explains the samples.
func (d drift) correction(added []int, unit int) func(int) (int, bool) {
	// A sign that took the place of a space, or context that has no sign, is off by one.
	if !d.tabs && !slices.ContainsFunc(d.samples, func(s sample) bool { return s.actual != s.quoted && s.actual != s.quoted+1 }) &&
		slices.ContainsFunc(d.samples, func(s sample) bool { return s.actual != s.quoted }) {
		first := slices.IndexFunc(added, func(width int) bool { return width > 0 })
		short := first >= 0 && added[first]%unit == unit-1
		return func(width int) (int, bool) {
			if short && width > 0 {
				width++
			}
			return width, true
		}
	}
	onlyRemoved := slices.DeleteFunc(slices.Clone(d.samples), func(s sample) bool { return !s.removed })
	for _, samples := range [][]sample{d.samples, onlyRemoved} {
		if rule := fit(samples, added, unit); rule != nil {
			return rule
		}
	}
	return lookUp(d.samples)
}

// fit explains the samples by a shift, or by a different width of a level.
func fit(samples []sample, added []int, unit int) func(int) (int, bool) {
	if len(samples) == 0 {
		return nil
	}
	widths := slices.Clone(added)
	for _, s := range samples {
		widths = append(widths, s.quoted)
	}
	level := smallestStep(widths, unit)
	scaled := func(width int) int { return width/level*unit + width%level }
	shift, scaledShift := samples[0].actual-samples[0].quoted, samples[0].actual-scaled(samples[0].quoted)
	shifts := !slices.ContainsFunc(samples, func(s sample) bool { return s.quoted+shift != s.actual })
	scales := !slices.ContainsFunc(samples, func(s sample) bool { return scaled(s.quoted)+scaledShift != s.actual })
	switch {
	case scales && (scaledShift == 0 || !shifts):
		return func(width int) (int, bool) {
			meant, shifted := scaled(width)+scaledShift, width+shift
			// One wide level out may as well be two levels out of a shifted text.
			mayBeShift := shifts && shifted != meant && width < samples[0].quoted && shifted >= 0 && shifted%unit == 0
			return meant, meant >= 0 && !mayBeShift
		}
	case shifts:
		// Quoted lines of one depth cannot tell a shift from levels of half or twice the width.
		s := samples[0]
		mayBeScale := !slices.ContainsFunc(samples, func(other sample) bool { return other.quoted != s.quoted }) &&
			(s.actual == 2*s.quoted || s.quoted == 2*s.actual)
		return func(width int) (int, bool) {
			return width + shift, width+shift >= -1 && (!mayBeScale || width >= s.quoted)
		}
	}
	return nil
}

// smallestStep is the narrowest level between the widths.
func smallestStep(widths []int, fallback int) int {
	slices.Sort(widths)
	smallest := 0
	for i := 1; i < len(widths); i++ {
		if step := widths[i] - widths[i-1]; step >= 2 && (smallest == 0 || step < smallest) {
			smallest = step
		}
	}
	if smallest == 0 {
		return fallback
	}
	return smallest
}

// lookUp knows only the widths that the samples give one meaning.
func lookUp(samples []sample) func(int) (int, bool) {
	meanings := map[int]int{}
	for _, s := range samples {
		if known, ok := meanings[s.quoted]; ok && known != s.actual {
			meanings[s.quoted] = -1
		} else {
			meanings[s.quoted] = s.actual
		}
	}
	return func(width int) (int, bool) {
		actual, ok := meanings[width]
		return actual, ok && actual >= 0
	}
}
