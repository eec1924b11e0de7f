package repo

import (
	"io"
	"os/exec"
	"strings"
	"testing"

	"drydock/internal/repo/object"
)

func TestCheckoutRefusesPathsThatLeave(t *testing.T) {
	w := newGitWorld(t, files{
		"up": linkTo + "../outside", "far": linkTo + "up/decoy", "meta": linkTo + ".git", "loop": linkTo + "loop", "dir/back": linkTo + "../../tree",
	})
	w.edit(files{"absolute": linkTo + w.root + "/slot/outside"})
	c := w.checkout(w.snapshot())
	w.editIn(w.root, files{"slot/outside/decoy": "decoy"})
	before := w.exactly(w.root + "/slot")
	for _, name := range []string{
		"../outside/decoy", w.root + "/slot/outside/decoy", "dir/../../outside/decoy", ".git/config", "dir/.GIT/x", "", "a\x00b",
		"up/decoy", "far", "absolute/decoy", "meta/config", "loop", "dir/back/x",
	} {
		_, err := c.ReadFile(name)
		w.refused(err, "unsafe_path")
		w.refused(c.Write([]Write{{Path: "fine"}, {Path: name, Content: []byte("x")}}), "unsafe_path")
	}
	w.refused(c.Write([]Write{{Path: "up/decoy", Delete: true}}), "unsafe_path")
	w.equal(w.exactly(w.root+"/slot"), before)
}

func TestCheckoutNeverTakesTheProjectsPlace(t *testing.T) {
	w := newWorld(t, nil)
	base := w.snapshot()
	w.edit(files{"mine": "x"})
	if _, err := w.Checkout(ctx, w.project, base, CheckoutOptions{}); err == nil {
		t.Error("no error")
	}
	w.equal(w.read(w.project), files{"mine": "x"})
}

// forge commits one file under a name that no harvest would give.
func (w *world) forge(parent, name string) string {
	batch := w.objects.NewBatch()
	defer batch.Discard()
	blob, err := batch.Put("blob", []byte("forged"))
	w.ok(err)
	commit, err := w.commit(batch, []object.Entry{{Path: name, Mode: object.ModeFile, ID: blob}}, parent, "forged")
	w.ok(err)
	return commit
}

func TestForgedCommitsAreRefused(t *testing.T) {
	w := newGitWorld(t, files{"link": linkTo + "x"})
	base := w.snapshot()
	before := w.exactly(w.project)
	for _, name := range []string{"../escaped", ".git/hooks/pre-commit", "link/.git/config", "link/../../escaped", "a/./b", "a//b", "GIT~1/config"} {
		forged := w.forge(base, name)
		_, err := w.Apply(ctx, "run", base, forged)
		w.refused(err, "unsafe_path")
		_, err = w.Checkout(ctx, w.tree, forged, CheckoutOptions{})
		w.refused(err, "unsafe_path")
	}
	w.equal(w.exactly(w.project), before)
	w.absent(w.root + "/escaped")
}

func TestApplyAndUndoFollowNoLink(t *testing.T) {
	for _, target := range []string{"../outside", ".git"} {
		w := newGitWorld(t, files{"dir/config": "old"})
		w.editIn(w.root, files{"outside/config": "old"})
		base, result := w.work(files{"dir/config": "new", "dir/added": "x"})
		swap := func() error { w.edit(files{"dir": linkTo + target}); return nil }
		before := w.exactly(w.project + "/" + target)

		w.ok(swap())
		_, err := w.Apply(ctx, "run", base, result)
		w.refused(err, "unsafe_path")

		w.edit(files{"dir/config": "old"})
		w.atStep(1, swap, func() { _, err = w.Apply(ctx, "run", base, result) })
		w.refused(err, "conflict", "changed just now")

		w.edit(files{"dir/config": "old"})
		w.apply(base, result)
		w.ok(swap())
		_, err = w.Undo(ctx, "run")
		w.refused(err, "unsafe_path")
		w.equal(w.exactly(w.project+"/"+target), before)
	}
}

func TestGitFolderUnderAnotherName(t *testing.T) {
	w := newWorld(t, files{"a": "a"})
	w.userGit("init", "-q", "--separate-git-dir=.bare")
	base := w.snapshot()
	w.equal(w.stored(base), files{"a": "a"})
	_, err := w.Apply(ctx, "run", base, w.forge(base, ".bare/hooks/pre-commit"))
	w.refused(err, "unsafe_path")
}

// plantDecoys makes every way that a repository can have Git run a program leave a marker.
func (w *world) plantDecoys(gitDir string) {
	program := w.root + "/decoy"
	script := executable + "#!/bin/sh\necho \"$0 $*\" >> '" + w.root + "/marker'\n"
	w.editIn(w.root, files{"decoy": script})
	planted := files{"info/attributes": "* filter=decoy diff=decoy merge=decoy\n", "config": strings.ReplaceAll(`[core]
repositoryFormatVersion = 1
fsmonitor = @
pager = @
sshCommand = @
alternateRefsCommand = @
[extensions]
partialClone = origin
[remote "origin"]
url = ext::@
promisor = true
[protocol]
allow = always
[filter "decoy"]
clean = @
smudge = @
[diff]
external = @
[diff "decoy"]
textconv = @
command = @
[merge "decoy"]
driver = @
`, "@", program)}
	for _, hook := range []string{"post-index-change", "reference-transaction", "post-checkout", "pre-commit", "post-merge"} {
		planted["hooks/"+hook] = script
	}
	w.editIn(gitDir, planted)
}

