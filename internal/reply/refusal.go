package reply

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Cause is a kind of problem, in words that a user can read.
type Cause string

// The causes of a refusal.
const (
	NoFiles    Cause = "no files in the reply"
	UnsafePath Cause = "unsafe path"
	CutOff     Cause = "cut off"
	NotFound   Cause = "text not found"
	Ambiguous  Cause = "ambiguous"
	NoSuchFile Cause = "no such file"
	Elided     Cause = "code left out"
	Unnamed    Cause = "block without a file name"
	Malformed  Cause = "malformed edit"
	Conflict   Cause = "conflicting changes"
	Unreadable Cause = "file cannot be edited"
	Encoding   Cause = "character not in the file's encoding"
	TooLarge   Cause = "too large"
)

const (
	maxFeedbackBytes = 8000
	maxDetailBytes   = 2000
	maxQuotedBytes   = 160
	maxErrorLines    = 20
	enoughProblems   = 50
)

// Problem is one reason to refuse a reply.
type Problem struct {
	Cause Cause
	// Path is empty when the problem belongs to no file.
	Path string
	// Detail tells the model what to repair, and may quote the file.
	Detail string
}

func problem(cause Cause, path, format string, args ...any) *Problem {
	return &Problem{Cause: cause, Path: path, Detail: clip(fmt.Sprintf(format, args...), maxDetailBytes)}
}

// apply lets a problem found in parsing take its place among the edits.
func (p *Problem) apply(*tree) *Problem { return p }

func (p *Problem) summary() string {
	if p.Path == "" {
		return string(p.Cause)
	}
	path := clip(p.Path, 2*maxQuotedBytes)
	if !utf8.ValidString(path) || strings.ContainsFunc(path, func(r rune) bool { return !unicode.IsPrint(r) }) {
		path = strconv.Quote(path)
	}
	if p.Cause == UnsafePath {
		return fmt.Sprintf("%s: %s (%s)", p.Cause, path, p.Detail)
	}
	return fmt.Sprintf("%s: %s", p.Cause, path)
}

// Refusal lists what is wrong with a reply.
type Refusal struct{ Problems []Problem }

func refuse(p *Problem) *Refusal { return &Refusal{Problems: []Problem{*p}} }

// Error gives a line for each of the first problems, with its cause and path.
func (r *Refusal) Error() string {
	var lines []string
	for _, p := range r.Problems {
		lines = append(lines, p.summary())
	}
	if lines = slices.Compact(lines); len(lines) > maxErrorLines {
		lines = append(lines[:maxErrorLines], fmt.Sprintf("and %d more problems", len(lines)-maxErrorLines))
	}
	return strings.Join(lines, "\n")
}

// Has reports whether any problem has this cause.
func (r *Refusal) Has(cause Cause) bool {
	return slices.ContainsFunc(r.Problems, func(p Problem) bool { return p.Cause == cause })
}

// Feedback tells the model what failed and how to repair it, in about 8 kB at most.
func (r *Refusal) Feedback() string {
	var out strings.Builder
	out.WriteString("Your reply could not be used. Nothing was applied, not even its correct parts.\n\n")
	for i, p := range r.Problems {
		entry := fmt.Sprintf("%d. %s\n", i+1, p.summary())
		if p.Cause != UnsafePath {
			entry += p.Detail + "\n"
		}
		if out.Len()+len(entry) > maxFeedbackBytes {
			fmt.Fprintf(&out, "There are %d more problems.\n\n", len(r.Problems)-i)
			break
		}
		out.WriteString(entry + "\n")
	}
	out.WriteString("Send the whole corrected reply again, with every file and edit, written against the files " +
		"as they were before it. Paths are relative to the project's folder.\n")
	return out.String()
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
