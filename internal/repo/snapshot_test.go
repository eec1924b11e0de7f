package repo

import (
	"os"
	"strings"
	"testing"
	"time"

	"drydock/internal/testkit"
)

// settle waits until the stat caches trust what was just written.
func settle() { time.Sleep(2 * clockTick) }

func TestSnapshotMatchesGit(t *testing.T) {
	start := merged(awkward, files{"sub/kept.log": "tracked before the rule", "sub/build/kept": "too", "sub/.gitattributes": "*.txt text\n"})
	dirty := files{
		".gitignore": "*.log\nbuild/\n!important.log\n/sub/anchored\n", "README.md": "edited", "empty": removed, "hollow": emptyDir,
		"sub/new.log": "x", "sub/important.log": "x", "sub/build/new": "x", "sub/anchored": "x", "sub/new.txt": "a\r\n",
		"sub/node_modules/m": "Git would add it", "sub/large": strings.Repeat("0123456789abcde\n", streamBytes/8),
	}
	for name, prepare := range map[string]func(w *world){
		"repository":  func(w *world) { w.initGit(w.project) },
		"unborn HEAD": func(w *world) { w.userGit("init", "-q") },
		"sha256": func(w *world) {
			w.userGit("init", "-q", "--object-format=sha256")
			w.initGit(w.project)
			w.moveTo(w.project)
		},
		"worktree": func(w *world) {
			w.initGit(w.project)
			w.userGit("worktree", "add", "-q", w.root+"/linked")
			w.edit(files{".git/info/exclude": "excluded\n"})
			w.moveTo(w.root + "/linked")
			w.edit(files{"excluded": "x"})
		},
		"split index": func(w *world) {
			w.initGit(w.project)
			w.userGit("update-index", "--split-index", "--index-version=4")
		},
		"no file modes": func(w *world) {
			w.initGit(w.project)
			w.userGit("config", "core.fileMode", "false")
			w.edit(files{"run.sh": "lost its bit", "plain.sh": executable + "gained one"})
		},
		"global rules": func(w *world) {
			w.initGit(w.project)
			w.editIn(w.root, files{"config": "[core]\nexcludesFile = ~/ignore\nautocrlf = input", "ignore": "*.swp", ".config/git/attributes": "raw -text"})
			w.Setenv("HOME", w.root)
			w.Setenv("GIT_CONFIG_GLOBAL", w.root+"/config")
			w.edit(files{"a.swp": "x", "crlf": "a\r\n", "raw": "a\r\n", "dos.txt": "stored\r\nwith CRLF\r\n"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, start)
			prepare(w)
			w.edit(dirty)
			w.matchesGit()
			c := w.checkout(w.snapshot())
			w.equal(w.gitIn(c.Dir(), "status", "--porcelain"), w.userGit("status", "--porcelain"))
		})
	}
	t.Run("subfolder", func(t *testing.T) {
		w := newGitWorld(t, start)
		w.edit(dirty)
		w.moveTo(w.project + "/sub")
		w.matchesGit()
	})
}

func TestFolderWithoutGit(t *testing.T) {
	kept := files{".gitignore": "out/\n", "main.py": "x", "vendor/lib": "x"}
	w := newWorld(t, merged(kept, files{
		"out/a": "x", "node_modules/a": "x", "src/__pycache__/a": "x", "env/pyvenv.cfg": "x", "target/CACHEDIR.TAG": "x",
	}))
	w.equal(w.stored(w.snapshot()), kept)
	w.absent(w.checkout(w.snapshot()).Dir() + "/.git")
	_, err := w.Snapshot(ctx, SnapshotOptions{Clean: true})
	w.refused(err, "no_head")
}

func TestFolderThatARepositoryAboveIgnores(t *testing.T) {
	w := newGitWorld(t, files{".gitignore": "*\n", "code/app/main.go": "x"})
	w.moveTo(w.project + "/code/app")
	w.equal(w.stored(w.snapshot()), files{"main.go": "x"})
}

func TestSnapshotNoticesEveryChange(t *testing.T) {
	w := newGitWorld(t, files{"a/b/file": "1111", ".gitignore": "*.log\n", "x.log": "x", "crlf": "a\n"})
	w.Setenv("HOME", w.root)
	for _, change := range []func(){
		func() { w.tamper(w.project+"/a/b/file", "2222") },
		func() { w.edit(files{"a/b/new": "x", "crlf": "b\r\n", "other": "x", "third": "x"}) },
		func() { w.ok(os.Chmod(w.project+"/a/b/new", 0o755)) },
		func() { w.userGit("add", "-f", "x.log") },
		func() { w.edit(files{".git/info/exclude": "other\n"}) },
		func() { w.editIn(w.root, files{".config/git/ignore": "third\n"}) },
		func() { w.userGit("config", "core.autocrlf", "input") },
		func() { w.edit(files{"a/b/file": removed}) },
	} {
		settle()
		before := w.snapshot()
		change()
		w.matchesGit()
		if w.snapshot() == before {
			t.Fatal("the change made no difference")
		}
	}
}

