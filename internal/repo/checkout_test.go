package repo

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"drydock/internal/repo/nofollow"
)

// tamper changes a file in place, and puts its size and time back.
func (w *world) tamper(file, content string) {
	w.Helper()
	info, err := os.Stat(file)
	w.ok(err)
	w.equal(info.Size(), int64(len(content)))
	w.ok(os.WriteFile(file, []byte(content), 0))
	w.ok(os.Chtimes(file, info.ModTime(), info.ModTime()))
}

func (w *world) times(dir string) map[string]int64 {
	found := map[string]int64{}
	w.walkFolder(dir, func(name string, info fs.FileInfo, _ string) {
		if !info.IsDir() {
			found[name] = info.ModTime().UnixNano()
		}
	})
	return found
}

func TestReusedCheckoutIsMadeEqualAgain(t *testing.T) {
	w := newDiskGitWorld(t, files{"a/file": "good", "a/b/c": "c", "link": linkTo + "a", ".gitignore": "out\n"})
	w.editIn(w.root, files{"outside/file": "good", "outside/b/c": "c"})
	settle()
	base := w.snapshot()
	want, outside := w.exactly(w.checkout(base).Dir()), w.exactly(w.root+"/outside")
	delete(want, ".git/index") // It has the files' times.
	in := func(changes files) func() { return func() { w.editIn(w.tree, changes) } }
	for name, spoil := range map[string]func(){
		"same size and time": func() { w.tamper(w.tree+"/a/file", "evil") },
		"new file, old time": func() {
			info, _ := os.Stat(w.tree + "/a/b")
			w.editIn(w.tree, files{"a/b/extra": "x"})
			w.ok(os.Chtimes(w.tree+"/a/b", info.ModTime(), info.ModTime()))
		},
		"products and secrets": in(files{"out/x": "x", ".env": "x", "hollow": emptyDir, "a/.git/config": "x"}),
		"folder to link":       in(files{"a": linkTo + w.root + "/outside"}),
		"file to link":         in(files{"a/file": linkTo + w.root + "/outside/file"}),
		"file to folder":       in(files{"a/file/x": "x", "link": linkTo + "b"}),
		"in .git":              in(files{".git/config": "[core]\nfsmonitor = x", ".git/hooks/post-checkout": "x", ".git/HEAD/x": "x"}),
		".git to link":         in(files{".git": linkTo + w.root + "/outside"}),
		".git/info to link":    in(files{".git/info": linkTo + w.root + "/outside"}),
		"all to link":          func() { w.editIn(w.root, files{"slot/tree": linkTo + w.root + "/outside"}) },
		"pipe":                 func() { w.ok(errors.Join(os.Remove(w.tree+"/a/file"), syscall.Mkfifo(w.tree+"/a/file", 0o644))) },
		"very deep":            func() { w.editIn(w.tree, files{strings.Repeat("d/", 200) + "x": "x"}) },
		"permissions": func() {
			w.ok(errors.Join(os.Chmod(w.tree+"/a/b/c", 0o4777), os.Chmod(w.tree+"/a/b", 0), os.Chmod(w.tree+"/.git", 0), os.Chmod(w.tree, 0)))
		},
	} {
		t.Log(name)
		spoil()
		got := w.exactly(w.checkout(base).Dir())
		delete(got, ".git/index")
		w.equal(got, want)
		w.equal(w.exactly(w.root+"/outside"), outside)
	}
}

func TestHarvestNoticesTampering(t *testing.T) {
	w := newDiskWorld(t, files{"file": "good"})
	for _, content := range []string{"evil", "vile", "live"} {
		c := w.checkout(w.snapshot())
		w.tamper(w.tree+"/file", content)
		w.equal(w.stored(w.harvest(c)), files{"file": content})
	}
}

func TestUnchangedFilesKeepTheirTimes(t *testing.T) {
	w := newDiskGitWorld(t, files{"a": "a", "dir/b": "b", "dir/c": "c", ".gitattributes": "b eol=crlf\n"})
	w.checkout(w.snapshot())
	before := w.times(w.tree)
	settle()
	w.edit(files{"dir/c": "changed"})
	w.ok(os.Chmod(w.tree+"/a", 0o644)) // The manifest no longer vouches for it.
	w.checkout(w.snapshot())
	after := w.times(w.tree)
	if after["dir/c"] <= before["dir/c"] {
		t.Error("a build would miss the changed file")
	}
	before["dir/c"], before[".git/index"] = after["dir/c"], after[".git/index"]
	w.equal(after, before)
}

