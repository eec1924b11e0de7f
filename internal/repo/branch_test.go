package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const branchName = "drydock/run"

// planBranch takes a snapshot, and works each set of changes as a task would.
func (w *world) planBranch(options SnapshotOptions, tasks ...files) BranchOptions {
	w.Helper()
	snapshot, err := w.Snapshot(ctx, options)
	w.ok(err)
	w.equal(snapshot.InGit, true)
	o := BranchOptions{Name: branchName, Head: snapshot.Head, Base: snapshot.Commit, When: time.Unix(1.7e9, 0).In(time.FixedZone("", 3600))}
	commit := o.Base
	for i, changes := range tasks {
		c := w.checkout(commit)
		w.editIn(c.Dir(), changes)
		commit = w.harvest(c)
		o.Steps = append(o.Steps, Step{commit, fmt.Sprint("Task ", i+1)})
	}
	return o
}

func (w *world) plan(tasks ...files) BranchOptions {
	w.Helper()
	return w.planBranch(SnapshotOptions{}, tasks...)
}

func (w *world) commonDir() string {
	return w.userGit("rev-parse", "--path-format=absolute", "--git-common-dir")
}

// branch makes the branch, and checks that nothing else in the repository changed.
func (w *world) branch(o BranchOptions) string {
	w.Helper()
	state := func() map[string]string {
		found := w.exactly(w.commonDir())
		maps.DeleteFunc(found, func(name, _ string) bool {
			return strings.HasPrefix(name, "objects/pack/pack-") || strings.HasPrefix(name, "refs/heads/drydock") || strings.HasPrefix(name, "reftable/")
		})
		return found
	}
	before, folder := state(), w.read(w.project)
	tip, err := w.Branch(ctx, o)
	w.ok(err)
	w.equal(state(), before)
	w.equal(w.read(w.project), folder)
	w.equal(w.userGit("rev-parse", o.Name), tip)
	w.equal(w.userGit("-c", "core.fsmonitor=false", "fsck", "--strict", "--no-dangling"), "")
	return tip
}

func (w *world) noBranch(o BranchOptions, words ...string) {
	w.Helper()
	before := w.exactly(w.commonDir())
	_, err := w.Branch(ctx, o)
	w.refused(err, "no_branch", words...)
	w.equal(w.exactly(w.commonDir()), before)
}

// logged lists the subject and the changed files of each commit that the branch adds.
func (w *world) logged(o BranchOptions) string {
	w.Helper()
	span := o.Name
	if o.Head != "" {
		span = o.Head + ".." + o.Name
	}
	return strings.Join(strings.Fields(w.userGit("log", "--reverse", "--no-renames", "--name-status", "--format=[%s]", span)), " ")
}

func TestBranchInEveryKindOfRepository(t *testing.T) {
	clone := func(flags ...string) func(*world) {
		return func(w *world) {
			w.userGit("config", "uploadpack.allowFilter", "true")
			w.gitIn(w.root, slices.Concat([]string{"clone", "-q"}, flags, []string{"file://" + w.project, "clone"})...)
			w.moveTo(w.root + "/clone")
		}
	}
	for name, enter := range map[string]func(w *world){
		"plain":    func(*world) {},
		"detached": func(w *world) { w.userGit("checkout", "-q", "--detach") },
		"packed":   func(w *world) { w.userGit("gc", "-q") },
		"shallow":  clone("--depth=1"),
		"worktree": func(w *world) {
			w.userGit("worktree", "add", "-q", w.root+"/linked")
			w.moveTo(w.root + "/linked")
		},
		"sparse":         func(w *world) { w.userGit("sparse-checkout", "set", "--sparse-index", "sub") },
		"sparse partial": func(w *world) { clone("--filter=blob:none", "--sparse")(w); w.userGit("sparse-checkout", "set", "sub") },
		"subfolder":      func(w *world) { w.edit(files{"top": "not part of it"}); w.moveTo(w.project + "/sub") },
		"sha256": func(w *world) {
			w.ok(os.RemoveAll(w.project + "/.git"))
			w.userGit("init", "-q", "--object-format=sha256")
			w.initGit(w.project)
			w.moveTo(w.project)
		},
		"reftable": func(w *world) {
			if exec.Command("git", "-C", w.project, "refs", "migrate", "--ref-format=reftable").Run() != nil {
				w.Skip("this Git has no reftable")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newGitWorld(t, files{"top": "t", "sub/a": "a", "sub/b": "b", "far/away": "f"})
			w.userGit("commit", "-q", "--allow-empty", "-m", "second")
			enter(w)
			in := "sub/"
			if name == "subfolder" {
				in = ""
			}
			w.edit(files{in + "a": "mine", in + "untracked": "u", in + ".env": "KEY=1"})
			o := w.plan(files{in + "b": removed, in + "b/c": executable + "c"}, files{in + "a": linkTo + "b"})
			w.equal(o.Head, w.userGit("rev-parse", "HEAD"))
			tip := w.branch(o)
			w.equal(w.logged(o), "[Uncommitted work] M sub/a A sub/untracked [Task 1] D sub/b A sub/b/c [Task 2] T sub/a")
			w.equal(w.userGit("show", tip+"~2:sub/a"), "mine")
			w.equal(w.branch(o), tip)
			w.ok(w.RemoveBranch(ctx, branchName, tip))
			w.equal(w.userGit("branch", "--list", branchName), "")
		})
	}
}