func TestDamagedCachesCostOnlyTime(t *testing.T) {
	w := newGitWorld(t, awkward)
	base := w.snapshot()
	w.checkout(base)
	w.stored(base)
	for _, cache := range []string{w.path("snapshot.manifest"), w.path("files.cache"), w.path("history.layers"), w.tree + ".manifest"} {
		w.ok(os.Truncate(cache, 30))
	}
	w.equal(w.snapshot(), base)
	w.equal(w.stored(base), awkward)
	w.equal(w.read(w.checkout(base).Dir()), awkward)
	w.gitIn(w.tree, "fsck")
}

func TestCleanTakesHead(t *testing.T) {
	w := newGitWorld(t, awkward)
	w.edit(files{"README.md": "dirty\n", "staged": "x", "src/a.go": removed})
	w.userGit("add", "staged")
	base := w.cleanSnapshot()
	w.equal(w.gitIn(w.store+"/git", "rev-parse", base+"^{tree}"), w.userGit("rev-parse", "HEAD^{tree}"))
	c := w.checkout(base)
	w.equal(w.gitIn(c.Dir(), "status", "--porcelain"), "")
	w.editIn(c.Dir(), files{"src.go": "new"})
	w.equal(w.apply(base, w.harvest(c)).Changed, []string{"src.go"})
	w.equal(w.read(w.project)["README.md"], "dirty\n")

	w.moveTo(w.project + "/was-dir")
	w.equal(w.stored(w.cleanSnapshot()), files{"a": "a", "deep/b": "b"})

	unborn := newWorld(t, files{"a": "x"})
	unborn.userGit("init", "-q")
	_, err := unborn.Snapshot(ctx, SnapshotOptions{Clean: true})
	unborn.refused(err, "no_head")
}

func TestSparseCheckout(t *testing.T) {
	w := newGitWorld(t, files{"in/a": "a", "out/b": "b", "top": "t"})
	w.userGit("sparse-checkout", "set", "--cone", "--sparse-index", "in")
	c := w.checkout(w.snapshot())
	w.equal(w.read(c.Dir()), files{"in/a": "a", "top": "t"})
	w.equal(w.gitIn(c.Dir(), "status", "--porcelain"), "")
}

func TestSubmodules(t *testing.T) {
	w := newGitWorld(t, files{".gitignore": "*.c\n"})
	w.editIn(w.root, files{"library/lib.c": "1\n", "library/.gitignore": "*.o\n"})
	w.initGit(w.root + "/library")
	w.userGit("submodule", "-q", "add", w.root+"/library", "deps/lib")
	w.userGit("submodule", "-q", "add", w.root+"/library", "unused")
	w.userGit("commit", "-qm", "add")
	w.userGit("submodule", "-q", "deinit", "unused")
	w.equal(w.stored(w.cleanSnapshot()), w.stored(w.snapshot()))
	w.equal(w.gitIn(w.checkout(w.snapshot()).Dir(), "status", "--porcelain"), "")

	w.edit(files{"deps/lib/lib.o": "x"})
	before := w.exactly(w.project)
	base, result := w.work(files{"deps/lib/lib.c": "2\n", "deps/lib/new.c": "3\n", "deps/lib/new.o": "x"})
	w.equal(w.apply(base, result).Changed, []string{"deps/lib/lib.c", "deps/lib/new.c"})
	w.equal(w.gitIn(w.project+"/deps/lib", "--no-optional-locks", "status", "--porcelain"), " M lib.c\n?? new.c")
	w.undo()
	w.equal(w.exactly(w.project), before)
}

func TestLFS(t *testing.T) {
	testkit.Need(t, "git-lfs")
	w := newWorld(t, files{".gitattributes": "* text=auto\n*.dat filter=lfs diff=lfs merge=lfs -text\n", "big.dat": "real\r\ncontent", "other.dat": "more"})
	w.userGit("init", "-q")
	w.userGit("lfs", "install", "--local")
	w.initGit(w.project)
	w.equal(strings.HasPrefix(w.userGit("show", "HEAD:big.dat"), "version https://git-lfs"), true)
	w.equal(w.stored(w.cleanSnapshot()), w.read(w.project))
	c := w.checkout(w.snapshot())
	w.equal(w.read(c.Dir()), w.read(w.project))
	w.equal(w.gitIn(c.Dir(), "status", "--porcelain"), "")

	w.apply(w.work(files{"big.dat": "new\r\n"}))
	w.equal(w.read(w.project)["big.dat"], "new\r\n")
	w.equal(w.userGit("status", "--porcelain"), " M big.dat")
	w.undo()
	w.equal(w.userGit("status", "--porcelain"), "")
}

func TestUnreadableFiles(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root reads everything")
	}
	w := newGitWorld(t, files{"a": "x"})
	w.edit(files{"database/b": "x"})
	w.ok(os.Chmod(w.project+"/database", 0))
	defer func() { w.ok(os.Chmod(w.project+"/database", 0o755)) }()
	w.equal(w.stored(w.snapshot()), files{"a": "x"})
	w.ok(os.Chmod(w.project+"/a", 0))
	_, err := w.Snapshot(ctx, SnapshotOptions{})
	w.refused(err, "unreadable", "/a")
}
