package object

import (
	"bytes"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// ReadFolder lists one tree without entering others, so each Path is a name.
// The id "" stands for a folder that does not exist.
func (s Store) ReadFolder(id string) ([]Entry, error) {
	if id == "" {
		return nil, nil
	}
	content, err := s.Read("tree", id)
	if err != nil && s.ForeignTree != nil {
		content, err = s.ForeignTree(id)
	}
	if err != nil {
		return nil, err
	}
	entries, err := s.Format.ParseFolder(content)
	if err != nil {
		return nil, s.damaged(id, err)
	}
	return entries, nil
}

// ParseFolder reads the content of a tree.
func (f Format) ParseFolder(rest []byte) ([]Entry, error) {
	entries := make([]Entry, 0, len(rest)/(f.size()+12))
	for len(rest) > 0 {
		head, tail, _ := bytes.Cut(rest, []byte{0})
		modeText, name, _ := strings.Cut(string(head), " ")
		mode, err := strconv.ParseUint(modeText, 8, 32)
		if err != nil || len(tail) < f.size() {
			return nil, errors.New("it is not a list of files")
		}
		entries = append(entries, Entry{name, uint32(mode), hex.EncodeToString(tail[:f.size()])})
		rest = tail[f.size():]
	}
	return entries, nil
}

// PutFolder adds one tree. Git keeps no empty folders, so no entries give the id "".
func (b *Batch) PutFolder(entries []Entry) (id string, err error) {
	if len(entries) == 0 {
		return "", nil
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.sortKey(), b.sortKey()) })
	var tree []byte
	for _, e := range entries {
		if tree, err = e.appendTo(tree); err != nil {
			return "", err
		}
	}
	return b.Put("tree", tree)
}

// Top makes a tree's id fit for a commit, which cannot do without one.
func (b *Batch) Top(id string) (string, error) {
	if id == "" {
		return b.Put("tree", nil)
	}
	return id, nil
}

func (e Entry) appendTo(tree []byte) ([]byte, error) {
	tree = append(strconv.AppendUint(tree, uint64(e.Mode), 8), ' ')
	return hex.AppendDecode(append(append(tree, e.Path...), 0), []byte(e.ID))
}

func (e Entry) sortKey() string {
	if e.Mode == ModeTree {
		return e.Path + "/"
	}
	return e.Path
}

// Exists is false for the zero Entry.
func (e Entry) Exists() bool { return e.ID != "" }

// Subtree returns a folder's id, and "" for anything else.
func (e Entry) Subtree() string {
	if e.Mode == ModeTree {
		return e.ID
	}
	return ""
}

// Leaf returns e, or the zero Entry for a folder.
func (e Entry) Leaf() Entry {
	if e.Mode == ModeTree {
		return Entry{}
	}
	return e
}

// Align reads several versions of a folder. It gives each name's entries in the
// order of ids, with the zero Entry where a version lacks the name.
func (s Store) Align(ids ...string) (map[string][]Entry, error) {
	rows := map[string][]Entry{}
	for i, id := range ids {
		entries, err := s.ReadFolder(id)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if rows[e.Path] == nil {
				rows[e.Path] = make([]Entry, len(ids))
			}
			rows[e.Path][i] = e
		}
	}
	return rows, nil
}
