package repo

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"drydock/internal/repo/object"
)

const gitFolderName = ".git"

// gitFolder is the content of a checkout's throw-away .git, by path.
type gitFolder map[string][]byte

// writeGitFolder gives the checkout of a project in Git the user's HEAD, tags
// and index. It returns the paths of the files.
func (f *filler) writeGitFolder(ctx context.Context, m *manifest) ([]string, error) {
	top, err := f.scopes.of(ctx, ".")
	if err != nil {
		return nil, err
	}
	if !top.user.inGit() {
		return nil, f.root.RemoveAll(gitFolderName)
	}
	_, snapshot, err := f.repo.snapshotOf(m.commit)
	if err != nil {
		return nil, err
	}
	clean := snapshot.Message == headMessage
	plan, err := f.repo.gitPlanFor(ctx, top, clean)
	if err != nil {
		return nil, err
	}
	m.outside, m.sharedDirs = plan.watched, plan.sharedDirs
	index := top.user.index
	if clean {
		index = plan.index
	}
	if plan.files["index"], err = f.encodeIndex(ctx, top.user.format, index, m.files()); err != nil {
		return nil, err
	}
	return f.placeGitFolder(plan.files)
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
	if f.looksRight(&entry{Entry: object.Entry{Mode: object.ModeFile}, stat: stat}) && stat.Size == int64(len(content)) {
		if found, err := f.root.ReadFile(name, int64(len(content))); err == nil && bytes.Equal(found, content) {
			return nil
		}
	}
	if err := f.root.RemoveAll(name); err != nil {
		return err
	}
	return f.create(f.root, name, object.ModeFile, bytes.NewReader(content))
}
