package plan

import (
	"fmt"
	"strings"
	"unicode"

	"drydock/internal/text"
)

// lineWidth is where a list goes from one line to an item on each.
const lineWidth = 100

// TOML is the plan as a file that Parse reads back. Characters that could hide
// text or steer a terminal are written as escapes.
func (p Plan) TOML() string {
	var out strings.Builder
	writeList(&out, "checks", p.Checks)
	for _, task := range p.Tasks {
		if out.Len() > 0 {
			out.WriteByte('\n')
		}
		out.WriteString("[[task]]\n")
		writeText(&out, "id", task.ID)
		writeText(&out, "goal", task.Goal)
		writeList(&out, "acceptance", task.Acceptance)
		writeList(&out, "paths", task.Paths)
		writeList(&out, "after", task.After)
		writeText(&out, "worker", task.Worker)
		writeText(&out, "command", task.Command)
		writeList(&out, "checks", task.Checks)
	}
	return out.String()
}

func writeText(out *strings.Builder, key, value string) {
	if value != "" {
		fmt.Fprintf(out, "%s = %s\n", key, quote(value))
	}
}

func writeList(out *strings.Builder, key string, values []string) {
	if len(values) == 0 {
		return
	}
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = quote(value)
	}
	line := fmt.Sprintf("%s = [%s]", key, strings.Join(quoted, ", "))
	if len(values) > 1 && (len(line) > lineWidth || strings.Contains(line, "\n")) {
		line = fmt.Sprintf("%s = [\n  %s,\n]", key, strings.Join(quoted, ",\n  "))
	}
	out.WriteString(line + "\n")
}

// quote prefers the kind of string that needs no escapes, so that shell text
// reads as it runs.
func quote(s string) string {
	multiline := strings.Contains(s, "\n")
	if strings.ContainsAny(s, `"\`) && !strings.ContainsFunc(s, hidden) {
		switch {
		case !multiline && !strings.Contains(s, "'"):
			return "'" + s + "'"
		case strings.Contains(s, "'''") || strings.HasSuffix(s, "'"):
		case multiline:
			return "'''\n" + s + "'''"
		default:
			return "'''" + s + "'''"
		}
	}
	var escaped strings.Builder
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			escaped.WriteString(`\` + string(r))
		case hidden(r) && r > 0xFFFF:
			fmt.Fprintf(&escaped, `\U%08X`, r)
		case hidden(r):
			fmt.Fprintf(&escaped, `\u%04X`, r)
		default:
			escaped.WriteRune(r)
		}
	}
	if multiline {
		return `"""` + "\n" + escaped.String() + `"""`
	}
	return `"` + escaped.String() + `"`
}

func hidden(r rune) bool {
	if ' ' <= r && r <= '~' || r == '\n' || r == '\t' {
		return false
	}
	return r == unicode.ReplacementChar || unicode.IsControl(r) || text.Visible(string(r)) != string(r)
}
