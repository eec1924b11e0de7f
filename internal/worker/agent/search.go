package agent

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"drydock/internal/attempt"
	"drydock/internal/reply"
	"drydock/internal/repo"
	"drydock/internal/text"
	"drydock/internal/worker/desk"
)

const (
	mostMatches   = 200
	matchBytes    = 240
	searchedBytes = 2 << 20
)

type searchArguments struct {
	Pattern string `json:"pattern"`
	In      string `json:"in,omitempty"`
}

func (a searchArguments) target() string { return a.Pattern }

// search looks at masked text only, so that no pattern can spell out a secret.
func (l *loop) search(ctx context.Context, args searchArguments, in use) (outcome, error) {
	pattern, err := regexp.Compile("(?m)" + args.Pattern)
	if err != nil {
		return outcome{}, attempt.NotAllowed("the pattern is not valid: %w", err)
	}
	files, err := l.desk.Files(ctx)
	if err != nil {
		return outcome{}, err
	}
	var out strings.Builder
	var note string
	matches, within := 0, path.Clean(args.In)
	files = slices.DeleteFunc(files, func(f repo.File) bool { return within != "." && !desk.Selects([]string{within}, f.Path) })
	if isHuge := func(f repo.File) bool { return f.Size > searchedBytes }; slices.ContainsFunc(files, isHuge) {
		files, note = slices.DeleteFunc(files, isHuge), "Files over 2 MB were not searched.\n"
	}
	err = l.desk.ReadEach(ctx, files, func(file string, content []byte) bool {
		for _, match := range matchingLines(pattern, displayed(content)) {
			line := text.Line(file) + ":" + match + "\n"
			if matches++; matches > mostMatches || out.Len()+len(line) > l.resultBytes() {
				note = "There are more matches: narrow the search.\n"
				return false
			}
			out.WriteString(line)
		}
		return in.wanted.Err() == nil
	})
	switch {
	case err != nil || in.wanted.Err() != nil:
		return outcome{cutShort: true}, cmp.Or(err, context.Cause(ctx))
	case matches == 0:
		return outcome{text: "Nothing matches.\n" + note}, nil
	}
	return outcome{text: data("a search of the project's files", reply.Quoted(out.String())) + note}, nil
}

// displayed is reply.Display, which most files do not need. A binary is empty.
func displayed(content []byte) string {
	if plain := string(content); utf8.ValidString(plain) && !strings.ContainsAny(plain, "\r\x00") {
		return strings.TrimPrefix(plain, byteOrderMark)
	}
	display, _ := reply.Display(content)
	return display
}

// matchingLines gives "number: text" for each, and of a long line the part around the match.
func matchingLines(pattern *regexp.Regexp, content string) (matches []string) {
	if !pattern.MatchString(content) {
		return nil
	}
	number := 0
	for line := range strings.Lines(content) {
		number, line = number+1, strings.TrimSuffix(line, "\n")
		if at := pattern.FindStringIndex(line); at != nil && len(matches) <= mostMatches {
			start := max(0, min(at[0]-matchBytes/3, len(line)-matchBytes))
			matches = append(matches, fmt.Sprintf("%d: %s", number, strings.ToValidUTF8(head(line[start:], matchBytes), "")))
		}
	}
	return matches
}
