package repo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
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

const gitFolderName = ".git"

// gitFolder is the content of a checkout's throw-away .git, by path.
type gitFolder map[string][]byte

// writeGitFolder gives the checkout of a project in Git the user's HEAD, tags
// and index. It returns the paths of the files.
func (f *filler) writeGitFolder(ctx context.Context, m *manifest, began time.Time) ([]string, error) {
	top, err := f.scopes.of(ctx, ".")
	if err != nil {
		return nil, err
	}
	if !top.user.inGit() {
		return nil, f.root.RemoveAll(gitFolderName)
	}
	v, err := f.repo.openView(top.user)
	if err != nil {
		return nil, err
	}
	defer v.close()
	files, err := f.describeGitFolder(ctx, v, top, m)
	if err != nil {
		return nil, err
	}
	m.outside = top.user.watchRefs()
	distrustRecent(m.outside, began)
	for _, dir := range m.sharedDirs {
		pack := filepath.Join(dir, "pack")
		m.outside = append(m.outside, watch(pack, nofollow.StatPath(pack)))
	}

	return f.placeGitFolder(files)
}

// placeGitFolder keeps the files that are right already, with their times:
// builds that embed a version run again when .git/HEAD is newer.
func (f *filler) placeGitFolder(files gitFolder) (paths []string, err error) {
	folders := map[string]bool{".git": true, ".git/refs": true, ".git/objects": true}
	for name := range files {
		name = ".git/" + name
		paths, f.files[name] = append(paths, name), object.Entry{}
		markFolders(folders, name, true)
	}
	maps.Copy(f.folders, folders)
	if stat, err := f.root.Lstat(gitFolderName); err != nil || !stat.IsDir() {
		if err := errors.Join(err, f.root.RemoveAll(gitFolderName)); err != nil {
			return nil, err
		}
	}
	if err := f.mendFolder(f.root, gitFolderName); err != nil {
		return nil, err
	}
	if err := f.prune(gitFolderName, false); err != nil {
		return nil, err
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		if err := f.mendFolder(f.root, folder); err != nil {
			return nil, err
		}
	}
	for name, content := range files {
		if err := f.placeGitFile(".git/"+name, content); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func (f *filler) placeGitFile(name string, content []byte) error {
	stat, err := f.root.Lstat(name)
	if err != nil {
		return err
	}
	if f.looksRight(&entry{Entry: object.Entry{Mode: object.ModeFile}, stat: stat}) {
		if found, err := f.root.ReadFile(name, int64(len(content))); err == nil && bytes.Equal(found, content) {
			return nil
		}
	}
	if err := f.root.RemoveAll(name); err != nil {
		return err
	}
	return f.create(f.root, name, object.ModeFile, bytes.NewReader(content))
}

func (f *filler) describeGitFolder(ctx context.Context, v *view, top *scope, m *manifest) (gitFolder, error) {
	refs, err := v.readRefs(ctx)
	if err != nil {
		return nil, err
	}
	shallow := new(userRepo).readUnlinked(filepath.Join(v.user.commonDir, "shallow"))
	if m.sharedDirs, err = v.shareHistory(ctx, refs.tips(), shallow); err != nil {
		return nil, err
	}
	files := newGitFolder(top, refs, m.sharedDirs)
	if shallow != "" {
		files["shallow"] = []byte(shallow)
	}
	var committed []indexEntry
	if refs.head != "" {
		var subtree string
		if committed, subtree, err = v.listCommit(ctx, refs.head); err != nil {
			return nil, err
		}
		if err := files.narrowHead(ctx, v, refs.head, subtree); err != nil {
			return nil, err
		}
	}
	index := v.user.index
	if _, snapshot, err := f.repo.snapshotOf(m.commit); err != nil {
		return nil, err
	} else if snapshot.Message == headMessage {
		index = committed
	}
	if files["index"], err = f.encodeIndex(ctx, v.user.format, index, m.files()); err != nil {
		return nil, err
	}
	return files, files.addStagedBlobs(ctx, v, index, committed)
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

// watchRefs needs only folders for loose refs, since Git replaces them by renaming.
func (u *userRepo) watchRefs() (watched []entry) {
	paths := []string{filepath.Join(u.gitDir, "reftable")}
	for _, name := range []string{"packed-refs", "shallow", "reftable"} {
		paths = append(paths, filepath.Join(u.commonDir, name))
	}
	for _, name := range []string{"heads", "tags"} {
		_ = filepath.WalkDir(filepath.Join(u.commonDir, "refs", name), func(path string, file fs.DirEntry, err error) error {
			if err != nil || file.IsDir() {
				paths = append(paths, path)
			}
			return nil
		})
	}
	for _, path := range paths {
		watched = append(watched, watch(path, nofollow.StatPath(path)))
	}
	return watched
}
