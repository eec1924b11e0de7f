package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"drydock/internal/policy"
)

const (
	// anyDepth is the segment that stands for any number of names, or none.
	anyDepth = "**"
	special  = `*?[]{}\`

	maxGlobBytes    = 4000
	maxAlternatives = 256
)

// glob is a pattern without braces, split at its slashes. Allows and Overlap
// both read this form, so they cannot disagree about what a pattern means.
type glob []string

// compile returns the globs that one pattern of a lease stands for.
func compile(pattern string) ([]glob, error) {
	switch {
	case blank(pattern):
		return nil, errors.New("it is empty")
	case len(pattern) > maxGlobBytes:
		return nil, errors.New("it is too long")
	case strings.ContainsAny(pattern, "\x00\n\r\t"):
		return nil, errors.New("it holds a control character; separate folders with /")
	case pattern != strings.TrimSpace(pattern):
		return nil, errors.New("it starts or ends with a space")
	case pattern[0] == '!':
		return nil, errors.New("a lease cannot exclude; list what the task may change")
	case hasWindowsSeparator(pattern):
		return nil, errors.New(`separate folders with /, not \`)
	case !doublestar.ValidatePattern(pattern):
		return nil, errors.New("a bracket or brace has no partner")
	}
	alternatives, err := expandBraces(pattern)
	if err != nil {
		return nil, err
	}
	var globs []glob
	for _, alternative := range alternatives {
		compiled, err := split(alternative)
		if err != nil {
			return nil, err
		}
		globs = append(globs, compiled)
		// Web frameworks name folders "[id]", and nobody escapes those.
		if strings.Contains(alternative, "[") && !strings.Contains(alternative, `\`) {
			if literal, err := split(strings.ReplaceAll(strings.ReplaceAll(alternative, "[", `\[`), "]", `\]`)); err == nil {
				globs = append(globs, literal)
			}
		}
	}
	return globs, nil
}

// hasWindowsSeparator finds a backslash that escapes nothing special, or that
// stands before "**" or "*.". As an escape it would silently match other names.
func hasWindowsSeparator(pattern string) bool {
	for {
		_, rest, found := strings.Cut(pattern, `\`)
		if !found {
			return false
		}
		if rest == "" || !strings.Contains(special+",!-^ ", rest[:1]) || rest == "*" || strings.HasPrefix(rest, "**") || strings.HasPrefix(rest, "*.") {
			return true
		}
		pattern = rest[1:]
	}
}

func split(pattern string) (glob, error) {
	if pattern == "" {
		return nil, errors.New("one of its alternatives is empty")
	}
	if pattern[0] == '/' || strings.HasPrefix(pattern, "~/") || len(pattern) > 2 && pattern[1:3] == ":/" {
		return nil, errors.New("it is absolute")
	}
	var segments glob
	plain := true
	for segment := range strings.SplitSeq(pattern, "/") {
		switch {
		case segment == "" || segment == ".":
			continue
		case segment == "..":
			return nil, errors.New(`".." could lead outside the project`)
		case policy.IsGitFolder(segment):
			return nil, errors.New("it is inside .git")
		case !doublestar.ValidatePattern(segment):
			return nil, errors.New("a bracket has no partner within its name")
		}
		_, literal := literalName(segment)
		segments, plain = append(segments, segment), plain && literal
	}
	if plain || strings.HasSuffix(pattern, "/") {
		segments = append(segments, anyDepth)
	}
	return slices.CompactFunc(segments, func(a, b string) bool { return a == anyDepth && b == anyDepth }), nil
}

// literalName is the one name that a segment matches, if it has no wildcard.
func literalName(segment string) (string, bool) {
	if !strings.ContainsAny(segment, special) {
		return segment, true
	}
	var name []byte
	for i := 0; i < len(segment); i++ {
		switch segment[i] {
		case '*', '?', '[':
			return "", false
		case '\\':
			i++
		}
		name = append(name, segment[i])
	}
	return string(name), true
}

func expandBraces(pattern string) ([]string, error) {
	var done []string
	for pending := []string{pattern}; len(pending) > 0; {
		next := pending[0]
		pending = pending[1:]
		marks := firstBraces(next)
		if marks == nil {
			done = append(done, next)
		}
		for i := 1; i < len(marks); i++ {
			pending = append(pending, next[:marks[0]]+next[marks[i-1]+1:marks[i]]+next[marks[len(marks)-1]+1:])
		}
		if len(done)+len(pending) > maxAlternatives {
			return nil, fmt.Errorf("its braces give more than %d alternatives", maxAlternatives)
		}
	}
	return done, nil
}

// firstBraces returns where the first group opens, has its commas, and closes.
func firstBraces(pattern string) []int {
	var marks []int
	depth, inClass := 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			if depth++; depth == 1 {
				marks = append(marks, i)
			}
		case c == ',' && depth == 1:
			marks = append(marks, i)
		case c == '}' && depth > 0:
			if depth--; depth == 0 {
				return append(marks, i)
			}
		}
	}
	return nil
}
