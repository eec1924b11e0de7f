package object

import (
	"fmt"
	"slices"
	"strings"
)

// The modes of tree entries.
const (
	ModeTree       = 0o040000
	ModeFile       = 0o100644
	ModeExecutable = 0o100755
	ModeLink       = 0o120000
	ModeSubmodule  = 0o160000
)

// Entry is a file of a tree.
type Entry struct {
	Path string
	Mode uint32
	ID   string
}

// PutTree adds the trees that hold files, and returns the id of the top one.
func (b *Batch) PutTree(files []Entry) (string, error) {
	// Sorting whole paths gives Git's order within every tree.
	slices.SortFunc(files, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return b.putSubtree(files, "")
}

func (b *Batch) putSubtree(files []Entry, prefix string) (string, error) {
	var tree []byte
	for len(files) > 0 {
		entry, count := files[0], 1
		name, _, nested := strings.Cut(entry.Path[len(prefix):], "/")
		var err error
		if nested {
			inner := prefix + name + "/"
			for count < len(files) && strings.HasPrefix(files[count].Path, inner) {
				count++
			}
			entry.Mode = ModeTree
			if entry.ID, err = b.putSubtree(files[:count], inner); err != nil {
				return "", err
			}
		}
		entry.Path = name
		if tree, err = entry.appendTo(tree); err != nil {
			return "", err
		}
		files = files[count:]
	}
	return b.Put("tree", tree)
}

// Commit is what Drydock uses of a commit.
type Commit struct{ Tree, Parent, Message string }

// PutCommit adds a commit.
func (b *Batch) PutCommit(c Commit) (string, error) { return b.Put("commit", c.Bytes()) }

// Bytes returns the commit's content. Its author and date are fixed, so that
// its id depends on nothing but c.
func (c Commit) Bytes() []byte {
	const signature = "Drydock <drydock@localhost> 946684800 +0000"
	return c.By(signature, signature)
}

// By returns the content with an author and a committer, each as "NAME <ADDRESS> SECONDS ZONE".
func (c Commit) By(author, committer string) []byte {
	text := "tree " + c.Tree + "\n"
	if c.Parent != "" {
		text += "parent " + c.Parent + "\n"
	}
	message := strings.TrimSpace(strings.ReplaceAll(c.Message, "\x00", ""))
	return fmt.Appendf(nil, "%sauthor %s\ncommitter %s\n\n%s\n", text, author, committer, message)
}

// ReadCommit reads a commit, with its first parent.
func (s Store) ReadCommit(id string) (Commit, error) {
	content, err := s.Read("commit", id)
	head, message, _ := strings.Cut(string(content), "\n\n")
	c := Commit{Message: strings.TrimSpace(message)}
	for line := range strings.SplitSeq(head, "\n") {
		if key, value, _ := strings.Cut(line, " "); key == "tree" {
			c.Tree = value
		} else if key == "parent" && c.Parent == "" {
			c.Parent = value
		}
	}
	return c, err
}

// ReadTree lists the files of a tree, sorted by path. It enters only the
// folders that enter accepts, and stops at a name that check refuses.
func (s Store) ReadTree(id string, check func(dir, name string) error, enter func(dir string) bool) ([]Entry, error) {
	return s.appendTree(nil, id, "", check, enter)
}

func (s Store) appendTree(files []Entry, id, prefix string, check func(dir, name string) error, enter func(string) bool) ([]Entry, error) {
	entries, err := s.ReadFolder(id)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if err := check(prefix, entry.Path); err != nil {
			return nil, err
		}
		if entry.Path = prefix + entry.Path; entry.Mode != ModeTree {
			files = append(files, entry)
		} else if enter(entry.Path) {
			if files, err = s.appendTree(files, entry.ID, entry.Path+"/", check, enter); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}