func TestBranchBeforeTheFirstCommit(t *testing.T) {
	w := newWorld(t, nil)
	snapshot, err := w.Snapshot(ctx, SnapshotOptions{})
	w.ok(err)
	w.equal(snapshot.InGit, false)
	_, err = w.Branch(ctx, BranchOptions{Name: branchName, Base: snapshot.Commit})
	w.refused(err, "no_branch", "not in a Git repository")

	w.userGit("init", "-q", "-b", "main")
	w.reopen()
	w.noBranch(w.plan(), "nothing to commit")
	w.edit(files{"a": "a"})
	o := w.plan(files{"b": "b"})
	w.branch(o)
	w.equal(w.logged(o), "[Uncommitted work] A a [Task 1] A b")
	o.Name = "main"
	w.noBranch(o, "checked out")
}

func TestSnapshotFollowsHead(t *testing.T) {
	w := newGitWorld(t, files{"a": "a"})
	for range 3 {
		settle()
		w.reopen()
		w.equal(w.plan().Head, w.userGit("rev-parse", "HEAD"))
		w.userGit("update-ref", "refs/heads/main", w.userGit("commit-tree", "-m", "next", "-p", "HEAD", "HEAD^{tree}"))
	}
}

func TestBranchIsSignedWithTheUsersIdentity(t *testing.T) {
	w := newGitWorld(t, files{"a": "a"})
	for _, name := range []string{"AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"} {
		t.Setenv("GIT_"+name, "")
	}
	o := w.plan(files{"a": "b"})
	signed := func() string {
		return w.userGit("log", "-1", "--format=%an %ae %cn %ad", "--date=raw", w.branch(o))
	}
	w.equal(signed(), "Drydock drydock@localhost Drydock 1700000000 +0100")
	w.equal(w.logged(o), "[Task 1] M a")
	w.userGit("config", "user.name", "Ada <\nparent")
	w.userGit("config", "user.email", "ada@example.com")
	o.Name += "2"
	w.equal(signed(), "Ada parent ada@example.com Ada parent 1700000000 +0100")
}

func TestBranchRunsNoProgramOfTheUsers(t *testing.T) {
	w := newDiskGitWorld(t, files{"a": "a", "b.dat": "b", ".gitattributes": "*.dat filter=x\n"})
	o := w.plan(files{"a": "b"})
	program := executable + "#!/bin/sh\ntouch '" + w.root + "/ran'\n"
	w.edit(files{".git/hooks/reference-transaction": program, ".git/hooks/post-commit": program, ".git/program": program})
	for _, key := range []string{"core.fsmonitor", "filter.x.clean", "gpg.program", "core.alternateRefsCommand"} {
		w.userGit("config", key, w.project+"/.git/program")
	}
	w.userGit("config", "commit.gpgSign", "true")
	tip, err := w.Branch(ctx, o)
	w.ok(err)
	w.ok(w.RemoveBranch(ctx, branchName, tip))
	w.absent(w.root + "/ran")
	w.userGit("branch", "by-hand")
	w.ok(os.Remove(w.root + "/ran")) // The hook does work.
}

func TestBranchMovesOnlyItsOwn(t *testing.T) {
	w := newGitWorld(t, files{"a": "a"})
	o := w.plan(files{"a": "b"}, files{"a": "c"})
	for _, name := range []string{"", "-f", "a..b", "../../config", "HEAD", "a.lock"} {
		bad := o
		bad.Name = name
		w.noBranch(bad, "valid name")
	}
	for _, other := range []string{branchName, "drydock", branchName + "/x"} {
		w.userGit("branch", other)
		w.userGit("pack-refs", "--all")
		w.noBranch(o)
		w.userGit("branch", "-D", other)
	}
	w.edit(files{".git/refs/heads/" + branchName: "ref: refs/heads/unborn\n"})
	w.noBranch(o, "cannot read")
	w.edit(files{".git/refs/heads/drydock": removed})

	short := o
	short.Steps = o.Steps[:1]
	first := w.branch(short)
	w.equal(w.userGit("rev-parse", w.branch(o)+"^"), first)
	w.userGit("branch", "-f", branchName, "main")
	w.noBranch(o, "did not put there")
}

