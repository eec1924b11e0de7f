package reply

import (
	"slices"
	"strings"
)

// Display is a file's text as a model should see it: decoded, without a byte order
// mark, and with LF. Edits written against this text apply. A binary is not ok.
func Display(content []byte) (text string, ok bool) {
	doc, ok := decode(content)
	if !ok {
		return "", false
	}
	text = joinLines(doc.texts())
	if doc.noFinalNewline {
		text = strings.TrimSuffix(text, "\n")
	}
	return text, true
}

// Fenced renders a file for a prompt: its path on a line, then its text in a fence
// longer than any inside. Read gives the file back.
func Fenced(path, text string) string {
	body := splitLines(text)
	length := 3
	var literal openLiteral
	for _, line := range body {
		length = max(length, longestBacktickRun(line)+1)
		literal.read(line)
	}
	// A longer fence is never taken for a nested one.
	if (block{intro: []string{path}}).isMarkdown() || literal.isOpen() || slices.ContainsFunc(body, isSearchMarker) {
		length = max(length, 4)
	}
	marks, heading, info := strings.Repeat("`", length), path, ""
	if !readsAsFile(path, body) {
		heading, info = "`"+path+"`", verbatim+` path="`+strings.ReplaceAll(path, `"`, `\"`)+`"`
	}
	return heading + "\n" + marks + info + "\n" + joinLines(body) + marks + "\n"
}

// Quoted renders text that is no file, in a fence that nothing in it can close.
func Quoted(text string) string {
	marks := strings.Repeat("`", max(3, longestBacktickRun(text)+1))
	return marks + "\n" + joinLines(splitLines(text)) + marks + "\n"
}

// readsAsFile fails for an odd name, and for text that looks like an edit.
func readsAsFile(path string, body []string) bool {
	edits := block{intro: []string{path}, body: body}.edits("")
	if len(edits) != 1 || !looksLikePath(path) {
		return false
	}
	whole, ok := edits[0].(wholeFile)
	return ok && whole.name == naming{path: path} && findElision(path, nil, body) == ""
}

func longestBacktickRun(line string) int {
	longest, run := 0, 0
	for _, b := range []byte(line) {
		if run++; b != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}
