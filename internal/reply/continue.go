package reply

import (
	"slices"
	"strings"
)

// Continue joins a reply that was cut at the output limit with the model's
// continuation, which may repeat the last lines or the cut one, reopen the fence,
// restart the unfinished file, or start with a phrase of prose. It is not ok when
// the seam is uncertain. The result may again end inside a block, if the
// continuation was cut too; Read refuses that.
func Continue(cut, continuation string) (joined string, ok bool) {
	if isBlank(continuation) || len(cut)+len(continuation) > maxReplyBytes {
		return "", false
	}
	cut, continuation = strings.ReplaceAll(cut, "\r\n", "\n"), strings.ReplaceAll(continuation, "\r\n", "\n")
	s := scan(cut)
	if s.unfinishedThought >= 0 {
		if reasoningEnd().MatchString(continuation) && !reasoningStart().MatchString(strings.TrimSpace(continuation)) {
			return cut + continuation, true
		}
		return joinLines(splitLines(cut)[:s.unfinishedThought]) + continuation, true
	}
	if continuation, ok = withoutOpeningReasoning(continuation); !ok {
		return "", false
	}
	if len(s.blocks) == 0 || s.blocks[len(s.blocks)-1].closed {
		return continueProse(cut, continuation)
	}
	return newSeam(cut, s.blocks[len(s.blocks)-1]).join(continuation)
}

func withoutOpeningReasoning(text string) (string, bool) {
	if !reasoningStart().MatchString(strings.TrimSpace(text)) {
		return text, true
	}
	end := reasoningEnd().FindStringIndex(text)
	if end == nil {
		return "", false
	}
	return strings.TrimLeft(text[end[1]:], "\n"), true
}

// continueProse joins between blocks, where the danger is a file's name cut in two.
func continueProse(cut, continuation string) (string, bool) {
	lineStart := strings.LastIndexByte(cut, '\n') + 1
	partial, glued, apart := cut[lineStart:], cut+continuation, cut+"\n"+continuation
	first, _, _ := strings.Cut(continuation, "\n")
	if _, isFence := parseFence(partial); isFence && !isBlank(first) {
		// The fence closed a block, unless it was the start of a nested one.
		return apart, kindOf(first) == unknownKind && !strings.HasPrefix(first, "`") || strings.Count(first, "`") == 2
	}
	_, startsWithFence := parseFence(first)
	switch {
	case isBlank(partial):
		return glued, true
	case len(partial) > 2 && startsOver(continuation, partial):
		return cut[:lineStart] + continuation, true
	case startsWithFence:
		name, _ := label(partial)
		return apart, isKnownFile(name) || strings.HasSuffix(partial, ":")
	case slices.Equal(blockNames(glued), blockNames(apart)):
		return glued, true
	case strings.Contains(partial, " ") && strings.ContainsAny(partial[len(partial)-1:], ".:!") && !isKnownFile(lastWord(partial)+first):
		return apart, true
	}
	// "src/ma" and "in.py" are one name, but the model may also have started afresh.
	name, _ := label(first)
	return glued, name == ""
}

// startsOver holds when the cut line comes again before any block does.
func startsOver(continuation, partial string) bool {
	for _, line := range strings.SplitN(continuation, "\n", maxPreambleLines+1) {
		if strings.HasPrefix(line, partial) {
			return true
		}
		if _, isFence := parseFence(line); isFence || isSearchMarker(line) {
			break
		}
	}
	return false
}

func lastWord(text string) string { return text[strings.LastIndexByte(text, ' ')+1:] }

func blockNames(text string) []string {
	var names []string
	for _, b := range scan(text).blocks {
		names = append(names, b.name().path)
	}
	return names
}
