package agent

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"

	"drydock/internal/attempt"
	"drydock/internal/reply"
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
	for _, file := range files {
		if in.wanted.Err() != nil {
			return outcome{cutShort: true}, context.Cause(ctx)
		}
		if within != "." && !desk.Selects([]string{within}, file.Path) {
			continue
		}
		if file.Size > searchedBytes {
			note = "Files over 2 MB were not searched.\n"
			continue
		}
		content, _ := l.desk.Read(ctx, file.Path) // what cannot be read holds no match
		display, _ := reply.Display(content)
		for _, match := range matchingLines(pattern, display) {
			line := text.Line(file.Path) + ":" + match + "\n"
			if matches++; matches > mostMatches || out.Len()+len(line) > l.resultBytes() {
				return found(out.String(), "There are more matches: narrow the search.\n"), nil
			}
			out.WriteString(line)
		}
	}
	if matches == 0 {
		return outcome{text: "Nothing matches.\n" + note}, nil
	}
	return found(out.String(), note), nil
}

func found(lines, note string) outcome {
	return outcome{text: data("a search of the project's files", reply.Quoted(lines)) + note}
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
