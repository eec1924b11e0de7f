package repo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"drydock/internal/repo/nofollow"
)

const nineLines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"

// spelled returns nineLines with pairs of replacements.
func spelled(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(nineLines) }

func TestApplyAndUndoMergeWithTheUsersEdits(t *testing.T) {
	w := newGitWorld(t, files{"text": nineLines, "same": "a", "gone": "x", "mode": "m"})
	base, result := w.work(files{"text": spelled("1", "one"), "same": "b", "gone": removed, "mode": executable + "m", "new/file": "n"})
	w.edit(files{"text": spelled("9", "nine"), "same": "b", "gone": removed, "mode": "mine", "mine": "x"})
	w.equal(w.apply(base, result), Outcome{Changed: []string{"mode", "new/file", "text"}, Merged: []string{"mode", "text"}})
	w.equal(w.read(w.project), files{"text": spelled("1", "one", "9", "nine"), "same": "b", "mode": executable + "mine", "mine": "x", "new/file": "n"})

	w.edit(files{"text": spelled("1", "one", "5", "five", "9", "nine"), "new/mine": "y"})
	w.equal(w.undo().Merged, []string{"text"})
	w.equal(w.read(w.project), files{"text": spelled("5", "five", "9", "nine"), "same": "b", "mode": "mine", "mine": "x", "new/mine": "y"})
}

func TestConflictChangesNothing(t *testing.T) {
	start := files{"f": nineLines, "bin": "\x00a", "d/f": "x", "elsewhere/f": "x", "link": linkTo + "a"}
	for _, c := range []struct {
		result, user files
		why          string
	}{
		{files{"f": spelled("5", "a")}, files{"f": spelled("5", "b")}, "same lines"},
		{files{"f": "new"}, files{"f": removed}, "you deleted it"},
		{files{"f": removed}, files{"f": "mine"}, "would be deleted"},
		{files{"bin": "\x00b"}, files{"bin": "\x00c"}, "not text"},
		{files{"link": linkTo + "b"}, files{"link": linkTo + "c"}, "not text"},
		{files{"n": "new"}, files{"n": "mine"}, "a file of yours"},
		{files{"n": "new"}, files{"n/mine": "x"}, "a folder with other files"},
		{files{"d": "file"}, files{"d/mine": "x"}, "a folder with other files"},
		{files{"n/f": "new"}, files{"n": "mine"}, "a folder is needed"},
		{files{"d/f": removed}, files{"d": linkTo + "elsewhere"}, "a link has taken"},
	} {
		w := newWorld(t, start)
		c.result["aaa"], c.result["zzz"] = "would apply", "so would this"
		base, result := w.work(c.result)
		w.edit(c.user)
		before := w.exactly(w.project)
		_, err := w.Apply(ctx, "run", base, result)
		w.refused(err, "conflict", c.why)
		w.equal(w.exactly(w.project), before)
		w.equal(w.isApplied(), false)
	}
}

func TestUndoConflictChangesNothing(t *testing.T) {
	w := newWorld(t, files{"f": nineLines, "g": "g"})
	applied := files{"f": spelled("5", "a"), "g": removed, "new": "n"}
	w.apply(w.work(applied))
	for name, mine := range map[string]string{"f": spelled("5", "b"), "g": "another", "new": "edited"} {
		w.edit(files{name: mine})
		before := w.exactly(w.project)
		_, err := w.Undo(ctx, "run")
		w.refused(err, "conflict", `"`+name+`"`)
		w.equal(w.exactly(w.project), before)
		w.equal(w.isApplied(), true)
		w.edit(applied)
	}
	w.undo()
	w.equal(w.read(w.project), files{"f": nineLines, "g": "g"})
}

