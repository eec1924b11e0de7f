package weakening

import (
	"slices"
	"strings"
)

// runnerOption takes one key of jest, vitest or mocha.
func (s settings) runnerOption(key string, values []string) {
	switch key {
	case "testMatch", "testRegex", "roots", "include", "spec", "dir", "projects":
		s.include(key, values...)
	case "testPathIgnorePatterns", "modulePathIgnorePatterns", "exclude", "ignore", "testNamePattern", "grep", "fgrep", "invert", "testResultsProcessor",
		"dry-run", "dryRun", "dangerouslyIgnoreUnhandledErrors", "pass-on-failing-test-suite", "testFailureExitCode":
		s.exclude(key, slices.DeleteFunc(values, func(value string) bool { return value == "false" })...)
	}
}

// sections reads JSON or JavaScript: the objects under these keys, or with none, all of it.
func sections(names ...string) func([]byte) settings {
	return func(content []byte) settings {
		file, found := lex(javascript, string(content)), settings{}
		until := 0
		if len(names) == 0 {
			until = len(file)
		}
		for i := 0; i < len(file); i++ {
			switch key := strings.TrimPrefix(file[i].text, `"`); {
			case file.text(i+1) != ":":
			case among(key, names...):
				until = max(until, file.past(i+2))
			case among(key, "coverage", "typecheck", "deps", "transform", "globals", "benchmark"):
				i = file.past(i+2) - 1
			case i < until:
				var values []string
				for _, t := range file.slice(i+2, file.past(i+2)) {
					if isLiteral(t.text) || t.text == "true" {
						values = append(values, strings.TrimPrefix(t.text, `"`))
					}
				}
				found.runnerOption(key, values)
			}
		}
		return found
	}
}

// mochaLines reads the flat YAML of .mocharc.yml, and the flags of mocha.opts.
func mochaLines(content []byte) settings {
	found, key := settings{}, ""
	for line := range strings.Lines(string(content)) {
		line, _, _ = strings.Cut(line, "#")
		fields := unquotedFields(strings.NewReplacer("[", " ", "]", " ", ", ", " ").Replace(line))
		if len(fields) == 0 {
			continue
		}
		if fields[0] != "-" {
			key = strings.Trim(fields[0], "-:")
		}
		if len(fields) == 1 && strings.HasPrefix(fields[0], "--") {
			fields = append(fields, "true")
		}
		found.runnerOption(key, fields[1:])
	}
	return found
}
