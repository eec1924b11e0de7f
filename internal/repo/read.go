package repo

import (
	"context"
	"io"
	"io/fs"
	"path"
	"strconv"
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
	if err := r.checkCommits(commit); err != nil {
		return nil, err
	}
	c, err := r.objects.ReadCommit(commit)
	if err != nil {
		return nil, err
	}
	return r.objects.ReadTree(c.Tree, checkName, enter)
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

// Change is the difference in one file between two commits.
type Change struct {
	// OldPath is set for a renamed file.
	Path, OldPath string
	// Status is added, modified, deleted or renamed.
	Status string
	// Added and Removed count lines, and are zero for a binary file.
	Added, Removed int
	Binary         bool
}

// Changes lists the files that differ between two commits.
func (r *Repo) Changes(ctx context.Context, from, to string) ([]Change, error) {
	var listing strings.Builder
	if err := r.diffTree(ctx, from, to, &listing, "--raw", "--numstat", "-z"); err != nil {
		return nil, err
	}
	// First come all raw records, then the counts in the same order.
	var changes []Change
	fields := records(listing.String())
	for ; len(fields) > 0 && fields[0][0] == ':'; fields = fields[2:] {
		change := Change{Path: fields[1], Status: "modified"}
		switch fields[0][strings.LastIndexByte(fields[0], ' ')+1] {
		case 'A':
			change.Status = "added"
		case 'D':
			change.Status = "deleted"
		case 'R':
			change = Change{Path: fields[2], OldPath: fields[1], Status: "renamed"}
			fields = fields[1:]
		}
		changes = append(changes, change)
	}
	for i := range changes {
		change := &changes[i]
		counts := strings.SplitN(fields[0], "\t", 3)
		if change.Binary = counts[0] == "-"; !change.Binary {
			change.Added, _ = strconv.Atoi(counts[0])
			change.Removed, _ = strconv.Atoi(counts[1])
		}
		if fields = fields[1:]; change.OldPath != "" {
			fields = fields[2:]
		}
	}
	return changes, nil
}

// Diff writes the patch between two commits, in a form that `git apply` takes.
func (r *Repo) Diff(ctx context.Context, from, to string, w io.Writer) error {
	return r.diffTree(ctx, from, to, w, "--patch", "--binary")
}

func (r *Repo) diffTree(ctx context.Context, from, to string, w io.Writer, format ...string) error {
	if err := r.checkCommits(from, to); err != nil || from == to {
		return err
	}
	args := append([]string{"diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv"}, format...)
	return run(r.git(ctx, r.path("git"), append(args, from, to)...), w)
}