func TestLineEndingsAndEncodingsSurvive(t *testing.T) {
	dos := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	w := newGitWorld(t, files{
		".gitattributes": "* text=auto\n*.bat eol=crlf\n*.rc working-tree-encoding=UTF-16LE-BOM\n",
		"a.bat":          dos(nineLines), "dos.txt": dos(nineLines), "mixed.txt": "a\r\nb\nc\n", "a.rc": "\xff\xfea\x00",
	})
	before := w.exactly(w.project)
	base, result := w.work(files{
		"a.bat": dos(spelled("1", "one")), "new.bat": "x\n", "dos.txt": spelled("1", "one"), "mixed.txt": "a\nb\nd\n", "a.rc": "\xff\xfeb\x00",
	})
	w.equal(w.stored(result)["a.bat"], spelled("1", "one"))
	w.equal(w.stored(result)["a.rc"], "b")
	w.equal(w.read(w.checkout(result).Dir())["new.bat"], "x\r\n")
	w.apply(base, result)
	w.equal(w.read(w.project), merged(w.read(w.tree), files{"dos.txt": dos(spelled("1", "one"))}))
	w.undo()
	w.equal(w.exactly(w.project), before)

	w.edit(files{"dos.txt": dos(spelled("9", "nine"))})
	w.apply(base, result)
	w.equal(w.read(w.project)["dos.txt"], dos(spelled("1", "one", "9", "nine")))
}

func TestPermissionsAndOwnersSurvive(t *testing.T) {
	w := newWorld(t, files{"private": "1", "readonly": "1", "program": "1", "dir/gone": "1"})
	for name, perm := range map[string]fs.FileMode{"private": 0o600, "readonly": 0o444, "program": 0o640, "dir/gone": 0o666, "dir": 0o770 | fs.ModeSetgid} {
		w.ok(os.Chmod(w.project+"/"+name, perm))
	}
	owner := uint32(os.Geteuid())
	if owner == 0 {
		owner = 1234
		w.ok(errors.Join(os.Chown(w.project, 1234, 1234), os.Chown(w.project+"/private", 1234, 1234)))
	}
	before := w.exactly(w.project)
	defer syscall.Umask(syscall.Umask(0o027))
	w.apply(w.work(files{"private": "2", "readonly": "2", "program": executable + "1", "dir": removed, "new/file": "2"}))
	w.equal(w.exactly(w.project), map[string]string{
		"private": "-rw------- 2", "readonly": "-r--r--r-- 2", "program": "-rwxr-x--- 1", "new": "drwxr-x--- ", "new/file": "-rw-r----- 2",
	})
	for _, name := range []string{"private", "new", "new/file"} {
		w.equal(nofollow.StatPath(w.project+"/"+name).UID, owner)
	}
	w.undo()
	w.equal(w.exactly(w.project), before)
}

func TestNothingInTheUsersGitFolderIsTouched(t *testing.T) {
	w := newGitWorld(t, awkward)
	w.userGit("update-index", "--split-index")
	before := w.times(w.project + "/.git")
	settle()
	w.cleanSnapshot()
	w.apply(w.work(awkwardChanges))
	w.undo()
	w.equal(w.times(w.project+"/.git"), before)
}

func TestOneRunHasOneAppliedResult(t *testing.T) {
	w := newWorld(t, nil)
	base, first := w.work(files{"a": "1"})
	_, second := w.work(files{"b": "2"})
	w.apply(base, first)
	_, err := w.Apply(ctx, "run", base, second)
	w.refused(err, "already_applied")
}

func TestCancelledWorkSaysSo(t *testing.T) {
	w := newWorld(t, files{"a": "1"})
	base, result := w.work(files{"a": "2"})
	cancelled, cancel := context.WithCancel(ctx)
	steps := 0
	w.beforeStep = func() error {
		if steps++; steps == 6 {
			cancel()
		}
		return nil
	}
	_, err := w.Apply(cancelled, "run", base, result)
	w.equal(errors.Is(err, context.Canceled), true)
	w.equal(w.read(w.project), files{"a": "1"})
	_, err = w.Changes(cancelled, base, result)
	w.equal(errors.Is(err, context.Canceled), true)
}

func TestUnwritableFolder(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root writes everywhere")
	}
	w := newWorld(t, files{"a": "1", "locked/b": "1", "locked/c": "1"})
	w.ok(os.Chmod(w.project+"/locked", 0o555))
	defer func() { w.ok(os.Chmod(w.project+"/locked", 0o755)) }()
	before := w.exactly(w.project)
	for _, changes := range []files{{"a": "2", "locked/b": "2"}, {"a": removed, "locked/c": removed}} {
		base, result := w.work(changes)
		_, err := w.Apply(ctx, "run", base, result)
		w.refused(err, "unwritable", "locked")
		w.reopen()
		w.equal(w.exactly(w.project), before)
	}
}
