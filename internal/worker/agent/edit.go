package agent

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"drydock/internal/attempt"
	"drydock/internal/reply"
	"drydock/internal/text"
	"drydock/internal/worker/desk"
)

const byteOrderMark = "\ufeff"

type editArguments struct {
	Path string `json:"path"`
	Old  string `json:"old"`
	New  string `json:"new"`
	All  bool   `json:"all,omitempty"`
}

func (a editArguments) target() string { return a.Path }

func (j *job) edit(ctx context.Context, args editArguments, _ use) (outcome, error) {
	content, err := j.desk.Read(ctx, args.Path)
	if err != nil {
		return outcome{}, err
	}
	display, isText := reply.Display(content)
	old, replacement := withLF(args.Old), withLF(args.New)
	count := strings.Count(display, old)
	switch {
	case !isText:
		return outcome{}, attempt.NotAllowed("%s is not text", args.Path)
	case old == "" || old == replacement:
		return outcome{}, attempt.NotAllowed(`"old" must not be empty, nor the same as "new"`)
	case count == 0:
		return outcome{}, attempt.NotAllowed(`"old" is not in %s. Read the file, and copy the text exactly, with its indentation`, args.Path)
	case count > 1 && !args.All:
		return outcome{}, attempt.NotAllowed(`"old" is in %s %d times. Take in more lines to make it unique, or set "all"`, args.Path, count)
	}
	edited, exact := replaceInPlace(content, old, replacement, count)
	if !exact {
		if edited, err = encodeLike(content, strings.ReplaceAll(display, old, replacement)); err != nil {
			return outcome{}, err
		}
	}
	done := fmt.Sprintf("Edited %s in %s.", text.Count(count, "place"), args.Path)
	return outcome{text: done}, j.desk.Write(ctx, reply.Change{Path: args.Path, Content: edited})
}

type writeArguments struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (a writeArguments) target() string { return a.Path }

func (j *job) write(ctx context.Context, args writeArguments, _ use) (outcome, error) {
	name, content := path.Clean(args.Path), []byte(args.Content)
	original, err := j.desk.Read(ctx, args.Path)
	switch {
	case desk.IsMissing(err) || err == nil && len(original) == 0:
	case err != nil:
		return outcome{}, err
	case !j.desk.Shown[name]:
		return outcome{}, attempt.NotAllowed("%s exists, and you have not seen it. Read it first", args.Path)
	default:
		if content, err = encodeLike(original, withLF(args.Content)); err != nil {
			return outcome{}, err
		}
	}
	if err := j.desk.Write(ctx, reply.Change{Path: args.Path, Content: content}); err != nil {
		return outcome{}, err
	}
	j.desk.Shown[name] = true
	return outcome{text: "Wrote " + args.Path + "."}, nil
}

type deleteArguments struct {
	Path string `json:"path"`
}

func (a deleteArguments) target() string { return a.Path }

func (j *job) delete(ctx context.Context, args deleteArguments, _ use) (outcome, error) {
	exists, err := j.desk.Has(ctx, args.Path)
	if err != nil {
		return outcome{}, err
	}
	if !exists {
		return outcome{}, attempt.NotAllowed("%s does not exist", args.Path)
	}
	return outcome{text: "Deleted " + args.Path + "."}, j.desk.Write(ctx, reply.Change{Path: args.Path, Delete: true})
}

func withLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// endedLike gives text the line ends that most lines of the sample have.
func endedLike(sample []byte, text string) string {
	if 2*bytes.Count(sample, []byte("\r\n")) > bytes.Count(sample, []byte("\n")) {
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}

// replaceInPlace leaves every byte outside the matches as it is, whatever mix of
// line ends the file has. It is exact if the bytes hold old count times.
func replaceInPlace(content []byte, old, replacement string, count int) (edited []byte, exact bool) {
	plain := withLF(string(content))
	if !utf8.Valid(content) || strings.Count(plain, old) != count {
		return nil, false
	}
	replacement = endedLike(content, replacement)
	// take returns the bytes of content that the next n bytes of plain came from.
	take := func(n int) []byte {
		size := 0
		for ; n > 0; n-- {
			if size++; bytes.HasPrefix(content[size-1:], []byte("\r\n")) {
				size++
			}
		}
		taken := content[:size]
		content = content[size:]
		return taken
	}
	for _, between := range strings.Split(plain, old)[:count] {
		edited = append(append(edited, take(len(between))...), replacement...)
		take(len(old))
	}
	return append(edited, content...), true
}

// encodeLike gives text the encoding and line ends of the file that it replaces.
func encodeLike(original []byte, text string) ([]byte, error) {
	if utf8.Valid(original) && bytes.Count(original, []byte("\r")) == bytes.Count(original, []byte("\r\n")) {
		if bytes.HasPrefix(original, []byte(byteOrderMark)) {
			text = byteOrderMark + strings.TrimPrefix(text, byteOrderMark)
		}
		return []byte(endedLike(original, text)), nil
	}
	changes, err := reply.Read(reply.Fenced("file.txt", text), desk.Source(func(string) ([]byte, error) { return original, nil }))
	if err != nil {
		return nil, attempt.NotAllowed("the text cannot be written in the file's encoding: %w", err)
	}
	if len(changes) == 0 {
		return original, nil
	}
	return changes[0].Content, nil
}
