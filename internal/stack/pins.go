package stack

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// requirement splits a line of requirements.txt into name, extras, version
// range, and the rest: a marker or comment. URLs and options do not match.
var requirement = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*([A-Za-z0-9][A-Za-z0-9._-]*)\s*?(\[[^\]]*\])?(\s*[<>=!~][^;#\\]*?)?(\s*[;#].*|\s*)$`)
})

// PythonName is a package's name in the form in which indexes compare it.
func PythonName(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_.", r) }), "-")
}

func requirementNames(lines []string) []string {
	var names []string
	for _, line := range lines {
		if parts := requirement().FindStringSubmatch(line); parts != nil {
			names = append(names, PythonName(parts[1]))
		}
	}
	return names
}

// PinRequirements fixes each requirement at its installed version, and lists
// the other installed packages after them. pip has no lock file of its own.
func PinRequirements(source string, installed map[string]string) string {
	if len(installed) == 0 || strings.Contains(source, "--hash") {
		return source
	}
	unlisted := maps.Clone(installed)
	for _, tool := range []string{"pip", "setuptools", "wheel"} {
		delete(unlisted, tool)
	}
	lineEnd := "\n"
	if strings.Contains(source, "\r\n") {
		lineEnd = "\r\n"
	}
	var lines []string
	for line := range strings.Lines(source) {
		line = strings.TrimRight(line, "\r\n")
		if parts := requirement().FindStringSubmatch(line); parts != nil {
			name := PythonName(parts[1])
			if version, ok := installed[name]; ok && !isExact(parts[3]) {
				line = parts[1] + parts[2] + "==" + version + parts[4]
			}
			delete(unlisted, name)
		}
		lines = append(lines, line)
	}
	for _, name := range slices.Sorted(maps.Keys(unlisted)) {
		lines = append(lines, name+"=="+unlisted[name])
	}
	if len(lines) == 0 {
		return source
	}
	return strings.Join(lines, lineEnd) + lineEnd
}

func isExact(versions string) bool {
	return strings.HasPrefix(strings.TrimSpace(versions), "==") && !strings.Contains(versions, "*")
}
