package repo

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"drydock/internal/fault"
	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

// planner works out a journal from the project as it is, and changes nothing.
type planner struct {
	transaction
	batch *object.Batch
	// prefix leads from the root to the project: "" or "some/folder/".
	prefix    string
	merged    []string
	conflicts []conflict
	// gone has the paths that the journal removes, and made the folders that it makes.
	gone map[string]bool
	made map[string]version
}

type conflict struct{ path, why string }

func conflictError(conflicts []conflict, fix string) error {
	const shown = 20
	slices.SortFunc(conflicts, func(a, b conflict) int { return strings.Compare(a.path, b.path) })
	conflicts = slices.Compact(conflicts)
	var list []string
	for _, c := range conflicts[:min(len(conflicts), shown)] {
		list = append(list, fmt.Sprintf("%q (%s)", c.path, c.why))
	}
	if len(conflicts) > shown {
		list = append(list, fmt.Sprintf("and %d more", len(conflicts)-shown))
	}
	return fault.New("conflict", "nothing was changed, because of a conflict in %s", strings.Join(list, ", ")).WithFix("%s", fix)
}

// newPlanner starts at root or, if that is missing, at the nearest folder above.
func (r *Repo) newPlanner(run, root string) (*planner, error) {
	for !nofollow.StatPath(root).Exists() {
		root = filepath.Dir(root)
	}
	dir, err := nofollow.Open(root)
	if err != nil {
		return nil, err
	}
	p := &planner{
		transaction: transaction{journal: &journal{run: run, root: root, token: rand.Text()[:10]}, repo: r, dir: dir},
		batch:       r.undoCopies.NewBatch(), gone: map[string]bool{}, made: map[string]version{},
	}
	if relative, _ := filepath.Rel(root, r.project); relative != "." {
		p.prefix = relative + "/"
	}
	return p, nil
}

func (p *planner) close() {
	p.batch.Discard()
	p.dir.Close()
}

func (p *planner) conflict(name, why string) {
	p.conflicts = append(p.conflicts, conflict{strings.TrimPrefix(name, p.prefix), why})
}

// readVersion returns what is at a path, with the bytes of a file or link.
func (r *Repo) readVersion(dir nofollow.Dir, name string) (v version, content []byte, err error) {
	stat, err := dir.Lstat(name)
	v = version{mode: stat.Mode, uid: stat.UID, gid: stat.GID}
	switch {
	case stat.IsRegular():
		content, err = dir.ReadFile(name, r.limits.fileBytes)
	case stat.IsLink():
		var target string
		target, err = dir.Readlink(name)
		content = []byte(target)
	default:
		return v, nil, err
	}
	v.blob = r.undoCopies.Format.ID("blob", content)
	return v, content, err
}

// current is readVersion, except that a folder counts as no file: planFolders
// sees whether it gives way.
func (p *planner) current(name string) (version, []byte, error) {
	v, content, err := p.repo.readVersion(p.dir, name)
	if v.kind().IsDir() {
		v = version{}
	}
	return v, content, unreadable(err)
}

// change adds a step, and keeps the bytes on both sides of it.
func (p *planner) change(name string, before version, old []byte, after version, content []byte) (err error) {
	if after.exists() {
		if after.blob, err = p.batch.Put("blob", content); err != nil {
			return err
		}
	}
	if after == before {
		return nil
	}
	p.gone[name] = !after.exists()
	p.files = append(p.files, fileStep{path: name, before: before, after: after})
	if before.exists() {
		_, err = p.batch.Put("blob", old)
	}
	return err
}

// planFolders makes the folders that new files need and those in wanted, and
// removes those in spare that are left empty.
func (p *planner) planFolders(wanted []folderStep, spare map[string]bool) error {
	needed := map[string]version{}
	for _, folder := range wanted {
		needed[folder.path] = folder.version
	}
	for _, folder := range wanted {
		markFolders(needed, folder.path, version{})
	}
	for _, file := range p.files {
		if file.after.exists() {
			markFolders(needed, file.path, version{})
			if err := p.clearWay(file.path); err != nil {
				return err
			}
		}
	}
	for _, folder := range slices.Backward(slices.Sorted(maps.Keys(spare))) {
		if _, isNeeded := needed[folder]; !isNeeded && !p.gone[folder] {
			if _, err := p.removeIfEmpty(folder, false); err != nil {
				return err
			}
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(needed)) {
		if err := p.needFolder(folder, needed[folder]); err != nil {
			return err
		}
	}
	return p.anchorFiles()
}

// clearWay removes a folder where a file is to be, if it holds nothing that stays.
func (p *planner) clearWay(name string) error {
	stat, err := p.dir.Lstat(name)
	if err != nil || !stat.IsDir() {
		return err
	}
	removed, err := p.removeIfEmpty(name, true)
	if !removed {
		p.conflict(name, "a folder with other files is in its place")
	}
	return err
}

func (p *planner) removeIfEmpty(folder string, withSubfolders bool) (bool, error) {
	v, _, err := p.repo.readVersion(p.dir, folder)
	if err != nil || !v.kind().IsDir() {
		return false, err
	}
	names, err := p.dir.Names(folder)
	if err != nil {
		return false, unreadable(err)
	}
	for _, name := range names {
		if name = folder + "/" + name; p.gone[name] {
			continue
		}
		if !withSubfolders {
			return false, nil
		}
		if removed, err := p.removeIfEmpty(name, true); !removed {
			return false, err
		}
	}
	p.gone[folder] = true
	p.removedFolders = append(p.removedFolders, folderStep{folder, v})
	return true, nil
}

func (p *planner) needFolder(folder string, v version) error {
	stat, err := p.dir.Lstat(folder)
	if err != nil || stat.IsDir() {
		return err
	}
	if stat.Exists() && !p.gone[folder] {
		if _, err := resolve(p.dir, folder, true); err != nil {
			return err
		}
		p.conflict(folder, "a file or link is where a folder is needed")
		return nil
	}
	if !v.exists() {
		v = version{mode: syscall.S_IFDIR | 0o777, fresh: true}
		if _, err := p.inherit(folder, &v); err != nil {
			return err
		}
	}
	p.made[folder] = v
	p.madeFolders = append(p.madeFolders, folderStep{folder, v})
	return nil
}

// inherit returns the nearest lasting folder above name, and gives a fresh
// version its owner, so that root leaves a user no files of root's.
func (p *planner) inherit(name string, v *version) (anchor string, err error) {
	for anchor = path.Dir(name); p.gone[anchor] || p.made[anchor].exists(); {
		anchor = path.Dir(anchor)
	}
	stat, err := p.dir.Lstat(anchor)
	if v.fresh {
		v.uid, v.gid = stat.UID, stat.GID
	}
	return anchor, err
}

func (p *planner) anchorFiles() (err error) {
	for i := range p.files {
		file := &p.files[i]
		if file.anchor, err = p.inherit(file.path, &file.after); err != nil {
			return err
		}
	}
	return nil
}

// finish carries the plan out, unless it has conflicts.
func (p *planner) finish(ctx context.Context, fix string) (Outcome, error) {
	if len(p.conflicts) > 0 {
		return Outcome{}, conflictError(p.conflicts, fix)
	}
	if err := p.batch.Flush(); err != nil {
		return Outcome{}, err
	}
	if err := p.carryOut(ctx); err != nil {
		return Outcome{}, unwritable(err)
	}
	outcome := Outcome{Merged: p.merged}
	for _, file := range p.files {
		outcome.Changed = append(outcome.Changed, strings.TrimPrefix(file.path, p.prefix))
	}
	return outcome, nil
}
