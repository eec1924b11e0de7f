package repo

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"drydock/internal/repo/object"
)

// put stores a commit that holds just these files.
func (w *world) put(content files) string {
	w.Helper()
	batch := w.objects.NewBatch()
	defer batch.Discard()
	var entries []object.Entry
	for name, value := range content {
		mode := uint32(object.ModeFile)
		if rest, found := strings.CutPrefix(value, executable); found {
			mode, value = object.ModeExecutable, rest
		} else if rest, found := strings.CutPrefix(value, linkTo); found {
			mode, value = object.ModeLink, rest
		}
		id, err := batch.Put("blob", []byte(value))
		w.ok(err)
		entries = append(entries, object.Entry{Path: name, Mode: mode, ID: id})
	}
	commit, err := w.commit(batch, entries, "", "test")
	w.ok(err)
	return commit
}

// poem is twenty lines, of which those that are named differ from the usual.
func poem(title string, changed map[int]string) string {
	var text strings.Builder
	for i := range 20 {
		fmt.Fprintf(&text, "%s, line %d%s\n", strings.Repeat(title, 5), i, changed[i])
	}
	return text.String()
}

func (w *world) combine(base, ours, theirs files) Combined {
	w.Helper()
	combined, err := w.Combine(ctx, w.put(ours), w.put(base), w.put(theirs), "Combined")
	w.ok(err)
	return combined
}

func TestCombine(t *testing.T) {
	plain, top, bottom := poem("a", nil), poem("a", map[int]string{0: "!"}), poem("a", map[int]string{19: "!"})
	both, rival := poem("a", map[int]string{0: "!", 19: "!"}), poem("a", map[int]string{0: "?"})
	base := files{"dir/a": plain, "dir/b": poem("b", nil), "binary": "\x000"}
	moved := files{"dir/a": removed, "dir/b": removed, "new/a": plain, "new/b": base["dir/b"]}
	w := newWorld(t, nil)
	for name, c := range map[string]struct {
		ours, theirs, want files // want is what lands on top of ours.
		conflicts          []string
	}{
		"other files":       {files{"dir/a": top}, files{"dir/b": removed}, files{"dir/b": removed}, nil},
		"folder emptied":    {files{"dir/a": removed}, files{"dir/b": removed}, files{"dir/b": removed}, nil},
		"other lines":       {files{"dir/a": top}, files{"dir/a": bottom}, files{"dir/a": both}, nil},
		"mode and content":  {files{"dir/a": top}, files{"dir/a": executable + plain}, files{"dir/a": executable + top}, nil},
		"we renamed":        {moved, files{"dir/a": top}, files{"new/a": top}, nil},
		"they renamed":      {files{"dir/a": top}, moved, files{"dir/a": removed, "dir/b": removed, "new/a": top, "new/b": base["dir/b"]}, nil},
		"same lines":        {files{"dir/a": top}, files{"dir/a": rival}, nil, []string{"dir/a"}},
		"binary":            {files{"binary": "\x001"}, files{"binary": "\x002"}, nil, []string{"binary"}},
		"mode":              {files{"x": "x"}, files{"x": executable + "x"}, nil, []string{"x"}},
		"link and file":     {files{"x": "x"}, files{"x": linkTo + "y"}, nil, []string{"x"}},
		"we deleted":        {files{"dir/a": removed}, files{"dir/a": top}, nil, []string{"dir/a"}},
		"they deleted":      {files{"dir/a": top}, files{"dir/a": removed}, nil, []string{"dir/a"}},
		"our file":          {files{"x": "x"}, files{"x/y": "y"}, nil, []string{"x"}},
		"our folder":        {files{"x/y": "y"}, files{"x": "x"}, nil, []string{"x"}},
		"renamed conflict":  {files{"dir/a": top}, files{"dir/a": removed, "z": rival}, nil, []string{"dir/a", "z"}},
		"renamed onto ours": {files{"z": "z"}, files{"dir/a": removed, "z": plain}, nil, []string{"dir/a", "z"}},
		"two renames":       {files{"dir/a": removed, "y": plain}, files{"dir/a": removed, "z": plain}, nil, []string{"dir/a", "y", "z"}},
		"into moved folder": {moved, files{"dir/c": "c"}, nil, []string{"dir/c"}},
	} {
		t.Log(name)
		ours := merged(base, c.ours)
		got := w.combine(base, ours, merged(base, c.theirs, files{"clean": "lands"}))
		want := merged(ours, c.want, files{"clean": "lands"})
		w.equal(got.Conflicts, c.conflicts)
		w.equal(w.stored(got.Commit), want)
		w.equal(w.gitIn(w.store+"/git", "rev-parse", "refs/drydock/"+got.Commit+"^"), w.put(ours))
	}
	same := merged(base, moved)
	w.equal(w.combine(base, same, same), Combined{Commit: w.put(same)})
	w.gitIn(w.store+"/git", "fsck", "--strict")
	_, err := w.Combine(ctx, w.put(base), "--help", w.put(base), "")
	w.refused(err, "unknown_commit")
}

func TestCombineObeysNoAttribute(t *testing.T) {
	w := newWorld(t, nil)
	t.Setenv("HOME", w.root)
	w.editIn(w.root, files{".config/git/attributes": "* merge=union\n"})
	base := files{".gitattributes": "* merge=union\n", "a": "0\n"}
	w.equal(w.combine(base, merged(base, files{"a": "1\n"}), merged(base, files{"a": "2\n"})).Conflicts, []string{"a"})
}