func TestBranchLeavesAnotherCommandsLockAndRefAlone(t *testing.T) {
	w := newGitWorld(t, files{"a": "a"})
	o, ref := w.plan(files{"a": "b"}), ".git/refs/heads/"+branchName
	w.edit(files{ref + ".lock": o.Head + "\n"})
	_, err := w.Branch(ctx, o)
	w.refused(err, "no_branch", "another Git command holds")
	w.ok(os.Remove(w.project + "/" + ref + ".lock"))
	w.beforeStep = func() error { w.edit(files{ref: o.Head + "\n"}); return nil }
	_, err = w.Branch(ctx, o)
	w.refused(err, "no_branch", "just now")
	w.equal(w.userGit("rev-parse", branchName), o.Head)
}

func TestBranchWritesThroughNoLink(t *testing.T) {
	w := newGitWorld(t, files{"a": "a"})
	o := w.plan(files{"a": "b"})
	w.editIn(w.root, files{"outside": emptyDir, "project/.git/refs/heads/drydock": linkTo + w.root + "/outside"})
	_, err := w.Branch(ctx, o)
	w.refused(err, "no_branch", "link")
	w.equal(w.read(w.root+"/outside"), files{})
	w.editIn(w.root, files{"outside/run": o.Head + "\n"})
	w.refused(w.RemoveBranch(ctx, branchName, o.Head), "branch_kept", "link")
}

func TestBranchIsTheSameAfterACrashAtAnyPoint(t *testing.T) {
	w := newGitWorld(t, files{"a": "a"})
	w.edit(files{"mine": "m"})
	o := w.plan(files{"a": "b"})
	w.ok(os.CopyFS(w.root+"/pristine", os.DirFS(w.project+"/.git")))
	reset := func() {
		w.ok(errors.Join(os.RemoveAll(w.project+"/.git"), os.RemoveAll(w.store+"/branches"), os.CopyFS(w.project+"/.git", os.DirFS(w.root+"/pristine"))))
		w.reopen()
	}
	reset()
	tip, want := w.branch(o), w.exactly(w.project)
	crashes := func(at int) (crashed bool) {
		defer func() { crashed = recover() != nil }()
		w.beforeStep = func() error {
			if at--; at < 0 {
				panic("crash") // Nothing that is deferred touches the user's repository.
			}
			return nil
		}
		_, err := w.Branch(ctx, o)
		w.ok(err)
		return false
	}
	points := 0
	for reset(); crashes(points); reset() {
		points++
		w.userGit("fsck", "--strict")
		w.reopen()
		again, err := w.Branch(ctx, o)
		w.ok(err)
		w.equal(again, tip)
		w.equal(w.exactly(w.project), want)
	}
	w.equal(points > 12, true)
}

func TestBranchKeepsLFSPointers(t *testing.T) {
	w := newWorld(t, nil)
	pointer, err := w.lfsForm(w.gitIn(w.store+"/git", "rev-parse", w.put(files{"x": "large"})+":x"))
	w.ok(err)
	w.equal(string(pointer), "version https://git-lfs.github.com/spec/v1\noid sha256:d35c416a85b807e9b5384915d6ebb4a9f7352713efd89857b45a242f473728a9\nsize 5\n")
	w.edit(files{".gitattributes": "*.bin filter=lfs\n*.enc filter=crypt\n", "a.bin": string(pointer), "b.bin": string(pointer), "c.enc": "x"})
	w.initGit(w.project)
	w.edit(files{"a.bin": "large", "b.bin": "large"})
	w.noBranch(w.plan(files{"a.bin": "other"}), "a.bin", "LFS")
	w.noBranch(w.plan(files{"c.enc": "clear", ".gitattributes": removed}), "c.enc", "crypt")
	o := w.plan(files{"b.bin": removed, "moved.bin": "large"})
	w.equal(w.userGit("show", w.branch(o)+":moved.bin")+"\n", string(pointer))
	w.equal(w.logged(o), "[Task 1] D b.bin A moved.bin")
	w.edit(files{"c.enc": "decrypted"})
	w.noBranch(w.plan(), "c.enc", "crypt")
}

