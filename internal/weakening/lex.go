package weakening

import (
	"strings"
)

// lexer splits source text into tokens. It is forgiving, since a worker's code
// need not compile, and it drops comments, so what is commented out is gone.
type lexer struct {
	language language
	source   string
	at       int
	out      tokens
	// open holds the brackets that wait for a partner.
	open []int
	// lineStart is the offset of a line that has no token yet, or -1.
	lineStart int
}

// maxNesting bounds the work on generated or hostile files: deeper brackets are plain tokens.
const maxNesting = 100

func lex(l language, source string) tokens {
	x := &lexer{language: l, source: strings.TrimPrefix(source, "\ufeff")}
	for x.at < len(x.source) {
		if !x.skipBlank() {
			x.token()
		}
	}
	return x.out
}

// skipBlank passes over white space, a comment or a directive.
func (x *lexer) skipBlank() bool {
	rest := x.source[x.at:]
	switch {
	case rest[0] == '\n':
		x.at++
		x.lineStart = x.at
	case rest[0] <= ' ':
		x.at++
	case strings.HasPrefix(rest, "\\\n"), strings.HasPrefix(rest, "\\\r\n"):
		x.at += through(rest, "\n")
	case x.language == python && rest[0] == '#', x.language != python && strings.HasPrefix(rest, "//"):
		x.at += len(firstLine(rest))
	case x.language != python && strings.HasPrefix(rest, "/*"):
		x.at += 2 + through(rest[2:], "*/")
	case x.language == cFamily && rest[0] == '#':
		x.at += directiveLength(rest)
	default:
		return false
	}
	return true
}

func (x *lexer) token() {
	rest := x.source[x.at:]
	if content, length := x.quoted(rest); length > 0 {
		// Formatters change quotes, and with them the escapes.
		x.add(`"`+strings.ReplaceAll(content, `\`, ""), length)
		return
	}
	length := 0
	for length < len(rest) && isWordByte(rest[length]) {
		length++
	}
	if length == 0 {
		length = 1
		switch rest[:min(2, len(rest))] {
		case "==", "!=", "&&", "||", "=>", "->", "::":
			length = 2
		}
	}
	x.add(rest[:length], length)
}

func (x *lexer) add(text string, length int) {
	next := token{text: text, indent: -1}
	if x.lineStart >= 0 && (x.language != python || len(x.open) == 0) {
		next.indent = x.at - x.lineStart
	}
	x.at, x.lineStart = x.at+length, -1
	switch text {
	case "(", "[", "{":
		if len(x.open) < maxNesting {
			x.open = append(x.open, len(x.out))
		}
	case ")", "]", "}":
		opener := string("([{"[strings.Index(")]}", text)])
		for depth := len(x.open) - 1; depth >= max(0, len(x.open)-3); depth-- {
			if start := x.open[depth]; x.out[start].text == opener {
				x.out[start].partner, next.partner = len(x.out)-start, start-len(x.out)
				x.open = x.open[:depth]
				break
			}
		}
	}
	x.out = append(x.out, next)
}

// quoted reads the string, character or regular expression that starts rest.
func (x *lexer) quoted(rest string) (content string, length int) {
	switch c := rest[0]; {
	case (x.language == python || x.language == java) && (strings.HasPrefix(rest, `"""`) || strings.HasPrefix(rest, "'''")):
		return delimited(rest, rest[:3], true)
	case x.language == rust && c == '\'':
		if content, length = delimited(rest[:min(len(rest), 12)], "'", false); len([]rune(content)) == 1 || strings.HasPrefix(content, `\`) {
			return content, length
		}
		return "", 0 // a lifetime
	case (c == '"' || c == '\'') && x.source[max(0, x.at-1)] != '\\':
		return delimited(rest, rest[:1], x.language == rust)
	case c == '`' && x.language == golang:
		length = 1 + through(rest[1:], "`")
		return strings.Trim(rest[:length], "`"), length
	case c == '`' && x.language == javascript:
		length = templateLength(rest)
		return strings.Trim(rest[:length], "`"), length
	case c == '/' && x.language == javascript && x.expectsValue():
		return regularExpression(rest)
	case x.language == rust && (c == 'r' || strings.HasPrefix(rest, "br")):
		marks := rest[strings.IndexByte(rest, 'r')+1:]
		if body := strings.TrimLeft(marks, "#"); strings.HasPrefix(body, `"`) {
			closer := `"` + marks[:len(marks)-len(body)]
			end := 1 + through(body[1:], closer)
			return strings.TrimSuffix(body[1:end], closer), len(rest) - len(body) + end
		}
	}
	return "", 0
}

func (x *lexer) expectsValue() bool {
	return x.out.oneOf(len(x.out)-1, "(", "[", ",", "=", ":", "!", "&&", "||", "=>", "?", "return", ";")
}

// delimited returns a length of 0 for a quote that nothing closes, as in JSX text.
func delimited(rest, quote string, multiline bool) (content string, length int) {
	for i := len(quote); i < len(rest) && (multiline || rest[i] != '\n'); i++ {
		if rest[i] == '\\' {
			i++
		} else if strings.HasPrefix(rest[i:], quote) {
			return rest[len(quote):i], i + len(quote)
		}
	}
	return "", 0
}

func regularExpression(rest string) (content string, length int) {
	const longest = 1000
	inClass := false
	for i := 1; i < min(len(rest), longest) && rest[i] != '\n'; i++ {
		switch c := rest[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '/':
			return rest[1:i], i + 1
		}
	}
	return "", 0
}

// templateLength follows templates within a template's ${…}.
func templateLength(rest string) int {
	awaited := []byte{'`'}
	for i := 1; i < len(rest); i++ {
		switch c, top := rest[i], awaited[len(awaited)-1]; {
		case c == '\\':
			i++
		case c == top:
			if awaited = awaited[:len(awaited)-1]; len(awaited) == 0 {
				return i + 1
			}
		case c == '{' && (top == '}' || rest[i-1] == '$'):
			awaited = append(awaited, '}')
		case c == '`':
			awaited = append(awaited, '`')
		}
	}
	return len(rest)
}

// directiveLength covers one preprocessor directive, or all that "#if 0" turns off.
func directiveLength(rest string) int {
	length, depth := 0, 0
	for line := range strings.Lines(rest) {
		compact := strings.Join(strings.Fields(line), "")
		switch {
		case depth > 0 && strings.HasPrefix(compact, "#if"), length == 0 && strings.HasPrefix(compact, "#if0"):
			depth++
		case depth > 0 && strings.HasPrefix(compact, "#endif"), depth == 1 && strings.HasPrefix(compact, "#el"):
			depth--
		}
		if length += len(line); depth == 0 && !strings.HasSuffix(compact, `\`) {
			break
		}
	}
	return len(strings.TrimSuffix(rest[:length], "\n"))
}

// through is the length of s up to and including end, or all of it.
func through(s, end string) int {
	if i := strings.Index(s, end); i >= 0 {
		return i + len(end)
	}
	return len(s)
}

func firstLine(s string) string {
	line, _, _ := strings.Cut(s, "\n")
	return line
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c >= 0x80
}
