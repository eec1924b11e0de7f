package reply

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
)

// A tree is the project as the reply's edits so far have left it.
type tree struct {
	source   Source
	files    map[string]*file
	budget   budget
	problems []Problem
	// edited is set once the reply has tried to change a file.
	edited bool
	strays []stray
}

type file struct {
	path    string
	before  []byte
	existed bool
	state
}

// state is the part of a file that a rename moves.
type state struct {
	exists     bool
	content    []byte    // until doc is set
	doc        *document // set by the first edit of the text
	executable bool
	movedFrom  string
}

func newTree(source Source) *tree { return &tree{source: source, files: map[string]*file{}} }

func (t *tree) report(p *Problem) {
	if p != nil {
		t.problems = append(t.problems, *p)
	}
}

// isHopeless holds once a reply is refused for so much that placing more edits is waste.
func (t *tree) isHopeless() bool { return t.budget.spent() || len(t.problems) >= enoughProblems }

// open is the only way to a file, so that no path escapes cleanPath.
func (t *tree) open(name string) (*file, *Problem) {
	cleaned, p := cleanPath(name)
	if p != nil {
		return nil, p
	}
	if f, ok := t.files[cleaned]; ok {
		return f, nil
	}
	content, err := t.source.ReadFile(cleaned)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, problem(Unreadable, cleaned, "The file cannot be read: %v.", err)
	}
	t.budget.charge(len(content) / 4)
	f := &file{path: cleaned, before: content, existed: err == nil, state: state{exists: err == nil, content: content}}
	t.files[cleaned] = f
	return f, nil
}

func (t *tree) exists(name string) bool {
	f, p := t.open(name)
	return p == nil && f.exists
}

// text returns the file's document, which is empty when there is no file.
func (t *tree) text(f *file) (*document, *Problem) {
	if f.doc != nil {
		return f.doc, nil
	}
	lines := max(bytes.Count(f.content, []byte("\n")), bytes.Count(f.content, []byte("\r")))
	t.budget.charge(len(f.content)/4 + 10*lines)
	if len(f.content) > maxFileBytes || lines > maxFileLines {
		return nil, problem(TooLarge, f.path, "A file over %d MiB or %d lines cannot be edited.", maxFileBytes>>20, maxFileLines)
	}
	doc, ok := decode(f.content)
	if !ok {
		return nil, problem(Unreadable, f.path, "The file is binary. It can only be renamed or deleted.")
	}
	f.doc = doc
	return doc, nil
}

// finish returns all the changes, or all the problems.
func (t *tree) finish() ([]Change, error) {
	t.reportStrays()
	if !t.edited && !slices.ContainsFunc(t.problems, func(p Problem) bool { return p.Cause != Unnamed }) {
		t.report(problem(NoFiles, "", "Send each file as its path on a line and its content in a fenced block, or as a diff."))
	}
	var changes []Change
	for _, name := range slices.Sorted(maps.Keys(t.files)) {
		if change, changed := t.change(t.files[name]); changed {
			changes = append(changes, change)
		}
	}
	if len(t.problems) > 0 {
		return nil, &Refusal{Problems: slices.Compact(t.problems)}
	}
	return changes, nil
}

func (t *tree) change(f *file) (change Change, changed bool) {
	if !f.exists {
		return Change{Path: f.path, Delete: true}, f.existed
	}
	change = Change{Path: f.path, Content: f.content, Executable: f.executable}
	if f.doc != nil {
		var unfit string
		if change.Content, unfit = f.doc.encode(); unfit != "" {
			t.report(problem(Encoding, f.path, "The file is in Latin-1, which cannot hold this line. Use other characters, or escapes:\n%s", unfit))
		}
	}
	if old := t.files[f.movedFrom]; old != nil && old.existed && !old.exists {
		change.RenamedFrom = old.path
	}
	for folder := path.Dir(f.path); folder != "."; folder = path.Dir(folder) {
		if other := t.files[folder]; other != nil && other.exists {
			t.report(problem(Conflict, f.path, "%s cannot be both a file and a folder.", folder))
		}
	}
	return change, !f.existed || f.executable || !bytes.Equal(f.before, change.Content)
}