func TestNoConfigHookOrFilterIsRun(t *testing.T) {
	w := newDiskWorld(t, files{"text": nineLines, ".gitattributes": "* filter=decoy diff=decoy merge=decoy\n", "nested/a": "a"})
	w.initGit(w.project + "/nested")
	w.initGit(w.project)
	w.plantDecoys(w.project + "/.git")
	w.plantDecoys(w.project + "/nested/.git")
	w.Setenv("GIT_CONFIG_GLOBAL", w.project+"/.git/config")
	w.Setenv("GIT_EXTERNAL_DIFF", w.root+"/decoy")

	w.checkout(w.cleanSnapshot())
	base := w.snapshot()
	c := w.checkout(base)
	w.plantDecoys(w.tree + "/.git")
	w.plantDecoys(w.tree + "/planted/.git")
	w.editIn(w.tree, files{"text": spelled("1", "one"), "planted/.git/HEAD": "ref: refs/heads/main\n", "planted/file": "p"})
	result := w.harvest(c)
	w.ok(w.Diff(ctx, base, result, io.Discard))
	w.checkout(result)
	w.edit(files{"text": spelled("9", "nine")})
	w.equal(w.apply(base, result), Outcome{Changed: []string{"planted/file", "text"}, Merged: []string{"text"}})
	w.undo()
	w.absent(w.root + "/marker")

	w.userGit("status")
	w.equal(w.read(w.root)["marker"] != "", true) // The decoys do work.
}

// leaks reports whether a sandbox could find the decoy: in the checkout, or in
// any object that Git reaches from there.
func (w *world) leaks(c *Checkout) bool {
	const text = "decoy-secret"
	for _, content := range w.exactly(c.Dir()) {
		if strings.Contains(content, text) {
			return true
		}
	}
	objects, _ := exec.Command("git", "--git-dir", c.Dir()+"/.git", "cat-file", "--batch-all-objects", "--batch").Output()
	return strings.Contains(string(objects), text)
}

func TestUntrackedSecretsStayOut(t *testing.T) {
	secrets := files{".env": "KEY=decoy-secret", "certs/live.key": "decoy-secret", ".aws/config": "decoy-secret", "ignored.pem": "decoy-secret"}
	for name, open := range map[string]func(testing.TB, files) *world{"folder": newWorld, "git": newGitWorld} {
		t.Run(name, func(t *testing.T) {
			plain := files{".gitignore": "ignored.pem\n", ".env.example": "KEY=", "certs/README": "x"}
			w := open(t, plain)
			w.edit(secrets)
			snapshot, err := w.Snapshot(ctx, SnapshotOptions{})
			w.ok(err)
			w.equal(snapshot.Withheld, []string{".aws/config", ".env", "certs/live.key", "ignored.pem"})
			w.equal(w.stored(snapshot.Commit), plain)
			w.equal(w.leaks(w.checkout(snapshot.Commit)), false)

			w.apply(w.work(files{".env": "from the sandbox", "certs": removed}))
			w.equal(w.read(w.project), merged(plain, secrets, files{"certs/README": removed}))
			w.undo()

			c := w.checkout(snapshot.Commit)
			w.ok(c.Write([]Write{{Path: ".env", Content: []byte("from a model")}}))
			_, err = w.Apply(ctx, "run", snapshot.Commit, w.harvest(c))
			w.refused(err, "conflict", "untracked secret")
			w.equal(w.read(w.project), merged(plain, secrets))
		})
	}
}

func TestTrackedSecretStaysUntilItIsUntracked(t *testing.T) {
	w := newGitWorld(t, files{"test.pem": "certificate"})
	base, result := w.work(files{"test.pem": "renewed"})
	w.equal(w.apply(base, result).Changed, []string{"test.pem"})
	w.undo()
	w.userGit("rm", "-q", "--cached", "test.pem")
	_, err := w.Apply(ctx, "run", base, result)
	w.refused(err, "conflict", "untracked secret")
}

func TestHistoryHoldsOnlyWhatHeadAndTagsReach(t *testing.T) {
	w := newDiskGitWorld(t, files{"a": "a"})
	w.userGit("remote", "add", "origin", "https://user:decoy-secret@example.com/x")
	w.edit(files{".env": "stashed decoy-secret"})
	w.userGit("stash", "-qu")
	w.equal(w.leaks(w.checkout(w.snapshot())), false)

	w.edit(files{".env": "committed decoy-secret"})
	w.userGit("add", ".env")
	w.userGit("commit", "-qm", "by mistake")
	w.equal(w.leaks(w.checkout(w.snapshot())), true)
	w.userGit("reset", "-q", "HEAD~")
	w.equal(w.leaks(w.checkout(w.snapshot())), false)
}

func TestRulesCannotCarryAFileIntoTheCheckout(t *testing.T) {
	for _, link := range []string{".gitignore", ".git/info/exclude", ".git/info/attributes", ""} {
		w := newGitWorld(t, files{"sub/a": "a"})
		w.editIn(w.root, files{"private": "decoy-secret\n"})
		if link == "" {
			w.userGit("config", "core.excludesFile", w.root+"/private")
		} else {
			w.edit(files{link: linkTo + w.root + "/private"})
		}
		w.moveTo(w.project + "/sub")
		if w.leaks(w.checkout(w.snapshot())) {
			t.Errorf("the file got in by way of %q", link)
		}
	}
}
