package gitrules

import "strings"

// pattern is a path pattern of an ignore or attributes file. Git's patterns
// work on bytes and have no braces, which rules out the usual glob libraries.
type pattern struct {
	parts      []string // split at slashes
	anchored   bool     // it matches from its file's folder, not any last name
	folderOnly bool
}

func parsePattern(text string) pattern {
	text, folderOnly := strings.CutSuffix(text, "/")
	return pattern{
		parts:      splitParts(strings.TrimPrefix(text, "/")),
		anchored:   strings.Contains(text, "/"),
		folderOnly: folderOnly,
	}
}

// splitParts splits at each slash, escaped or not, but for one in a set such as [^/].
func splitParts(glob string) (parts []string) {
	start := 0
	for i := 0; i < len(glob); {
		literal, next := literalAt(glob, i)
		if glob[i] == '[' {
			width, _ := readSet(glob[i:], 0)
			next = i + max(width, 1)
		} else if literal == '/' {
			parts, start = append(parts, glob[start:i]), next
		}
		i = next
	}
	return append(parts, glob[start:])
}

// matches takes the names that lead from the pattern's folder to a file.
func (p pattern) matches(names []string, isDir bool) bool {
	if p.folderOnly && !isDir {
		return false
	}
	if !p.anchored {
		return matchName(p.parts[0], names[len(names)-1])
	}
	return matchPath(p.parts, names)
}

// matchPath and matchName go back only to the latest wildcard, so no pattern
// can make them take exponential time.
func matchPath(parts, names []string) bool {
	p, n, retryP, retryN := 0, 0, -1, 0
	for n < len(names) {
		switch {
		case p < len(parts) && len(parts[p]) > 1 && strings.Trim(parts[p], "*") == "":
			if p++; p == len(parts) {
				return true
			}
			retryP, retryN = p, n
		case p < len(parts) && matchName(parts[p], names[n]):
			p, n = p+1, n+1
		case retryP >= 0:
			retryN++
			p, n = retryP, retryN
		default:
			return false
		}
	}
	return p == len(parts)
}

func matchName(glob, name string) bool {
	g, n, retryG, retryN := 0, 0, -1, 0
	for n < len(name) {
		if g < len(glob) && glob[g] == '*' {
			g++
			retryG, retryN = g, n
		} else if width := matchByte(glob[g:], name[n]); width > 0 {
			g, n = g+width, n+1
		} else if retryG >= 0 {
			retryN++
			g, n = retryG, retryN
		} else {
			return false
		}
	}
	return strings.Trim(glob[g:], "*") == ""
}

// matchByte returns the width of glob's first element if it matches c, else 0.
func matchByte(glob string, c byte) int {
	switch {
	case glob == "":
		return 0
	case glob[0] == '?':
		return 1
	case glob[0] == '[':
		if width, holds := readSet(glob, c); holds {
			return width
		}
		return 0
	}
	if literal, next := literalAt(glob, 0); next <= len(glob) && literal == c {
		return next
	}
	return 0
}

// literalAt reads one byte that may be escaped. After a lone backslash at the
// end, next lies beyond glob.
func literalAt(glob string, i int) (literal byte, next int) {
	if glob[i] != '\\' {
		return glob[i], i + 1
	}
	return glob[min(i+1, len(glob)-1)], i + 2
}

// readSet returns the width of the set that glob starts with, or 0 if it never ends.
func readSet(glob string, c byte) (width int, holds bool) {
	first := 1
	negated := len(glob) > 1 && (glob[1] == '!' || glob[1] == '^')
	if negated {
		first++
	}
	found := false
	for i := first; i < len(glob); {
		if glob[i] == ']' && i > first {
			return i + 1, found != negated
		}
		if end := i + strings.IndexByte(glob[i:], ']'); strings.HasPrefix(glob[i:], "[:") && end > i+2 && glob[end-1] == ':' {
			found = found || inClass(glob[i+2:end-1], c)
			i = end + 1
			continue
		}
		var low byte
		low, i = literalAt(glob, i)
		high := low
		if i+1 < len(glob) && glob[i] == '-' && glob[i+1] != ']' {
			high, i = literalAt(glob, i+1)
		}
		found = found || c == low || low <= c && c <= high
	}
	return 0, false
}

func inClass(class string, c byte) bool {
	bounds := map[string]string{
		"alnum": "09AZaz", "alpha": "AZaz", "blank": "\t\t  ", "cntrl": "\x00\x1f\x7f\x7f",
		"digit": "09", "graph": "!~", "lower": "az", "print": " ~", "punct": "!/:@[`{~",
		"space": "\t\n\r\r  ", "upper": "AZ", "xdigit": "09AFaf",
	}[class]
	for i := 0; i < len(bounds); i += 2 {
		if bounds[i] <= c && c <= bounds[i+1] {
			return true
		}
	}
	return false
}