func TestProducts(t *testing.T) {
	source := files{".gitignore": "build/\n*.o\n", "src/a.c": "1"}
	products := files{"build/deep/app": "x", "src/a.o": "x", "web/node_modules/m/i.js": "x", "env/pyvenv.cfg": "x"}
	keep := CheckoutOptions{KeepProducts: true}
	w := newDiskWorld(t, source)
	base, result := w.work(merged(products, files{".env": "made by the sandbox"}))
	w.equal(result, base)

	source["src/a.c"] = "2"
	w.edit(source)
	w.equal(w.read(w.checkoutWith(w.snapshot(), keep).Dir()), merged(source, products))

	w.Setenv("HOME", w.root) // Like a new version of the program, this voids the caches.
	w.equal(w.read(w.checkoutWith(w.snapshot(), keep).Dir()), merged(source, products))

	source[".gitignore"], products["src/a.o"] = "build/\n", removed
	w.edit(source)
	c := w.checkoutWith(w.snapshot(), keep)
	w.equal(w.read(c.Dir()), merged(source, products))
	w.equal(w.harvest(c), w.snapshot())

	w.equal(w.read(w.checkout(w.snapshot()).Dir()), source)
}

func TestHarvestAfterWhatOnlyLookedLikeAChange(t *testing.T) {
	w := newDiskWorld(t, files{".gitignore": "out/\n*.o\n", "dir/a": "a"})
	base, _ := w.work(files{"out/x": "x", "a.o": "x"})
	keep := CheckoutOptions{KeepProducts: true}
	c := w.checkoutWith(base, keep)
	w.editIn(w.tree, files{"dir/temporary": "x"})
	w.editIn(w.tree, files{"dir/temporary": removed})
	w.equal(w.harvest(c), base)

	c = w.checkoutWith(base, keep)
	w.editIn(w.tree, files{"out": "a file, which the rule does not ignore", "a.o": emptyDir})
	w.equal(len(w.stored(w.harvest(c))), 3)
}

func TestIgnoredFoldersAreNeverWalked(t *testing.T) {
	w := newDiskGitWorld(t, files{".gitignore": "out/\n"})
	c := w.checkout(w.snapshot())
	var accessed []func() int64
	for _, dir := range []string{w.project, w.tree} {
		w.editIn(dir, files{"out/deep/file": "x", "new": "x"})
		w.ok(os.Chtimes(dir+"/out", longAgo, longAgo))
		accessed = append(accessed, func() int64 { return accessTime(w, dir+"/out") })
	}
	w.snapshot()
	w.checkoutWith(w.harvest(c), CheckoutOptions{KeepProducts: true})
	w.equal([]int64{accessed[0](), accessed[1]()}, []int64{longAgo.Unix(), longAgo.Unix()})
	if w.read(w.project); accessed[0]() == longAgo.Unix() {
		t.Skip("this file system does not record access")
	}
}

func accessTime(w *world, file string) int64 {
	var stat unix.Stat_t
	w.ok(unix.Stat(file, &stat))
	return stat.Atim.Sec
}

func TestHarvestKeep(t *testing.T) {
	w := newDiskWorld(t, files{".gitignore": "*.lock\n", "a": "1", "b": "1"})
	c := w.checkout(w.snapshot())
	w.editIn(w.tree, files{"a": "2", "b/x.lock": "clashes", "c": "2", "app.lock": "2", "node_modules/m.lock": "2"})
	commit, err := c.Harvest(ctx, HarvestOptions{Keep: func(path string) bool { return strings.HasSuffix(path, ".lock") }})
	w.ok(err)
	want := files{".gitignore": "*.lock\n", "a": "1", "b": "1", "app.lock": "2"}
	w.equal(w.stored(commit), want)
	w.equal(w.read(w.checkout(commit).Dir()), want)
}

func TestHarvestReadsWhatASandboxLockedUp(t *testing.T) {
	w := newWorld(t, nil)
	c := w.checkout(w.snapshot())
	w.editIn(w.tree, files{"dir/file": "x"})
	w.ok(errors.Join(syscall.Mkfifo(w.tree+"/.gitignore", 0o644), os.Chmod(w.tree+"/dir/file", 0), os.Chmod(w.tree+"/dir", 0)))
	w.equal(w.stored(w.harvest(c)), files{"dir/file": "x"})
}

func TestWrite(t *testing.T) {
	w := newDiskWorld(t, files{".gitignore": "out/\n", "run": executable + "1", "old": executable + "o", "dir/a": "a", "alias": linkTo + "dir/a", "swap": "s"})
	c := w.checkout(w.snapshot())
	before := w.exactly(w.tree)
	for _, clash := range []string{"dir", "run/x", "first/x"} {
		w.refused(c.Write([]Write{{Path: "first"}, {Path: clash}}), "path_clash")
		w.equal(w.exactly(w.tree), before)
	}
	w.ok(c.Write([]Write{
		{Path: "run", Content: []byte("2")}, {Path: "./alias", Content: []byte("b")}, {Path: "out/wanted", Content: []byte("w")},
		{Path: "old", Delete: true}, {Path: "new", RenamedFrom: "old", Content: []byte("n")},
		{Path: "swap/in", Content: []byte("i")}, {Path: "swap", Delete: true}, {Path: "never/was", Delete: true},
	}))
	_, err := c.ReadFile("run/x")
	w.equal(errors.Is(err, fs.ErrNotExist), true)
	w.editIn(w.tree, files{"out/product": "x"})
	w.equal(w.stored(w.harvest(c)), files{
		".gitignore": "out/\n", "run": executable + "2", "new": executable + "n", "dir/a": "b", "alias": linkTo + "dir/a", "swap/in": "i", "out/wanted": "w",
	})
}

