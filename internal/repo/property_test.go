package repo

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"drydock/internal/fault"
)

// dice makes the random parts of a case.
type dice struct{ *rand.Rand }

// forSeeds runs the same cases every time. REPO_SEEDS asks for more of them.
func forSeeds(t *testing.T, count int, test func(t *testing.T, d dice)) {
	if more, err := strconv.Atoi(os.Getenv("REPO_SEEDS")); err == nil {
		count = more
	}
	for seed := range uint64(count) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			test(t, dice{rand.New(rand.NewPCG(seed, 1))})
		})
	}
}

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) some(most int, separator string, one func() string) string {
	parts := make([]string, 1+d.IntN(most))
	for i := range parts {
		parts[i] = one()
	}
	return strings.Join(parts, separator)
}

func (d dice) path() string {
	return d.some(3, "/", func() string { return d.pick("a", "b", "A", "a.c", "b.c", "a b", "-\n\xff", "[a]", "#a") })
}

func (d dice) content() string {
	return d.some(9, "", func() string {
		return d.pick("a\n", "b\n", "c\n", "d\n", "e\r\n", "f\r\n", "g", "$Id$\n", d.pick("\r", "\x00", "\x01", "$Id: old $", "h\n", "i\n"))
	})
}

func (d dice) files(count int, removes bool) files {
	made := files{}
	for range count {
		made[d.path()] = d.pick(d.content(), d.content(), d.content(), executable+d.content(), linkTo+d.pick("../a", "../b", "nowhere"), emptyDir)
		if removes && d.IntN(3) == 0 {
			made[d.path()] = removed
		}
	}
	return made
}

func (d dice) pattern() string {
	return d.pick("", "", "/") + d.some(2, "/", func() string {
		return d.pick("a", "b", "A", "*", "**", "*.c", "a*", "?", "?.c", "[ab]", "[!a]*", "[^/]*", "[a-b].?", `\[a]`, `\#a`, "[[:lower:]]", "*[", "-*")
	}) + d.pick("", "", "", "/")
}

func (d dice) rules() files {
	made := files{}
	for _, dir := range []string{"", "a/", "b/", "a/b/"} {
		made[dir+ignoreFile] = d.some(3, d.pick("\n", "\r\n"), func() string { return d.pick("", "", "!", "#") + d.pattern() + d.pick("", "", " ") })
		made[dir+attributesFile] = d.some(4, "\n", func() string {
			return d.pick(d.pattern(), d.pattern(), "*", `"a b"`, "[attr]mine") + " " + d.some(2, " ", func() string {
				return d.pick("text", "-text", "!text", "text=auto", "eol=lf", "eol=crlf", "crlf", "-crlf", "crlf=input", "binary", "mine", "-mine", "ident")
			})
		})
	}
	return made
}

func (d dice) configure(w *world) {
	w.edit(files{".git/config": fmt.Sprintf("[core]\nsafecrlf = false\nautocrlf = %s\neol = %s\n", d.pick("false", "true", "input"), d.pick("lf", "crlf"))})
}

func TestRulesAgreeWithGit(t *testing.T) {
	forSeeds(t, 25, func(t *testing.T, d dice) {
		w := newGitWorld(t, d.files(15, false))
		d.configure(w)
		w.edit(d.files(60, true))
		w.edit(d.rules())
		w.matchesGit()

		// Git's own checkout of the same commit has the same bytes.
		base := w.snapshot()
		w.editIn(w.root, files{"oracle": emptyDir})
		env := []string{"GIT_INDEX_FILE=" + w.root + "/index", "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + w.objects.Dir, "GIT_DIR=" + w.project + "/.git"}
		w.gitWith(w.root+"/oracle", env, "read-tree", "--reset", "-u", base)
		w.equal(w.read(w.checkout(base).Dir()), w.read(w.root+"/oracle"))
	})
}

func TestApplyGivesTheResultAndUndoEveryByte(t *testing.T) {
	forSeeds(t, 25, func(t *testing.T, d dice) {
		open := newWorld
		if d.IntN(6) == 0 {
			open = newDiskWorld
		}
		w := open(t, d.files(20, false))
		base, result := w.work(d.files(12, true))
		w.equal(w.stored(result), w.read(w.tree))
		w.equal(w.read(w.checkout(base).Dir()), w.read(w.project))
		before := w.exactly(w.project)
		w.apply(base, result)
		w.equal(w.read(w.project), w.stored(result))
		w.undo()
		w.equal(w.exactly(w.project), before)
	})
}

func TestApplyIsAllOrNothingAmidEditsAndRules(t *testing.T) {
	forSeeds(t, 25, func(t *testing.T, d dice) {
		w := newGitWorld(t, d.files(20, false))
		d.configure(w)
		w.edit(d.rules())
		base, result := w.work(d.files(5, true))
		w.edit(d.files(3, true))
		before := w.exactly(w.project)
		var err error
		crashed := w.atStep(d.IntN(80), crashNow, func() { _, err = w.Apply(ctx, "run", base, result) })
		if err != nil && !fault.Is(err, "conflict") {
			t.Fatal(err)
		}
		if w.reopen(); w.isApplied() {
			w.ok(err)
			w.undo()
		} else if err == nil && !crashed {
			t.Fatal("the apply had no effect")
		}
		w.equal(w.exactly(w.project), before)
	})
}