func TestWorkOnDifferentFilesNeedsNoProcessAndNoOtherFolder(t *testing.T) {
	w := newWorld(t, nil)
	base := files{"dir/a": "a", "dir/b": "b", "other/c": "c"}
	from, onto, to := w.put(base), w.put(merged(base, files{"dir/a": "1"})), w.put(merged(base, files{"dir/b": removed, "dir/b/x": "2"}))
	w.ok(os.Remove(w.objects.Dir + "/" + object.Path(w.gitIn(w.store+"/git", "rev-parse", from+":other"))))
	w.gitPath = "/nonexistent"
	combined, err := w.Combine(ctx, onto, from, to, "")
	w.ok(err)
	paths, err := w.ChangedPaths(from, combined.Commit)
	w.ok(err)
	w.equal(paths, []string{"dir/a", "dir/b", "dir/b/x"})
}

func TestCombineSideBySideGivesOneCommit(t *testing.T) {
	w := newWorld(t, nil)
	from, onto, to := w.put(files{"a": poem("a", nil)}), w.put(files{"a": poem("a", map[int]string{0: "!"})}), w.put(files{"a": poem("a", map[int]string{9: "!"})})
	var group sync.WaitGroup
	got, errs := make([]Combined, 8), make([]error, 8)
	for i := range got {
		group.Go(func() { got[i], errs[i] = w.Combine(ctx, onto, from, to, "Same") })
	}
	group.Wait()
	w.equal(errs, make([]error, 8))
	w.equal(got, slices.Repeat(got[:1], 8))
	w.equal(w.stored(got[0].Commit), files{"a": poem("a", map[int]string{0: "!", 9: "!"})})
}

// mutate edits, moves, adds and deletes files among a few names, so that two sides often meet.
func mutate(random *rand.Rand, base files) files {
	names := []string{"a", "b", "d", "d/a", "d/b", "d/e/a", "f/a", "f/b", "g/a"}
	content := maps.Clone(base)
	place := func(name, value string) {
		maps.DeleteFunc(content, func(old, _ string) bool {
			return strings.HasPrefix(old, name+"/") || strings.HasPrefix(name, old+"/")
		})
		content[name] = value
	}
	for range 1 + random.IntN(3) {
		name, other := names[random.IntN(len(names))], names[random.IntN(len(names))]
		value, exists := content[name]
		switch action := random.IntN(6); {
		case !exists:
			place(name, poem(fmt.Sprint(random.Uint32()), nil))
		case action == 0:
			delete(content, name)
		case action == 1:
			content[name] = executable + strings.TrimPrefix(value, executable)
		case action == 2:
			delete(content, name)
			place(other, value)
		default:
			line := fmt.Sprintf("line %d\n", 6*random.IntN(3))
			content[name] = strings.Replace(value, line, fmt.Sprint(random.Uint32(), line), 1)
		}
	}
	return content
}

func TestCombineAgreesWithGitMerge(t *testing.T) {
	w := newGitWorld(t, nil)
	w.editIn(w.project, files{".git/objects/info/alternates": w.objects.Dir + "\n"})
	base := files{"a": poem("a", nil), "d/a": poem("da", nil), "d/b": poem("xy", nil), "f/a": poem("f", nil)}
	child := func(content files) string {
		return w.userGit("commit-tree", "-m", "side", "-p", w.put(base), w.put(content)+"^{tree}")
	}
	outcomes := map[bool]int{}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 5))
		ours, theirs := mutate(random, base), mutate(random, base)
		got := w.combine(base, ours, theirs)
		w.userGit("reset", "-q", "--hard", child(ours))
		clean := exec.Command("git", "-C", w.project, "merge", "-q", "--no-commit", child(theirs)).Run() == nil
		if outcomes[clean]++; clean != (got.Conflicts == nil) {
			t.Fatalf("seed %d: Git merged cleanly: %v, but the conflicts are %q", seed, clean, got.Conflicts)
		}
		want, held := w.read(w.project), map[string]bool{}
		for _, name := range got.Conflicts {
			held[name] = true
		}
		for name := range strings.Lines(w.userGit("diff", "--name-only", "--diff-filter=U")) {
			delete(want, strings.TrimSpace(name))
		}
		maps.DeleteFunc(want, func(name, _ string) bool { return within(name, held) })
		for name, value := range ours {
			if within(name, held) {
				want[name] = value
			}
		}
		t.Log("seed", seed)
		w.equal(w.stored(got.Commit), want)
	}
	w.equal(outcomes[true] > 10 && outcomes[false] > 10, true)
}

func TestDiffOf(t *testing.T) {
	w := newWorld(t, nil)
	from, to := w.put(files{"a": "1\n", "*": "1\n", "dir/b": "1\n"}), w.put(files{"a": "2\n", "*": "2\n", "dir/b": "2\n"})
	for paths, want := range map[string][]string{"": nil, "*": {"*"}, "dir/ a missing ../x": {"a", "dir/b"}} {
		var patch strings.Builder
		w.ok(w.DiffOf(ctx, from, to, strings.Fields(paths), &patch))
		var got []string
		for line := range strings.Lines(patch.String()) {
			if name, found := strings.CutPrefix(line, "+++ b/"); found {
				got = append(got, strings.TrimSpace(name))
			}
		}
		w.equal(got, want)
	}
}
