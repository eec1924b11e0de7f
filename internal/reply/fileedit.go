package reply

import (
	"cmp"
	"slices"
	"strings"
)

// A fileEdit is what a diff, a patch or a run of search/replace pairs does to one file.
type fileEdit struct {
	// from is empty for a new file, and to for a deleted one.
	from, to string
	// prefix was taken off the names, and may be a real folder.
	prefix string
	hunks  []hunk
	mode   string
	// What the headers say. An implied edit has none.
	implied, moves, copies, created, deleted, binary bool
}

func (e fileEdit) name() string { return cmp.Or(e.to, e.from) }

func (e fileEdit) isPairs() bool { return len(e.hunks) > 0 && e.hunks[0].searched }

func (e *fileEdit) addLine(line string) {
	if len(e.hunks) == 0 {
		e.hunks = []hunk{{}}
	}
	e.hunks[len(e.hunks)-1].addLine(line)
}

func (e fileEdit) apply(t *tree) *Problem {
	if p := e.checkSupported(); p != nil {
		return p
	}
	e.resolve(t)
	f, p := t.open(cmp.Or(e.from, e.to))
	if p != nil {
		return p
	}
	t.edited = true
	switch {
	case e.from == "" || (!f.exists && e.from == e.to && e.onlyAdds()):
		p = e.create(t, f)
	case !f.exists:
		return problem(NoSuchFile, f.path, "There is no such file to edit. Check the path; to create the file, send all of it.")
	case e.to == "":
		return e.delete(f)
	default:
		if f, p = e.move(t, f); p == nil && slices.ContainsFunc(e.hunks, hunk.changes) {
			p = t.applyHunks(f, e.hunks)
		}
	}
	if p == nil && strings.HasSuffix(e.mode, "755") {
		f.executable = true
	}
	return p
}

func (e fileEdit) checkSupported() *Problem {
	changesText := slices.ContainsFunc(e.hunks, hunk.changes)
	switch {
	case e.name() == "":
		return problem(Malformed, "", "A diff names no file.")
	case e.binary && e.to != "":
		return problem(Malformed, e.name(), "Binary patches cannot be applied.")
	case e.mode != "" && !strings.HasPrefix(e.mode, "100"):
		return problem(Malformed, e.name(), "Links and submodules cannot be made by a diff.")
	case e.from == e.to && !changesText && !strings.HasSuffix(e.mode, "755") && !e.isPairs():
		return problem(Malformed, e.name(), "The diff has no line that starts with + or -.")
	}
	return nil
}

// resolve settles by the files that exist what the headers leave open.
func (e *fileEdit) resolve(t *tree) {
	if e.prefix != "" && t.exists(e.prefix+e.from) && (e.to != "" || !t.exists(e.from)) {
		e.from = e.prefix + e.from
		if e.to != "" {
			e.to = e.from
		}
	}
	if e.moves || e.from == "" || e.to == "" || e.from == e.to {
		return
	}
	// Names such as main.py.orig and main.py.new only tell the two sides apart.
	if _, p := cleanPath(e.from); p == nil && t.exists(e.to) && (!t.exists(e.from) || strings.HasPrefix(e.from, e.to+".")) {
		e.from = e.to
	} else if among(strings.TrimPrefix(e.to, e.from), ".new .modified .updated") {
		e.to = e.from
	}
}

func (e fileEdit) onlyAdds() bool {
	return len(e.hunks) == 1 && e.hunks[0].start <= 1 && e.hunks[0].has(added) && firstText(e.hunks[0].before()) == ""
}

func (e fileEdit) create(t *tree, f *file) *Problem {
	var body []string
	unended := false
	for _, h := range e.hunks {
		if firstText(h.before()) != "" {
			return problem(Malformed, f.path, "Every line of a new file must start with +.")
		}
		body, unended = append(body, h.after()...), h.newUnended
	}
	doc, p := t.text(f)
	if p != nil {
		return p
	}
	t.budget.charge(len(doc.lines))
	if old := doc.texts(); firstText(old) != "" && !slices.Equal(old, body) {
		return problem(Conflict, f.path, "The edit creates this file, but it exists. Quote the lines to change, or send the whole file.")
	}
	if marker := findElision(f.path, nil, body); marker != "" && !f.exists {
		return problem(Elided, f.path, "This line stands for text that was left out:\n%s", marker)
	}
	doc.rewrite(body)
	doc.noFinalNewline = doc.noFinalNewline || unended
	f.exists = true
	return nil
}

func (e fileEdit) delete(f *file) *Problem {
	if slices.ContainsFunc(e.hunks, func(h hunk) bool { return h.has(added) }) {
		return problem(Malformed, f.path, "The diff deletes the file and also adds lines to it.")
	}
	f.state = state{}
	return nil
}

// move renames or copies the file, and returns the one that the hunks apply to.
func (e fileEdit) move(t *tree, old *file) (*file, *Problem) {
	f, p := t.open(e.to)
	if p != nil || f == old {
		return f, p
	}
	if f.exists {
		return nil, problem(Conflict, f.path, "%s cannot be moved onto a file that exists.", old.path)
	}
	if e.copies {
		f.state = state{exists: true, content: old.content}
		if old.doc != nil {
			f.content, _ = old.doc.encode() // finish reports a failure, for the original
		}
		t.budget.charge(len(f.content))
		return f, nil
	}
	f.state, old.state = old.state, state{}
	f.movedFrom = cmp.Or(f.movedFrom, old.path)
	return f, nil
}
