package repo

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

// gitPlan is what all checkouts' .git folders have in common: everything but the
// stats in the index. It is cached, since Git has to be asked for it.
type gitPlan struct {
	files      gitFolder
	sharedDirs []string
	// index is HEAD's, for a clean snapshot.
	index []indexEntry
	// watched has every file that the plan depends on.
	watched []entry
}

func (p *gitPlan) code(c *codec) {
	codeList(c, &p.watched, c.entry)
	codeList(c, &p.sharedDirs, c.text)
	codeList(c, &p.index, func(e *indexEntry) { e.code(c) })
	names := slices.Collect(maps.Keys(p.files))
	codeList(c, &names, func(name *string) {
		content := string(p.files[*name])
		c.text(name)
		c.text(&content)
		p.files[*name] = []byte(content)
	})
}

func (r *Repo) gitPlanFor(ctx context.Context, top *scope, clean bool) (*gitPlan, error) {
	cache, key := r.path("gitplan.cache"), strconv.FormatBool(clean)
	p := &gitPlan{files: gitFolder{}}
	if loadCache(cache, r.keyed(key, p.code)); len(p.watched) > 0 && outsideUnchanged(p.watched) {
		return p, nil
	}
	v, err := r.openView(top.user)
	if err != nil {
		return nil, err
	}
	defer v.close()
	p = &gitPlan{watched: top.user.watchRefs()}
	distrustRecent(p.watched, time.Now())
	if err := p.fill(ctx, v, top, clean); err != nil {
		return nil, err
	}
	p.watched = append(p.watched, top.user.watched...)
	for _, dir := range p.sharedDirs {
		pack := filepath.Join(dir, "pack")
		p.watched = append(p.watched, watch(pack, nofollow.StatPath(pack)))
	}
	_ = saveCache(cache, r.keyed(key, p.code))
	return p, nil
}

func (p *gitPlan) fill(ctx context.Context, v *view, top *scope, clean bool) error {
	refs, err := v.readRefs(ctx)
	if err != nil {
		return err
	}
	shallow := new(userRepo).readUnlinked(filepath.Join(v.user.commonDir, "shallow"))
	if p.sharedDirs, err = v.shareHistory(ctx, refs.tips(), shallow); err != nil {
		return err
	}
	p.files = newGitFolder(top, refs, p.sharedDirs)
	if shallow != "" {
		p.files["shallow"] = []byte(shallow)
	}
	var committed []indexEntry
	if refs.head != "" {
		var subtree string
		if committed, subtree, err = v.listCommit(ctx, refs.head); err != nil {
			return err
		}
		if err := p.files.narrowHead(ctx, v, refs.head, subtree); err != nil {
			return err
		}
	}
	if clean {
		p.index = committed
		return nil
	}
	return p.files.addStagedBlobs(ctx, v, v.user.index, committed)
}

func newGitFolder(top *scope, refs userRefs, sharedDirs []string) gitFolder {
	settings := top.user.settings
	core := []string{"autocrlf = " + settings.AutoCRLF, "fileMode = " + strconv.FormatBool(top.user.trustsMode)}
	if settings.CRLF {
		core = append(core, "eol = crlf")
	}
	head, packed := refs.head, strings.Join(refs.tags, "")
	if refs.branch != "" {
		head = "ref: " + refs.branch
		if refs.head != "" {
			packed = refs.head + " " + refs.branch + "\n" + packed
		}
	}
	files := gitFolder{
		"HEAD":                    []byte(head + "\n"),
		"config":                  []byte(gitConfig(top.user.format, core...)),
		"packed-refs":             []byte(packed),
		"objects/info/alternates": []byte(strings.Join(sharedDirs, "\n") + "\n"),
	}
	if !top.user.borrowsRules {
		files["info/exclude"] = []byte(top.user.rules("", "").InheritedIgnores())
		files["info/attributes"] = []byte(settings.InfoAttributes)
	}
	return files
}

func (g gitFolder) addObject(format object.Format, kind string, content []byte) string {
	id := format.ID(kind, content)
	g["objects/"+object.Path(id)] = object.Encode(kind, content)
	return id
}

// narrowHead serves a project that is a subfolder, and so the top of its
// checkout: a replacement gives HEAD the subfolder's tree under its own id.
func (g gitFolder) narrowHead(ctx context.Context, v *view, head, subtree string) error {
	if v.user.prefix == "" {
		return nil
	}
	commit, err := v.readObject(ctx, head)
	if err != nil {
		return err
	}
	_, rest, _ := strings.Cut(string(commit), "\n")
	tree := cmp.Or(subtree, v.user.format.ID("tree", nil))
	g["refs/replace/"+head] = []byte(g.addObject(v.user.format, "commit", []byte("tree "+tree+"\n"+rest)) + "\n")
	return nil
}

// addStagedBlobs copies what only the index has. It stays out of the shared
// history, since the user may yet unstage it.
func (g gitFolder) addStagedBlobs(ctx context.Context, v *view, index, committed []indexEntry) error {
	have := make(map[string]bool, len(committed))
	for _, e := range committed {
		have[e.ID] = true
	}
	var staged []string
	for _, e := range index {
		if !have[e.ID] && e.Mode != object.ModeSubmodule {
			have[e.ID], staged = true, append(staged, e.ID)
		}
	}
	return v.readObjects(ctx, staged, func(_ int, size int64, r io.Reader) error {
		content, err := io.ReadAll(r)
		if size >= 0 {
			g.addObject(v.user.format, "blob", content)
		}
		return err
	})
}

// watchRefs watches HEAD's branch and the tags, and so not a run's new branch.
// Loose tags need only their folders, since Git replaces them by renaming.
func (u *userRepo) watchRefs() []entry {
	seen := &userRepo{}
	seen.watch(filepath.Join(u.gitDir, "reftable"))
	for _, name := range []string{"packed-refs", "shallow", "reftable"} {
		seen.watch(filepath.Join(u.commonDir, name))
	}
	const maxSymbolicRefs = 5 // Git's own limit.
	ref, symbolic := strings.CutPrefix(seen.read(filepath.Join(u.gitDir, "HEAD")), "ref:")
	for depth := 0; symbolic && depth < maxSymbolicRefs; depth++ {
		ref, symbolic = strings.CutPrefix(seen.read(filepath.Join(u.commonDir, strings.TrimSpace(ref))), "ref:")
	}
	_ = filepath.WalkDir(filepath.Join(u.commonDir, "refs", "tags"), func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			seen.watch(path)
		}
		return nil
	})
	return seen.watched
}