func TestBranchKeepsSubmodules(t *testing.T) {
	w := newGitWorld(t, files{"a": "a"})
	w.editIn(w.root, files{"library/code": "1"})
	w.initGit(w.root + "/library")
	w.userGit("submodule", "add", "-q", w.root+"/library", "lib")
	w.userGit("submodule", "add", "-q", w.root+"/library", "unused")
	w.userGit("commit", "-qm", "submodules")
	w.userGit("submodule", "deinit", "-q", "unused")
	for _, options := range []SnapshotOptions{{}, {Clean: true}} {
		w.noBranch(w.planBranch(options, files{"lib/code": "2"}), "lib/code", "submodule")
		o := w.planBranch(options, files{"a": "b"})
		w.branch(o)
		w.equal(w.logged(o), "[Task 1] M a")
	}
	w.edit(files{"lib/code": "mine"})
	w.noBranch(w.plan(), `"lib" has uncommitted`)
	w.gitIn(w.project+"/lib", "commit", "-qam", "mine")
	o := w.plan()
	w.equal(w.userGit("rev-parse", w.branch(o)+":lib"), w.gitIn(w.project+"/lib", "rev-parse", "HEAD"))
	w.equal(w.logged(o), "[Uncommitted work] M lib")
}

func TestBranchGoesByTheIndexAsItWas(t *testing.T) {
	w := newGitWorld(t, files{"in/a": "a", "out/b": "b", "settings": "shared"})
	w.userGit("sparse-checkout", "set", "in")
	w.userGit("update-index", "--assume-unchanged", "settings")
	w.edit(files{"settings": "my password"})
	w.noBranch(w.plan(files{"out/b": "never saw the old one"}), "out/b", "sparse")
	w.noBranch(w.plan(files{"settings": "my password, and more"}), "settings")
	o := w.plan(files{"in/a": "2"})
	w.userGit("sparse-checkout", "disable")
	_, err := w.Prune(ctx, []string{o.Steps[0].Commit}, nil)
	w.ok(err)
	w.branch(o)
	w.equal(w.logged(o), "[Task 1] M in/a")
}

func TestBranchTakesNoUntrackedSecret(t *testing.T) {
	w := newGitWorld(t, files{"test.pem": "tracked"})
	w.edit(files{"nested/key.pem": "tracked only there", "nested/code": "c", "staged.pem": "s"})
	w.initGit(w.project + "/nested")
	w.userGit("add", "staged.pem")
	o := w.plan()
	c := w.checkout(o.Base)
	w.ok(c.Write([]Write{{Path: ".env", Content: []byte("KEY=1")}, {Path: "test.pem"}}))
	o.Steps = []Step{{w.harvest(c), "Task"}}
	w.branch(o)
	w.equal(w.logged(o), "[Uncommitted work] A nested/code A staged.pem [Task] M test.pem")
}

func TestBranchRefusesWhatFsckWould(t *testing.T) {
	w := newGitWorld(t, files{"a": "a"})
	w.noBranch(w.plan(files{".gitmodules": linkTo + "a"}), "Git's own check")
}

func TestRemoveBranch(t *testing.T) {
	w := newGitWorld(t, files{"a": "a"})
	o := w.plan(files{"a": "b"})
	tip := w.branch(o)
	w.refused(w.RemoveBranch(ctx, branchName, o.Head), "branch_kept", "moved")
	w.userGit("worktree", "add", "-q", w.root+"/linked", branchName)
	w.refused(w.RemoveBranch(ctx, branchName, tip), "branch_kept", "checked out")
	w.gitWith(w.root+"/linked", []string{"GIT_SEQUENCE_EDITOR=echo break >"}, "rebase", "-qi", "main")
	w.refused(w.RemoveBranch(ctx, branchName, tip), "branch_kept", "checked out")
	w.userGit("worktree", "remove", "-f", w.root+"/linked")
	w.userGit("pack-refs", "--all")
	w.ok(errors.Join(w.RemoveBranch(ctx, branchName, tip), w.RemoveBranch(ctx, branchName, tip)))
	w.equal(w.userGit("for-each-ref", "--format=%(refname)"), "refs/heads/main")
}

func TestRootLeavesTheRepositoryToItsOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can")
	}
	w := newGitWorld(t, files{"a": "a"})
	o := w.plan(files{"a": "b"})
	owners := func(give bool) {
		w.walkFolder(w.project, func(name string, info fs.FileInfo, _ string) {
			if stat := info.Sys().(*syscall.Stat_t); give {
				w.ok(os.Lchown(w.project+"/"+name, 1234, 5678))
			} else if stat.Uid != 1234 || stat.Gid != 5678 || info.Mode()&0o044 != 0o044 {
				t.Errorf("%q is %v %d:%d", name, info.Mode(), stat.Uid, stat.Gid)
			}
		})
	}
	owners(true)
	tip, err := w.Branch(ctx, o)
	w.ok(err)
	owners(false)
	w.gitWith(w.project, []string{"GIT_DIR=.git"}, "pack-refs", "--all")
	owners(true)
	w.ok(w.RemoveBranch(ctx, branchName, tip))
	owners(false)
}