func TestBuildsCanAskGit(t *testing.T) {
	for name, enter := range map[string]func(w *world){
		"top":       func(*world) {},
		"subfolder": func(w *world) { w.moveTo(w.project + "/sub") },
		"detached":  func(w *world) { w.userGit("checkout", "-q", "--detach") },
		"worktree": func(w *world) {
			w.userGit("worktree", "add", "-q", w.root+"/linked")
			w.moveTo(w.root + "/linked")
		},
		"reftable": func(w *world) {
			if exec.Command("git", "-C", w.project, "refs", "migrate", "--ref-format=reftable").Run() != nil {
				w.Skip("this Git has no reftable")
			}
			w.userGit("worktree", "add", "-q", w.root+"/linked")
			w.moveTo(w.root + "/linked")
		},
		"partial clone": func(w *world) {
			w.userGit("rm", "-q", "top")
			w.userGit("commit", "-qm", "leave a blob behind")
			w.userGit("config", "uploadpack.allowFilter", "true")
			w.gitIn(w.root, "clone", "-q", "--filter=blob:none", "file://"+w.project, "clone")
			w.moveTo(w.root + "/clone")
		},
		"shallow": func(w *world) {
			w.gitIn(w.root, "clone", "-q", "--depth=2", "file://"+w.project, "clone")
			w.moveTo(w.root + "/clone")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			open := newGitWorld
			if name == "top" {
				open = newDiskGitWorld
			}
			w := open(t, files{"top": "t", "sub/a": "a", "sub/odd\n\xff": "o"})
			w.userGit("commit", "-q", "--allow-empty", "-m", "second")
			w.userGit("tag", "-am", "release", "v1.2.0")
			w.userGit("commit", "-q", "--allow-empty", "-m", "third")
			enter(w)
			for _, change := range []func(){
				func() {},
				func() {
					w.edit(files{"staged": "s", "untracked": "u"})
					w.userGit("add", "staged")
				},
				func() { w.userGit("commit", "-qm", "fourth") },
				func() { w.userGit("tag", "v2.0.0") },
			} {
				change()
				settle()
				w.checkout(w.snapshot())
				for _, question := range []string{"describe --tags --dirty", "rev-parse HEAD", "rev-parse --abbrev-ref HEAD", "ls-files", "status --short", "log --format=%H%s", "diff --relative HEAD"} {
					args := strings.Fields("--no-optional-locks " + question)
					w.equal(w.gitIn(w.tree, args...), w.userGit(args...))
				}
			}
		})
	}
}

func TestRootGivesTheCheckoutToTheSandboxUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can")
	}
	w := newGitWorld(t, awkward)
	c := w.checkoutWith(w.snapshot(), CheckoutOptions{Owner: Owner{1234, 5678}})
	w.ok(c.Write([]Write{{Path: "new/file"}}))
	w.equal(nofollow.StatPath(w.tree).UID, uint32(1234))
	w.walkFolder(w.tree, func(name string, info fs.FileInfo, _ string) {
		if stat := info.Sys().(*syscall.Stat_t); stat.Uid != 1234 || stat.Gid != 5678 {
			t.Errorf("%q belongs to %d:%d", name, stat.Uid, stat.Gid)
		}
	})
}

func TestUnchangedProjectStartsNoProcess(t *testing.T) {
	w := newDiskGitWorld(t, awkward)
	git, err := exec.LookPath("git")
	w.ok(err)
	w.editIn(w.root, files{"bin/git": executable + "#!/bin/sh\necho \"$1\" >> '" + w.root + "/calls'\nexec '" + git + "' \"$@\"\n"})
	t.Setenv("PATH", w.root+"/bin")
	settle()
	w.oneCommand()
	w.ok(os.Remove(w.root + "/calls"))
	w.oneCommand()
	w.oneCommandThat(w.lockAndUnlockIndex)
	w.oneCommand()
	w.edit(files{"edited": "An edit needs none either."})
	w.oneCommand()
	w.absent(w.root + "/calls")
}

// lockAndUnlockIndex is what `git status` does in a checkout.
func (w *world) lockAndUnlockIndex() {
	w.ok(errors.Join(os.WriteFile(w.tree+"/.git/index.lock", nil, 0o644), os.Remove(w.tree+"/.git/index.lock")))
}

// oneCommand is what `exec -- true` asks of this package.
func (w *world) oneCommand() { w.oneCommandThat(func() {}) }

func (w *world) oneCommandThat(runs func()) {
	w.reopen()
	base := w.snapshot()
	_, err := w.Files(ctx, base)
	w.ok(err)
	c := w.checkoutWith(base, CheckoutOptions{KeepProducts: true})
	runs()
	_, err = w.Changes(ctx, base, w.harvest(c))
	w.ok(err)
}
