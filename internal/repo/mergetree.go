package repo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"drydock/internal/repo/object"
)

// scratch is a temporary Git folder that borrows the store's objects. What Git
// writes there, such as files with conflict markers, never reaches the store.
type scratch struct {
	repo    *Repo
	dir     string
	objects object.Store
}

func (r *Repo) openScratch() (*scratch, error) {
	dir, err := os.MkdirTemp(r.path("tmp"), "merge")
	if err != nil {
		return nil, err
	}
	s := &scratch{r, dir, object.Store{Dir: dir + "/objects", Format: r.objects.Format, Borrowed: r.objects.Dir}}
	err = os.Mkdir(dir+"/refs", 0o700)
	for name, content := range map[string]string{
		"HEAD":                    "ref: refs/heads/unused\n",
		"config":                  gitConfig(r.objects.Format, "bare = true", "fsync = none"),
		"objects/info/alternates": "../../../git/objects\n",
		// This outranks the user's global attributes, which Git reads without any config.
		"info/attributes": "* !merge !diff\n",
	} {
		err = errors.Join(err, writeWithFolders(filepath.Join(dir, name), []byte(content)))
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *scratch) close() { _ = os.RemoveAll(s.dir) }

func writeWithFolders(path string, content []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600))
}

// gitMerge is what `git merge-tree` answered.
type gitMerge struct {
	tree string
	// conflicted has every path that Git named in a conflict, also those that it made up.
	conflicted map[string]bool
	// ourBlobs has our side of each conflicted file.
	ourBlobs map[string]bool
}

// merge makes up a history in which base is the merge base, since Git before
// 2.40 cannot be told one.
func (s *scratch) merge(ctx context.Context, trees sides) (gitMerge, error) {
	var commits []string
	for i, tree := range []string{trees.base, trees.ours, trees.theirs} {
		c := object.Commit{Tree: tree, Message: strconv.Itoa(i)}
		if i > 0 {
			c.Parent = commits[0]
		}
		id := s.objects.Format.ID("commit", c.Bytes())
		if err := writeWithFolders(filepath.Join(s.objects.Dir, object.Path(id)), object.Encode("commit", c.Bytes())); err != nil {
			return gitMerge{}, err
		}
		commits = append(commits, id)
	}
	answer, err := output(s.repo.git(ctx, s.dir, "merge-tree", "--write-tree", "--messages", "-z", commits[1], commits[2]))
	if err != nil && (exitCode(err) != 1 || answer == "") { // 1 means conflicts.
		return gitMerge{}, err
	}
	m, understood := parseMerge(answer)
	if !understood || !s.objects.Format.IsID(m.tree) || err != nil && len(m.conflicted) == 0 {
		return gitMerge{}, fmt.Errorf("git merge-tree gave an answer that Drydock cannot read: %.200q", answer)
	}
	return m, nil
}

// parseMerge reads the tree, the stages of conflicted files and the messages.
// See git-merge-tree(1).
func parseMerge(answer string) (m gitMerge, understood bool) {
	fields := strings.Split(answer, "\x00")
	m = gitMerge{tree: fields[0], conflicted: map[string]bool{}, ourBlobs: map[string]bool{}}
	for fields = fields[1:]; len(fields) > 0 && fields[0] != ""; fields = fields[1:] {
		head, name, _ := strings.Cut(fields[0], "\t")
		m.conflicted[name] = true
		if stage := strings.Fields(head); len(stage) == 3 && stage[2] == "2" {
			m.ourBlobs[stage[1]] = true
		}
	}
	for fields = fields[min(1, len(fields)):]; len(fields) > 1; {
		count, err := strconv.Atoi(fields[0])
		if err != nil || count < 0 || len(fields) < count+3 {
			return m, false
		}
		if strings.HasPrefix(fields[count+1], "CONFLICT") {
			for _, name := range fields[1 : count+1] {
				m.conflicted[name] = true
			}
		}
		fields = fields[count+3:]
	}
	return m, true
}

// renames lists the files that were renamed between two trees, as old and new path.
func (s *scratch) renames(ctx context.Context, from, to string) (pairs [][2]string, err error) {
	listing, err := output(s.repo.git(ctx, s.dir, "diff-tree", "-r", "-z", "--find-renames", "-l7000", "--diff-filter=R", "--name-status", from, to))
	for fields := records(listing); len(fields) >= 3; fields = fields[3:] {
		pairs = append(pairs, [2]string{fields[1], fields[2]})
	}
	return pairs, err
}
