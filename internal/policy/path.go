// Package policy holds Drydock's pure rules: which paths may be written, what
// the gates mean, the limits, and the user's configuration.
package policy

import (
	"path"
	"strings"
	"unicode"

	"drydock/internal/fault"
)

// The longest path and name that Linux file systems take.
const (
	maxPathBytes = 4000
	maxNameBytes = 255
)

// ContainedPath cleans a slash-separated path that should name a file of the
// project. It refuses one that is absolute, climbs out, or enters a Git folder.
// Links are the file system's matter: package repo refuses those that lead out.
func ContainedPath(name string) (string, error) {
	refuse := func(why string) (string, error) {
		return "", fault.New("unsafe_path", "unsafe path %q: %s", name, why).
			WithFix("Use a path relative to the project's folder, outside .git.")
	}
	cleaned := path.Clean(name)
	switch {
	case cleaned == "." || strings.ContainsRune(name, 0):
		return refuse("it is not a file name")
	case path.IsAbs(cleaned):
		return refuse("it is absolute")
	case cleaned == ".." || strings.HasPrefix(cleaned, "../"):
		return refuse("it is outside the project")
	case len(cleaned) > maxPathBytes:
		return refuse("it is too long")
	}
	for part := range strings.SplitSeq(cleaned, "/") {
		if len(part) > maxNameBytes {
			return refuse("a name in it is too long")
		}
		if IsGitFolder(part) {
			return refuse("it is inside .git")
		}
	}
	return cleaned, nil
}

// IsGitFolder reports whether some file system would open ".git" for this name:
// many ignore case, HFS+ ignores format characters, and NTFS ignores trailing
// dots, spaces and stream names and has a short alias.
func IsGitFolder(name string) bool {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, name)
	if end := strings.IndexAny(visible, `:\`); end >= 0 {
		visible = visible[:end]
	}
	visible = strings.TrimRight(visible, ". ")
	return strings.EqualFold(visible, ".git") || strings.EqualFold(visible, "git~1")
}
