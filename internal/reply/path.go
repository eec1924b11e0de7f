package reply

import (
	"path"
	"strings"
	"unicode"

	"drydock/internal/policy"
)

// cleanPath turns a name as a model wrote it into a path inside the project.
func cleanPath(name string) (string, *Problem) {
	slashed := strings.ReplaceAll(name, `\`, "/")
	if isHostPath(slashed) {
		return "", problem(UnsafePath, name, "it is absolute, so outside the project")
	}
	if strings.HasSuffix(slashed, "/") || strings.ContainsFunc(slashed, unicode.IsControl) {
		return "", problem(UnsafePath, name, "it is not a file name")
	}
	cleaned, err := policy.ContainedPath(slashed)
	if err != nil {
		message := err.Error()
		return "", problem(UnsafePath, name, "%s", strings.TrimSpace(message[strings.LastIndex(message, ":")+1:]))
	}
	return cleaned, nil
}

var hostPath = pattern(`^(?:/|~[\w.-]*(?:/|$)|[A-Za-z]:|\$\{?HOME\}?/|%\w+%/|\w+://)`)

// isHostPath looks at both spellings, since "./~/x" cleans to "~/x".
func isHostPath(name string) bool {
	return hostPath().MatchString(name) || hostPath().MatchString(path.Clean(name))
}

const (
	bareFileNames = "dockerfile containerfile makefile gnumakefile procfile gemfile rakefile pipfile justfile " +
		"jenkinsfile vagrantfile brewfile caddyfile podfile earthfile tiltfile snakefile gradlew mvnw"
	// These are also ordinary words, so they count only in capitals.
	capitalFileNames = "LICENSE LICENCE README NOTICE COPYING AUTHORS CODEOWNERS CHANGELOG VERSION BUILD WORKSPACE CNAME"
	notFileNames     = "e.g i.e node.js vue.js next.js nuxt.js express.js react.js three.js d3.js chart.js asp.net .net " +
		"and/or i/o input/output ci/cd n/a linux/macos macos/linux linux/mac mac/linux html/css request/response"
)

var (
	pathCharacters = pattern(`^(?:[A-Za-z]:)?[\pL\pN\pM_.~/\\@+$%\[\](){}=,&!#-]+$`)
	fileExtension  = pattern(`\.(?:[\pL_][\pL\pN_+-]*|\d\pL\w*)$`)
)

// looksLikePath reports whether a word could only be meant as a file's name.
func looksLikePath(word string) bool {
	if len(word) > maxLabelBytes || !pathCharacters().MatchString(word) || !isBalanced(word) {
		return false
	}
	lower := strings.ToLower(word)
	if among(lower, notFileNames) && (word != lower || !strings.HasSuffix(word, ".js")) {
		return false
	}
	base := word[strings.LastIndexAny(word, `/\`)+1:]
	if strings.Trim(base, ".") == "" || strings.HasSuffix(base, ")") || strings.HasSuffix(base, ".") {
		return false
	}
	return base != word || fileExtension().MatchString(base) || isBareFileName(base)
}

func isBareFileName(base string) bool {
	return among(strings.ToLower(base), bareFileNames) || among(base, capitalFileNames)
}

func isBalanced(word string) bool {
	return strings.Count(word, "(") == strings.Count(word, ")") && strings.Count(word, "[") == strings.Count(word, "]")
}
