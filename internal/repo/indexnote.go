package repo

import (
	"strings"

	"drydock/internal/repo/object"
	"drydock/internal/secret"
)

// indexNote has the entries of the user's index that a snapshot's files cannot
// tell of: submodules, files that Git was told not to look at, and secret files
// that are tracked. A branch needs them as they were then, not as they are now.
type indexNote []indexEntry

// notedMessage is followed by the id of a snapshot's indexNote.
const notedMessage = folderMessage + "\n\nIndex: "

func (n *indexNote) code(c *codec) {
	codeList(c, (*[]indexEntry)(n), func(e *indexEntry) { e.code(c) })
}

func (e *indexEntry) code(c *codec) {
	stage := uint32(e.stage)
	c.text(&e.Path)
	c.text(&e.ID)
	c.small(&e.Mode)
	c.flag(&e.assumeUnchanged)
	c.flag(&e.skipWorktree)
	if c.small(&stage); c.reading {
		e.stage = int(stage)
	}
}

// unseen reports whether Git takes the entry's word for it, whatever is on disk.
func (e indexEntry) unseen() bool { return e.skipWorktree || e.assumeUnchanged }

func noteOf(index []indexEntry) (note indexNote) {
	for _, e := range index {
		if e.Mode == object.ModeSubmodule || e.unseen() || secret.IsSecretFile(e.Path) {
			note = append(note, e)
		}
	}
	return note
}

// noteIndex stores the note, if there is any, and returns the snapshot's message.
func (u *userRepo) noteIndex(batch *object.Batch) (string, error) {
	if len(u.note) == 0 {
		return folderMessage, nil
	}
	id, err := batch.Put("blob", encodeChecked(u.note.code))
	return notedMessage + id, err
}

func (r *Repo) readNote(snapshot object.Commit) (note indexNote, err error) {
	id, found := strings.CutPrefix(snapshot.Message, notedMessage)
	if !found {
		return nil, nil
	}
	data, err := r.objects.Read("blob", id)
	if err == nil && !decodeChecked(data, note.code) {
		err = damaged(r.dir, "a snapshot's note of the index")
	}
	return note, err
}
