package repo

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// userRefs are the refs that a checkout gets.
type userRefs struct {
	head   string   // "" before the first commit
	branch string   // "" when HEAD is detached
	tags   []string // lines of "ID refs/tags/NAME"
}

func (v *view) readRefs(ctx context.Context) (refs userRefs, err error) {
	listing, err := output(v.git(ctx, "show-ref", "--head", "--tags"))
	if err != nil && exitCode(err) != 1 { // 1 means that there is none.
		return refs, err
	}
	for line := range strings.Lines(listing) {
		if id, isHead := strings.CutSuffix(line, " HEAD\n"); isHead {
			refs.head = id
		} else {
			refs.tags = append(refs.tags, line)
		}
	}
	branch, err := output(v.git(ctx, "symbolic-ref", "--quiet", "HEAD"))
	if err != nil && exitCode(err) != 1 {
		return refs, err
	}
	refs.branch = strings.TrimSpace(branch)
	return refs, nil
}

func (r *Repo) refsOf(ctx context.Context, u *userRepo) (userRefs, error) {
	v, err := r.openView(u)
	if err != nil {
		return userRefs{}, err
	}
	defer v.close()
	return v.readRefs(ctx)
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return -1
}

func (refs userRefs) tips() []string {
	var tips []string
	if refs.head != "" {
		tips = append(tips, refs.head)
	}
	for _, line := range refs.tags {
		id, _, _ := strings.Cut(line, " ")
		tips = append(tips, id)
	}
	slices.Sort(tips)
	return slices.Compact(tips)
}

// history is a copy of what the user's HEAD and tags reach, for checkouts to
// borrow. The user's own object folder will not do: it also holds stashes and
// files that were once staged, which may be the very secrets that are withheld.
//
// The copy grows by layers that never change, so a running sandbox loses nothing.
type history struct {
	// shallow is the user's shallow file. The layers hold only while it is the same.
	shallow string
	layers  []layer
}

// layer is an object folder that, with those before it, holds just what its tips reach.
type layer struct {
	name string
	tips []string
}

const (
	// maxLayers bounds the mounts of a sandbox.
	maxLayers = 8
	// layerGrace is how long a layer that went out of use is kept for sandboxes.
	layerGrace = 7 * 24 * time.Hour
)

func (h *history) code(c *codec) {
	c.text(&h.shallow)
	codeList(c, &h.layers, func(l *layer) {
		c.text(&l.name)
		codeList(c, &l.tips, c.text)
	})
}

// shareHistory returns object folders that hold what tips reach, and no more.
func (v *view) shareHistory(ctx context.Context, tips []string, shallow string) (dirs []string, err error) {
	if len(tips) == 0 {
		return nil, nil
	}
	r := v.repo
	lock, err := r.lock(ctx, "history")
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	var h history
	loadCache(r.path("history.layers"), h.code) // Without it, all is copied again.
	if len(h.layers) == 0 || h.shallow != shallow || !slices.Equal(h.layers[len(h.layers)-1].tips, tips) || v.lacksLayer(h.layers) {
		if err := v.extendHistory(ctx, &h, tips, shallow); err != nil {
			return nil, err
		}
	}
	for _, l := range h.layers {
		dirs = append(dirs, r.path("history", l.name))
	}
	return dirs, nil
}

func (v *view) lacksLayer(layers []layer) bool {
	return slices.ContainsFunc(layers, func(l layer) bool {
		_, err := os.Stat(v.repo.path("history", l.name, "pack"))
		return err != nil
	})
}

func (v *view) extendHistory(ctx context.Context, h *history, tips []string, shallow string) error {
	r := v.repo
	for _, l := range h.layers {
		_ = os.Chtimes(r.path("history", l.name), time.Time{}, time.Now()) // Its grace starts anew.
	}
	if h.shallow != shallow || v.lacksLayer(h.layers) {
		h.shallow, h.layers = shallow, nil
	}
	if len(h.layers) == maxLayers {
		h.layers = h.layers[:1]
	}
	var have []string
	for ; len(h.layers) > 0; h.layers = h.layers[:len(h.layers)-1] {
		if old := h.layers[len(h.layers)-1].tips; v.reaches(ctx, tips, old) {
			have = old
			break
		}
	}
	added := layer{rand.Text(), tips}
	if !slices.Equal(have, tips) {
		if err := v.pack(ctx, tips, have, r.path("history", added.name)); err != nil {
			return err
		}
		h.layers = append(h.layers, added)
	}
	removeOld(r.path("history"), layerGrace, func(string) bool { return true })
	if err := r.writeDurably(r.path("history.layers"), encodeChecked(h.code)); err != nil {
		return errors.Join(err, RemoveTree(r.path("history", added.name))) // Or each try on a full disk would leave a copy.
	}
	return nil
}

func revisions(include, exclude []string) *strings.Reader {
	return strings.NewReader(strings.Join(append([]string{strings.Join(include, "\n")}, exclude...), "\n^") + "\n")
}

// reaches is false once a commit was amended away, perhaps to drop a secret.
func (v *view) reaches(ctx context.Context, tips, old []string) bool {
	cmd := v.git(ctx, "rev-list", "--max-count=1", "--stdin")
	cmd.Stdin = revisions(old, tips)
	unreached, err := output(cmd)
	return err == nil && unreached == ""
}

// pack writes an object folder that any user can read.
func (v *view) pack(ctx context.Context, tips, have []string, dir string) error {
	list, err := os.Create(filepath.Join(v.dir, "to-pack"))
	if err != nil {
		return err
	}
	defer list.Close()
	cmd := v.git(ctx, "rev-list", "--objects", "--missing=allow-any", "--stdin")
	cmd.Stdin = revisions(tips, have)
	if err := run(cmd, list); err != nil {
		return err
	}
	staged := filepath.Join(v.dir, "layer")
	if _, err := list.Seek(0, 0); err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(filepath.Join(staged, "pack"), 0o700), os.MkdirAll(filepath.Dir(dir), 0o700)); err != nil {
		return err
	}
	// Deltas that exist are reused; searching for more would be slow.
	cmd = v.git(ctx, "pack-objects", "--quiet", "--window=0", "--delta-base-offset", "--non-empty", filepath.Join(staged, "pack", "pack"))
	cmd.Stdin = list
	if _, err := output(cmd); err != nil {
		return err
	}
	err = filepath.WalkDir(staged, func(path string, file fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if file.IsDir() {
			return os.Chmod(path, folderPerm)
		}
		return os.Chmod(path, 0o444)
	})
	if err != nil {
		return err
	}
	return errors.Join(os.Rename(staged, dir), os.Chmod(filepath.Dir(dir), folderPerm))
}
