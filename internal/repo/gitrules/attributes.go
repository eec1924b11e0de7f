package gitrules

import (
	"slices"
	"strconv"
	"strings"
)

// The states of an attribute that has no value. No value can hold a space.
const (
	set         = " set"
	unset       = " unset"
	unspecified = ""
)

type assignment struct{ name, value string }

// attributeRule is a line of an attributes file: for a pattern, or a macro.
type attributeRule struct {
	pattern
	macro       string
	depth       int
	assignments []assignment
}

func (r *Rules) parseAttributes(text string) (rules []attributeRule) {
	for _, line := range lines(text) {
		line = strings.TrimLeft(line, " \t")
		glob, rest := cutPattern(line)
		if glob == "" || line[0] == '#' || glob[0] == '!' {
			continue
		}
		rule := attributeRule{depth: len(r.folder)}
		if macro, isMacro := strings.CutPrefix(glob, "[attr]"); !isMacro || macro == "" {
			rule.pattern = parsePattern(r.fold(glob))
		} else if rule.macro = macro; rule.depth > 0 {
			continue // Git takes macros only at the top.
		}
		for field := range strings.FieldsSeq(rest) {
			rule.assignments = append(rule.assignments, parseAssignment(field))
		}
		rules = append(rules, rule)
	}
	return rules
}

func cutPattern(line string) (glob, rest string) {
	if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
		glob, _ = strconv.Unquote(quoted)
		return glob, line[len(quoted):]
	}
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return line[:end], line[end:]
	}
	return line, ""
}

func parseAssignment(field string) assignment {
	name, value, hasValue := strings.Cut(field, "=")
	switch {
	case field[0] == '-':
		return assignment{name[1:], unset}
	case field[0] == '!':
		return assignment{name[1:], unspecified}
	case hasValue:
		return assignment{name, value}
	}
	return assignment{name, set}
}

// attributesOf goes from the strongest rule down; the first to name an
// attribute decides it.
func (r *Rules) attributesOf(name string) map[string]string {
	var values map[string]string
	names := r.pathTo(name)
	for _, rules := range [][]attributeRule{r.info, r.attributes} {
		for _, rule := range slices.Backward(rules) {
			if rule.macro == "" && rule.matches(names[rule.depth:], false) {
				if values == nil {
					values = map[string]string{}
				}
				r.assign(values, rule.assignments)
			}
		}
	}
	return values
}

func (r *Rules) assign(values map[string]string, assignments []assignment) {
	for _, a := range slices.Backward(assignments) {
		if _, decided := values[a.name]; decided {
			continue
		}
		if values[a.name] = a.value; a.value == set {
			r.assign(values, r.macro(a.name))
		}
	}
}

func (r *Rules) macro(name string) []assignment {
	for _, rules := range [][]attributeRule{r.info, r.attributes} {
		for _, rule := range slices.Backward(rules) {
			if rule.macro == name {
				return rule.assignments
			}
		}
	}
	return nil
}

// Conversion returns how a regular file in the folder is converted.
func (r *Rules) Conversion(name string) Conversion {
	values := r.attributesOf(name)
	c := Conversion{Filter: valueOf(values["filter"])}
	if c.Filter == "lfs" {
		return c // Git would convert the pointer, never the real content.
	}
	c.ident = values["ident"] == set
	c.encoding = strings.ToUpper(valueOf(values["working-tree-encoding"]))
	c.endings, c.crlf = r.lineEndings(values)
	return c
}

func valueOf(state string) string {
	if state == set || state == unset {
		return ""
	}
	return state
}

func (r *Rules) lineEndings(values map[string]string) (mode endings, crlf bool) {
	text, eol, auto := values["text"], values["eol"], r.settings.AutoCRLF
	if !slices.Contains([]string{set, unset, "auto", "input"}, text) {
		text = values["crlf"]
	}
	hasEOL := eol == "lf" || eol == "crlf"
	switch {
	case text == unset:
		return keepEndings, false
	case text == "auto":
		mode = normaliseIfText
	case text == set || text == "input" || hasEOL:
		mode = normalise
	case auto == "true" || auto == "input":
		mode = normaliseIfText
	default:
		return keepEndings, false
	}
	if hasEOL || text == "input" {
		return mode, eol == "crlf"
	}
	return mode, auto == "true" || auto != "input" && r.settings.CRLF
}
