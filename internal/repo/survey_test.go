package repo

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"strings"
	"testing"

	"drydock/internal/repo/object"
)

var nested = files{
	".gitignore": "out\n*.o\n", "a/f": "1\n", "a/b/f": "2\n", "a/b/c/f": "3\n", "a/b/c/g": "4\n", "d/e/f": "5\n", "d/h/f": "6\n", "i/j/k/f": "7\n",
}

// disturb does one thing to a folder that a sandbox or a user might.
func (w *world) disturb(random *rand.Rand, dir string) {
	folders := []string{".", "a", "a/b", "a/b/c", "d", "d/e", "i/j/k", "new/x", "d/out/y"}
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	folder, text := pick(folders...), fmt.Sprintln(random.IntN(9))
	at := func(name string) string { return path.Join(folder, name) }
	changes := files{}
	switch random.IntN(9) {
	case 0, 1, 2:
		changes[at(pick("f", "g"))] = pick(text, text, executable+text, removed, "x\r\n")
	case 3:
		changes[at(pick("x.o", "out/z", "node_modules/m", ".env", ".git/config"))] = text
	case 4:
		changes[at("hollow")] = emptyDir
	case 5:
		changes[at(".gitignore")] = pick("g\n", "out\n*.o\n", "!x.o\n", "c/\n", removed)
	case 6:
		changes[at(".gitattributes")] = pick("f eol=crlf\n", "* text\n", removed)
	case 7:
		if !throughLink(dir, at("x")) && os.Rename(dir+"/"+folder, dir+"/"+folder+"2") == nil && random.IntN(2) == 0 {
			changes[folder] = linkTo + path.Base(folder) + "2"
		}
	case 8:
		if !throughLink(dir, at("f")) {
			_ = os.Chmod(dir+"/"+at("f"), 0o666)
		}
	}
	w.Logf("%s: %q", folder, changes)
	w.editIn(dir, changes)
}

func TestAReusedCheckoutIsLikeANewOne(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random, w := rand.New(rand.NewPCG(seed, 1)), newDiskWorld(t, nested)
			settle()
			commits := []string{w.snapshot()}
			for range 25 {
				commit, keep := commits[random.IntN(len(commits))], random.IntN(3) == 0
				w.ok(RemoveTree(w.root + "/new"))
				fresh, err := w.Checkout(ctx, w.root+"/new/tree", commit, CheckoutOptions{})
				w.ok(err)
				c := w.checkoutWith(commit, CheckoutOptions{KeepProducts: keep})
				if keep {
					w.equal(w.harvest(c), commit)
					continue
				}
				w.equal(w.exactly(c.Dir()), w.exactly(fresh.Dir()))
				for range 1 + random.IntN(3) {
					same := random.Uint64()
					w.disturb(rand.New(rand.NewPCG(same, 0)), c.Dir())
					w.disturb(rand.New(rand.NewPCG(same, 0)), fresh.Dir())
				}
				if random.IntN(4) > 0 { // Or else the attempt was stopped.
					for i := range fresh.manifest.entries {
						if e := &fresh.manifest.entries[i]; e.stat.IsDir() {
							e.distrust() // So every folder is entered.
						}
					}
					commits = append(commits, w.harvest(c))
					w.equal(w.stored(commits[len(commits)-1]), w.stored(w.harvest(fresh)))
				}
			}
		})
	}
}

func TestASnapshotFromTheCacheIsLikeANewOne(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random, w := rand.New(rand.NewPCG(seed, 2)), newWorld(t, nested)
			for round := range 20 {
				w.disturb(random, w.project)
				settle()
				cached, err := w.Snapshot(ctx, SnapshotOptions{})
				w.ok(err)
				other, err := Open(ctx, fmt.Sprint(w.store, round), w.project)
				w.ok(err)
				fresh, err := other.Snapshot(ctx, SnapshotOptions{})
				w.ok(err)
				w.equal(fmt.Sprint(cached), fmt.Sprint(fresh))
			}
		})
	}
}

