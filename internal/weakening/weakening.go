// Package weakening finds changes that make a project's checks prove less:
// tests that are deleted, skipped or hollowed, and changes to what a check runs.
// It reads text and runs nothing. docs/verdicts.md says what it sees and misses.
package weakening

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"drydock/internal/event"
)

// maxFileBytes bounds the time and memory that one file can take.
const maxFileBytes = 1 << 20

// Change is one file that differs between the base and the result.
type Change struct {
	// OldPath is set for a renamed file.
	Path, OldPath string
	// Before and After are nil where the file is absent.
	Before, After []byte
}

// Matters reports whether Find needs a changed file. Ask for both names of a renamed one.
func Matters(file string, checks []string) bool {
	if mayHoldTests(file) || !foreign(file) && (settingsReader(file) != nil || isScript(file) || isMakefile(file)) {
		return true
	}
	named := slices.ContainsFunc(checks, func(check string) bool { return strings.Contains(check, path.Base(file)) })
	return named && slices.Contains(Consulted(checks), file)
}

// Consulted lists the files through which the checks may start others. Given to
// Find although they are unchanged, they let it follow "make test" to a script.
func Consulted(checks []string) []string { return follow(checks, nil).consulted() }

// Find returns a few reasons to look at the changes, or none.
func Find(changes []Change, checks []string) []event.Reason {
	var found findings
	var before, after []*unit
	renamed, files := map[string]string{}, map[string]Change{}
	changes = slices.SortedFunc(slices.Values(changes), func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	for i, c := range changes {
		if max(len(c.Before), len(c.After)) > maxFileBytes {
			if held := c.Before != nil && (languageOf(c.Path) != rust || bytes.Contains(c.Before, []byte("test]"))); held && !bytes.Equal(c.Before, c.After) {
				found.add(testWeakened, c.Path, "changed, and too large to compare", path.Base(c.Path))
			}
			changes[i] = Change{}
			continue
		}
		old := cmp.Or(c.OldPath, c.Path)
		if old != c.Path {
			renamed[old] = c.Path
			if _, replaced := files[old]; !replaced {
				files[old] = Change{Path: old, Before: c.Before}
			}
			files[c.Path] = Change{Path: c.Path, After: c.After}
		} else {
			files[old] = Change{Path: old, Before: firstPresent(c.Before, files[old].Before), After: c.After}
		}
		before, after = append(before, readUnits(old, c.Before, checks)...), append(after, readUnits(c.Path, c.After, checks)...)
	}
	compareTests(before, after, renamed, &found)
	reach := follow(checks, files)
	reach.report(&found)
	compareSettings(changes, reach, &found)
	return found.reasons()
}

func firstPresent(a, b []byte) []byte {
	if a != nil {
		return a
	}
	return b
}
