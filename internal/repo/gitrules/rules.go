// Package gitrules applies Git's ignore rules, attributes and built-in
// conversions. It reads no file and runs no program, so a project's rules can
// decide what bytes are stored but never what is executed.
package gitrules

import (
	"slices"
	"strings"
)

// Settings are the rules that do not come from files in the working tree.
type Settings struct {
	AutoCRLF         string // core.autocrlf: "true", "input" or "false"
	CRLF             bool   // core.eol is crlf
	IgnoreCase       bool
	Excludes         string // the global excludes, then info/exclude
	GlobalAttributes string
	InfoAttributes   string
}

// Rules are the rules in force in one folder. They never change once made.
type Rules struct {
	settings   *Settings
	folder     []string     // the names that lead here from the top
	ignores    []ignoreRule // later ones win
	attributes []attributeRule
	info       []attributeRule // these win over all others
}

// New returns the rules at the top of a working tree, given the content of the
// .gitignore and .gitattributes there.
func New(settings Settings, ignore, attributes string) *Rules {
	r := &Rules{settings: &settings}
	r.ignores = append(r.parseIgnores(settings.Excludes), r.parseIgnores(ignore)...)
	r.attributes = slices.Concat(r.parseAttributes("[attr]binary -diff -merge -text"),
		r.parseAttributes(settings.GlobalAttributes), r.parseAttributes(attributes))
	r.info = r.parseAttributes(settings.InfoAttributes)
	return r
}

// Enter returns the rules in a subfolder, given the content of its own files.
func (r *Rules) Enter(name, ignore, attributes string) *Rules {
	inner := *r
	inner.folder = r.pathTo(name)
	inner.ignores = append(slices.Clip(r.ignores), inner.parseIgnores(ignore)...)
	inner.attributes = append(slices.Clip(r.attributes), inner.parseAttributes(attributes)...)
	return &inner
}

func (r *Rules) pathTo(name string) []string { return append(slices.Clip(r.folder), r.fold(name)) }

func (r *Rules) fold(text string) string {
	if !r.settings.IgnoreCase {
		return text
	}
	folded := []byte(text)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return string(folded)
}

func lines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff")+"\n", "\r\n", "\n"), "\n")
}

type ignoreRule struct {
	pattern
	line    string
	depth   int // of the folder that holds the rule's file
	negated bool
}

func (r *Rules) parseIgnores(text string) (rules []ignoreRule) {
	for _, line := range lines(text) {
		if line = trimUnescapedSpaces(line); line != "" && line[0] != '#' {
			glob, negated := strings.CutPrefix(line, "!")
			rules = append(rules, ignoreRule{parsePattern(r.fold(glob)), line, len(r.folder), negated})
		}
	}
	return rules
}

func trimUnescapedSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	return line[:min(len(line), len(trimmed)+backslashes%2)]
}

// Ignores reports whether a rule ignores this name in the folder. All that is
// inside an ignored folder is ignored too, which is for the caller to track.
func (r *Rules) Ignores(name string, isDir bool) bool {
	if len(r.ignores) == 0 {
		return false
	}
	names := r.pathTo(name)
	for i := len(r.ignores) - 1; i >= 0; i-- {
		if rule := &r.ignores[i]; rule.matches(names[rule.depth:], isDir) {
			return !rule.negated
		}
	}
	return false
}

// InheritedIgnores returns an ignore file for a working tree that has this
// folder as its top. Anchored rules of the folders above cannot be carried over.
func (r *Rules) InheritedIgnores() string {
	var text strings.Builder
	for _, rule := range r.ignores {
		if !rule.anchored || rule.depth == len(r.folder) {
			text.WriteString(rule.line + "\n")
		}
	}
	return text.String()
}
