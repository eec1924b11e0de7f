package repo

import (
	"context"
	"path"
	"strings"
	"sync"

	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

// survey compares a folder with its manifest, by the stat of every entry. Work
// can then pass over each subfolder in which, at any depth, nothing has changed:
// a name that comes or goes changes the stat of the folder that holds it.
type survey struct {
	last *manifest
	// changed has the entries that are not as recorded, with their present stats.
	changed map[*entry]nofollow.Stat
	// calm has the recorded stats of the folders that may be passed over, and
	// passed the topmost of those that were.
	calm   map[string]nofollow.Stat
	passed map[string]bool
	// unwatched has the folders whose content the manifest does not list.
	unwatched map[string]bool
	mu        sync.Mutex
}

// blindSurvey passes over nothing.
func blindSurvey(last *manifest) *survey {
	return &survey{last: last, changed: map[*entry]nofollow.Stat{}, calm: map[string]nofollow.Stat{}, passed: map[string]bool{}, unwatched: map[string]bool{}}
}

func takeSurvey(ctx context.Context, root nofollow.Dir, last *manifest) (*survey, error) {
	s := blindSurvey(last)
	err := inChunks(ctx, last.entries, 512, func(chunk []entry) error {
		for prefix, run := range runsByFolder(chunk) {
			s.compare(root, prefix, run)
		}
		return nil
	})
	s.findCalm()
	return s, err
}

func (s *survey) findCalm() {
	for i := range s.last.entries {
		if e := &s.last.entries[i]; e.stat.IsDir() {
			s.calm[e.Path] = e.stat
		}
	}
	for e := range s.changed {
		s.stir(e.Path)
	}
}

// compare takes what cannot be seen for absent.
func (s *survey) compare(root nofollow.Dir, prefix string, run []entry) {
	dir, err := root.Peek(prefix + ".")
	if err == nil {
		defer dir.Close()
	}
	for i := range run {
		var now nofollow.Stat
		if err == nil {
			now, _ = dir.Lstat(run[i].Path[len(prefix):])
		}
		if now != run[i].stat {
			s.mu.Lock()
			s.changed[&run[i]] = now
			s.mu.Unlock()
		}
	}
}

// runsByFolder yields entries that are side by side and share a folder, with its "some/folder/".
func runsByFolder(entries []entry) func(yield func(prefix string, run []entry) bool) {
	return func(yield func(string, []entry) bool) {
		for len(entries) > 0 {
			prefix, _ := path.Split(entries[0].Path)
			count := 1
			for ; count < len(entries); count++ {
				if name, inside := strings.CutPrefix(entries[count].Path, prefix); !inside || strings.Contains(name, "/") {
					break
				}
			}
			if !yield(prefix, entries[:count]) {
				return
			}
			entries = entries[count:]
		}
	}
}

// stir makes sure that the work reaches a path.
func (s *survey) stir(name string) {
	for ; name != "."; name = path.Dir(name) {
		delete(s.calm, name)
	}
}

// stirProducts is for a checkout, whose products are not watched.
func (s *survey) stirProducts() {
	for _, product := range s.last.leftOut {
		s.stir(product)
		s.unwatched[product] = true
	}
}

// unchangedRules lists the manifest's files of rules. If any of them has changed,
// no folder is passed over, since one that is gone would not be met.
func (s *survey) unchangedRules() map[string]bool {
	rules := map[string]bool{}
	for i := range s.last.entries {
		if e := &s.last.entries[i]; isRulesFile(e.Path) {
			if _, changed := s.changed[e]; changed {
				clear(s.calm)
			}
			rules[e.Path] = true
		}
	}
	return rules
}

// passOver reports whether a folder is as it was throughout, and if so notes that.
// The stat must be taken without following links, since the survey's own were not.
func (s *survey) passOver(folder string, now nofollow.Stat) bool {
	if recorded, calm := s.calm[folder]; !calm || recorded != now || liesBelow(folder, s.unwatched) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.passed[folder] = true
	return true
}

// split returns the entries inside the folders that were passed over, with room
// for more, and the files of the commit that are elsewhere.
func (s *survey) split(more int) (carried []entry, others map[string]*entry) {
	carried, others = make([]entry, 0, len(s.last.entries)*min(1, len(s.passed))+more), map[string]*entry{}
	for prefix, run := range runsByFolder(s.last.entries) {
		if liesBelow(prefix, s.passed) {
			carried = append(carried, run...)
			continue
		}
		for i := range run {
			if run[i].Exists() {
				others[run[i].Path] = &run[i]
			}
		}
	}
	return carried, others
}

// differences lists what became of the files in old, and what is new.
func differences(old map[string]*entry, found []entry) (changes []object.Change) {
	present := make(map[string]bool, len(found))
	for _, e := range found {
		if e.Exists() {
			if present[e.Path] = true; old[e.Path] == nil || old[e.Path].Entry != e.Entry {
				changes = append(changes, object.Change{Path: e.Path, New: e.Entry})
			}
		}
	}
	for name := range old {
		if !present[name] {
			changes = append(changes, object.Change{Path: name})
		}
	}
	return changes
}

func isRulesFile(name string) bool {
	name = name[strings.LastIndexByte(name, '/')+1:]
	return name == ignoreFile || name == attributesFile
}

func changesRules(c object.Change) bool { return isRulesFile(c.Path) }
