package environment

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"drydock/internal/repo"
)

// content describes all that a sandbox could see in a slot.
func (p *project) content(slot *Slot) map[string]string {
	p.Helper()
	found := map[string]string{}
	p.ok(filepath.Walk(slot.content(), func(file string, info fs.FileInfo, err error) error {
		if name := file[len(slot.content()):]; err == nil && name != "/"+manifestName && name != "/tree/.git/index" {
			var content []byte
			if info.Mode().IsRegular() {
				content, err = os.ReadFile(file)
			}
			found[name] = fmt.Sprint(info.Mode(), " ", string(content))
		}
		return err
	}))
	return found
}

func (p *project) equal(got, want any) {
	p.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		p.Fatalf("-want +got:\n%s", diff)
	}
}

func TestRestoreLeavesNothingOfAnEarlierTask(t *testing.T) {
	p := newProject(t, 50)
	first, second := p.acquire(), p.acquire()
	p.setUp(first, 30)
	want := p.content(first)
	for _, slot := range []*Slot{first, second} {
		tree := slot.Tree()
		for name, spoil := range map[string]func(){
			"nothing": func() {},
			"new files": func() {
				for _, file := range []string{"/packages/1/new", "/part0/package1/new", "/.git/refs/heads/earlier", "/../home/.history"} {
					p.write(tree+file, "x")
				}
			},
			"same size and time": func() {
				info, _ := os.Stat(tree + "/packages/0/3")
				p.write(tree+"/packages/0/3", "poisoned!")
				p.ok(os.Chtimes(tree+"/packages/0/3", info.ModTime(), info.ModTime()))
			},
			"renamed folder": func() { p.ok(os.Rename(tree+"/part0", tree+"/renamed")) },
			"folder behind a link": func() {
				away := t.TempDir() + "/away"
				p.ok(errors.Join(os.Rename(tree+"/part0", away), os.Symlink(away, tree+"/part0")))
			},
			"locked":   func() { p.ok(errors.Join(os.Chmod(tree+"/packages/0", 0), os.Chmod(slot.Home(), 0))) },
			"pipe":     func() { p.ok(syscall.Mkfifo(tree+"/packages/pipe", 0o600)) },
			"deletion": func() { p.ok(os.RemoveAll(tree + "/packages/1")) },
		} {
			t.Log(name)
			c := p.enter(slot, true, p.base)
			spoil()
			_, err := c.Harvest(ctx, repo.HarvestOptions{})
			p.ok(err)
			p.enter(slot, true, p.base)
			p.equal(p.content(slot), want)
		}
	}
}

func TestARestoredCheckoutIsNotReadAgain(t *testing.T) {
	p := newProject(t, 50)
	first := p.acquire()
	p.setUp(first, 3)
	// With its content gone from the repository, a file can pass only by its stat.
	blob, err := exec.Command("git", "--git-dir", p.root+"/state/git", "rev-parse", p.base+":"+sourceFile(7)).Output()
	p.ok(err)
	p.ok(os.Remove(fmt.Sprintf("%s/state/git/objects/%s/%s", p.root, blob[:2], blob[2:40])))
	second := p.acquire()
	for range 2 {
		p.enter(second, true, p.base)
		p.equal(p.content(second), p.content(first))
	}
	third := p.acquire()
	_, damage, err := third.Restore("key")
	p.ok(errors.Join(damage, err))
	_, err = p.Checkout(ctx, third.Tree(), p.base, keepProducts)
	p.ok(err)
}

func TestACopyIsVouchedForOnlyIfItsOriginalWas(t *testing.T) {
	p := newProject(t, 50)
	first := p.acquire()
	p.enter(first, false, p.base)
	want := p.content(first)
	p.write(first.Tree()+"/"+sourceFile(1), "changed by set-up")
	p.write(first.Tree()+"/part0/package2/stray", "left by set-up")
	p.ok(first.Seal("key"))
	second := p.acquire()
	p.enter(second, true, p.base)
	p.equal(p.content(second), want)
}

