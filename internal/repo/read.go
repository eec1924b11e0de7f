package repo

import (
	"context"
	"io/fs"
	"path"
	"strings"

	"drydock/internal/fault"
	"drydock/internal/policy"
	"drydock/internal/repo/object"
)

// ReadFile returns a file of a commit in its stored form, or a link's target.
func (r *Repo) ReadFile(_ context.Context, commit, name string) ([]byte, error) {
	name = path.Clean(name)
	files, err := r.readTree(commit, func(dir string) bool { return strings.HasPrefix(name, dir+"/") })
	if err != nil {
		return nil, err
	}
	if file, exists := files[name]; exists {
		return r.objects.Read("blob", file.ID)
	}
	return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
}

func everyFolder(string) bool { return true }

// listTree returns the files of a commit, from the folders that enter accepts.
// Every path that a checkout or an apply writes passes here.
func (r *Repo) listTree(commit string, enter func(dir string) bool) ([]object.Entry, error) {
	tree, err := r.treeID(commit)
	if err != nil {
		return nil, err
	}
	return r.objects.ReadTree(tree, checkName, enter)
}

func (r *Repo) treeID(commit string) (string, error) {
	if err := r.checkCommits(commit); err != nil {
		return "", err
	}
	c, err := r.objects.ReadCommit(commit)
	return c.Tree, err
}

// checkName refuses what cannot be one part of a path in the project.
func checkName(dir, name string) error {
	if cleaned, err := policy.ContainedPath(name); err != nil || cleaned != name || strings.Contains(name, "/") {
		return unsafePath(dir+name, "a commit cannot hold it")
	}
	return nil
}

// readTree is listTree, by path.
func (r *Repo) readTree(commit string, enter func(dir string) bool) (map[string]object.Entry, error) {
	listed, err := r.listTree(commit, enter)
	return byPath(listed), err
}

func byPath(listed []object.Entry) map[string]object.Entry {
	files := make(map[string]object.Entry, len(listed))
	for _, file := range listed {
		files[file.Path] = file
	}
	return files
}

// checkCommits also keeps options and revision expressions away from git.
func (r *Repo) checkCommits(commits ...string) error {
	for _, commit := range commits {
		if !r.objects.Has(commit) {
			return fault.New("unknown_commit", "Drydock's repository for %s has no commit %q", r.project, commit).
				WithFix("If %s was deleted, its results are gone: start a new run.", r.dir)
		}
	}
	return nil
}

func damaged(dir, what string) error {
	return fault.New("store_damaged", "%s is damaged in %s", what, dir).
		WithFix("Move that folder away to start afresh. Earlier results of this project go with it.")
}