func TestASnapshotSeesNewRulesAboveUnchangedFolders(t *testing.T) {
	w := newGitWorld(t, files{"tracked": "t"})
	w.edit(files{"a/b/f": "f", "a/b/g": "g", "a/b/.env": "secret"})
	for _, change := range []files{nil, {"a/.gitignore": "f\n"}, {"a/.gitignore": removed}, {".gitignore": "g\n"}, {"tracked": "2"}} {
		w.edit(change)
		settle()
		snapshot, err := w.Snapshot(ctx, SnapshotOptions{})
		w.ok(err)
		w.equal(len(w.stored(snapshot.Commit)), 3) // Each file of rules takes the place of the one that it ignores.
		w.equal(snapshot.Withheld, []string{"a/b/.env"})
	}
	w.gitIn(w.project+"/a", "init", "-q") // Its rules start anew.
	w.equal(w.stored(w.snapshot())["a/b/g"], "g")
}

func TestAFolderBehindALinkIsNotTakenForUnchanged(t *testing.T) {
	w := newDiskWorld(t, nested)
	settle()
	base := w.snapshot()
	want := w.exactly(w.checkout(base).Dir())
	w.ok(errors.Join(os.Rename(w.tree+"/a", w.root+"/slot/moved"), os.Symlink("../moved", w.tree+"/a")))
	w.equal(w.exactly(w.checkout(base).Dir()), want)
}

func TestProductsInFoldersOfTheCommitDoNotLinger(t *testing.T) {
	w := newDiskWorld(t, files{".gitignore": "out\n*.o\n", "a/f": "f"})
	settle()
	base, _ := w.work(files{"out/deep/product": "p", "a/way/x.o": "p"})
	forced := files{".gitignore": "out\n", "a/f": "f", "out/deep/tracked": "t"}
	w.checkoutWith(base, CheckoutOptions{KeepProducts: true})
	w.checkoutWith(w.put(forced), CheckoutOptions{KeepProducts: true})
	w.equal(w.read(w.checkout(w.put(forced)).Dir()), forced)
	w.absent(w.tree + "/a/way")
}

func TestATaskReadsOnlyTheFoldersThatChanged(t *testing.T) {
	w := newDiskGitWorld(t, nested)
	settle()
	base := w.snapshot()
	c := w.checkout(base)
	w.ok(os.Remove(w.objects.Dir + "/" + object.Path(w.gitIn(w.store+"/git", "rev-parse", base+":i/j"))))
	w.gitPath = "/nonexistent"
	for _, commit := range []string{base, ""} {
		w.editIn(w.tree, files{"a/b/f": "changed"})
		if result := w.harvest(c); commit == "" {
			commit = result
		}
		c = w.checkout(commit)
	}
	w.edit(files{"d/e/f": "mine"})
	w.snapshot()
	w.equal(w.read(w.tree), merged(nested, files{"a/b/f": "changed"}))
}

func TestLimitsCountTheFoldersThatWerePassedOver(t *testing.T) {
	w := newDiskWorld(t, nested)
	c := w.checkout(w.snapshot())
	w.limits.totalBytes = 100
	w.editIn(w.tree, files{"new": strings.Repeat("x", 80)})
	_, err := c.Harvest(ctx, HarvestOptions{})
	w.refused(err, "too_large")
}

func TestNewSettingsReachUnchangedFolders(t *testing.T) {
	w := newDiskGitWorld(t, nested)
	w.userGit("update-index", "--add", "--cacheinfo", "160000,"+w.userGit("rev-parse", "HEAD")+",i/j/module")
	settle()
	base := w.snapshot()
	w.checkout(base)
	w.edit(files{".git/info/attributes": "a/b/c/g eol=crlf\n"})
	w.userGit("update-index", "--force-remove", "i/j/module")
	w.equal(w.read(w.checkout(base).Dir()), merged(nested, files{"a/b/c/g": "4\r\n"}))
	w.absent(w.tree + "/i/j/module")
}