func TestAWriteBetweenRestoreAndCheckoutIsNoticed(t *testing.T) {
	p := newProject(t, 50)
	slot := p.acquire()
	p.setUp(slot, 3)
	want := p.content(slot)
	_, damage, err := slot.Restore("key")
	p.ok(errors.Join(damage, err))
	p.write(slot.Tree()+"/"+sourceFile(30), "changed")
	_, err = slot.Checkout(ctx, p.Repo, p.base, keepProducts)
	p.ok(err)
	p.equal(p.content(slot), want)
}

func TestADamagedEnvironmentIsDiscarded(t *testing.T) {
	p := newProject(t, 1)
	for _, file := range []string{"/content/tree/packages/0/1", "/" + indexName} {
		slot := p.acquire()
		p.setUp(slot, 3)
		p.write(p.store.sealedDir("key")+file, "poisoned!")
		restored, damage, err := p.acquire().Restore("key")
		p.ok(err)
		p.equal(!restored && errors.Is(damage, errDamaged), true)
		_, err = os.Stat(p.store.sealedDir("key"))
		p.equal(errors.Is(err, fs.ErrNotExist), true)
	}
}

func TestTheFirstSealHolds(t *testing.T) {
	p := newProject(t, 1)
	first, second := p.acquire(), p.acquire()
	p.setUp(first, 3)
	p.setUp(second, 5)
	p.enter(second, true, p.base)
	p.equal(p.content(second), p.content(first))
}

func TestFreeSparesWhatIsHeld(t *testing.T) {
	p := newProject(t, 5)
	held, idle := p.acquire(), p.acquire()
	p.setUp(held, 3)
	p.enter(idle, true, p.base)
	idle.Release()
	want, total := p.content(held), repo.TreeBytes(p.store.Root)
	promised, err := p.store.Free(true)
	p.ok(err)
	p.equal(repo.TreeBytes(p.store.Root), total)
	freed, err := p.store.Free(false)
	p.ok(err)
	p.equal([]int64{promised, freed}, []int64{total - repo.TreeBytes(held.dir), promised})
	p.equal(subfolders(p.store.dir()), []string{held.dir})
	p.equal(p.content(held), want)
}

const rootVariable = "DRYDOCK_TEST_PROJECT"

// TestSlotsSideBySide has two processes restore, seal, work and free at once.
func TestSlotsSideBySide(t *testing.T) {
	p := &project{TB: t, root: os.Getenv(rootVariable)}
	if p.root != "" {
		p.open()
	} else {
		p = newProject(t, 100)
		other := exec.Command(os.Args[0], "-test.run=^TestSlotsSideBySide$")
		other.Env, other.Stdout = append(os.Environ(), rootVariable+"="+p.root), os.Stderr
		p.ok(other.Start())
		defer func() { p.ok(other.Wait()) }()
	}
	own, err := p.store.Acquire("own")
	p.ok(err)
	p.setUp(own, 40)
	want := p.content(own)
	var workers sync.WaitGroup
	for worker := range 4 {
		workers.Go(func() {
			for round := range 5 {
				t.Run(fmt.Sprint(worker, round), func(t *testing.T) {
					mine := *p
					mine.TB = t
					mine.workInTurmoil(want, 5*worker+round)
				})
			}
		})
	}
	done := make(chan struct{})
	go func() { workers.Wait(); close(done) }()
	for {
		select {
		case <-done:
			return
		case <-time.After(20 * time.Millisecond):
			if _, err := p.store.Free(false); err != nil {
				t.Error(err)
			}
		}
	}
}

func (p *project) workInTurmoil(want map[string]string, number int) {
	slot := p.acquire()
	defer slot.Release()
	restored, damage, err := slot.Restore("key")
	if p.ok(errors.Join(damage, err)); !restored {
		p.setUp(slot, 40)
	}
	c, err := p.Checkout(ctx, slot.Tree(), p.base, keepProducts)
	p.ok(err)
	p.equal(p.content(slot), want)
	p.write(c.Dir()+"/"+sourceFile(number), "changed")
	p.write(c.Dir()+"/packages/mine", "left behind")
	commit, err := c.Harvest(ctx, repo.HarvestOptions{})
	p.ok(err)
	paths, err := p.ChangedPaths(p.base, commit)
	p.ok(err)
	p.equal(paths, []string{sourceFile(number)})
}
