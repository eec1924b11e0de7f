package environment

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"drydock/internal/repo"
	"drydock/internal/testkit"
)

var ctx = context.Background()

// project is a Git repository with a store of environments.
type project struct {
	testing.TB
	*repo.Repo
	store      Store
	root, base string
}

func sourceFile(i int) string { return fmt.Sprintf("part%d/package%d/file%d.go", i/400, i/20, i) }

func newProject(t testing.TB, count int) *project {
	testkit.Need(t, "git")
	p := &project{TB: t, root: t.TempDir()}
	p.write(p.root+"/project/.gitignore", "packages/\n")
	for i := range count {
		p.write(p.root+"/project/"+sourceFile(i), strings.Repeat(fmt.Sprintf("// line of %06d\n", i), 100))
	}
	p.git("init", "-q", "--template=")
	p.git("add", "-A")
	p.git("commit", "-qm", "first")
	p.open()
	return p
}

func (p *project) open() {
	var err error
	p.store = Store{Root: p.root + "/environments", Project: "p", CapBytes: 1 << 40}
	p.Repo, err = repo.Open(ctx, p.root+"/state", p.root+"/project")
	p.ok(err)
	snapshot, err := p.Snapshot(ctx, repo.SnapshotOptions{})
	p.ok(err)
	p.base = snapshot.Commit
}

func (p *project) ok(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) write(file, content string) {
	p.Helper()
	p.ok(os.MkdirAll(filepath.Dir(file), 0o755))
	p.ok(os.WriteFile(file, []byte(content), 0o644))
}

func (p *project) git(args ...string) {
	p.Helper()
	cmd := exec.Command("git", append([]string{"-C", p.root + "/project", "-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "gc.auto=0"}, args...)...)
	cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		p.Fatalf("git %q: %v\n%s", args, err, out)
	}
}

func (p *project) acquire() *Slot {
	p.Helper()
	slot, err := p.store.Acquire("work")
	p.ok(err)
	return slot
}

var keepProducts = repo.CheckoutOptions{Owner: repo.Owner{UID: os.Getuid(), GID: os.Getgid()}, KeepProducts: true}

// setUp installs packages in a slot and seals it, as a run does on its base.
func (p *project) setUp(slot *Slot, packages int) {
	p.Helper()
	c, err := p.Checkout(ctx, slot.Tree(), p.base, keepProducts)
	p.ok(err)
	for i := range packages {
		p.write(fmt.Sprintf("%s/packages/%d/%d", slot.Tree(), i/20, i), "installed")
	}
	p.write(slot.Home()+"/cache", "built")
	_, err = c.Harvest(ctx, repo.HarvestOptions{})
	p.ok(err)
	p.ok(slot.Seal("key"))
}

// enter restores the environment, or does without one, and checks a commit out.
func (p *project) enter(slot *Slot, sealed bool, commit string) *repo.Checkout {
	p.Helper()
	if !sealed {
		p.ok(slot.WipeHome())
	} else if restored, damage, err := slot.Restore("key"); !restored {
		p.Fatal("not restored:", damage, err)
	}
	c, err := slot.Checkout(ctx, p.Repo, commit, keepProducts)
	p.ok(err)
	return c
}

// task changes one file of from, and lands that on onto.
func (p *project) task(sealed bool, from, onto string, number int) string {
	slot := p.acquire()
	defer slot.Release()
	c := p.enter(slot, sealed, from)
	p.write(c.Dir()+"/"+sourceFile(number), fmt.Sprint("task ", number))
	commit, err := c.Harvest(ctx, repo.HarvestOptions{})
	p.ok(err)
	paths, err := p.ChangedPaths(from, commit)
	p.ok(err)
	combined, err := p.Combine(ctx, onto, from, commit, "Task")
	if p.ok(err); len(paths) != 1 || combined.Conflicts != nil {
		p.Fatalf("task %d changed %q, with the conflicts %q", number, paths, combined.Conflicts)
	}
	return combined.Commit
}
