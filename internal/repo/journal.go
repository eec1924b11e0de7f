package repo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"drydock/internal/repo/nofollow"
)

// journal describes an apply or undo. It is saved before the first change to
// the project; saving it once more, as the run's record, is the commit point.
type journal struct {
	run, result string
	undo        bool
	// token tells this journal from the run's earlier ones, and names its temporary files.
	token string
	// root is the project, or the nearest folder above it that existed. Paths start there.
	root  string
	files []fileStep
	// removedFolders has children first, and madeFolders parents first.
	removedFolders, madeFolders []folderStep
}

// fileStep adds, replaces or removes a file or link.
type fileStep struct {
	path          string
	before, after version
	// anchor is the nearest folder that exists throughout. It holds the
	// temporary files, which are then one rename away from path.
	anchor string
}

type folderStep struct {
	path string
	version
}

// version is a file, link or folder in full. The zero version is an absent one.
type version struct {
	// blob names the raw bytes, or a link's target, among the undo copies.
	blob           string
	mode, uid, gid uint32 // as in a stat
	// fresh leaves the permissions to the umask, as for any new file.
	fresh bool
}

func (v version) exists() bool { return v.mode != 0 }

func (v version) kind() nofollow.Stat { return nofollow.Stat{Mode: v.mode} }

// sameContent disregards permissions and owners.
func (v version) sameContent(other version) bool {
	return v.blob == other.blob && v.mode&^permBits == other.mode&^permBits
}

const (
	journalFile = "journal"
	permBits    = 0o7777
)

func (j *journal) code(c *codec) {
	codeVersion := func(v *version) {
		c.text(&v.blob)
		c.small(&v.mode)
		c.small(&v.uid)
		c.small(&v.gid)
		c.flag(&v.fresh)
	}
	codeFolder := func(s *folderStep) {
		c.text(&s.path)
		codeVersion(&s.version)
	}
	c.text(&j.run)
	c.text(&j.result)
	c.flag(&j.undo)
	c.text(&j.token)
	c.text(&j.root)
	codeList(c, &j.files, func(s *fileStep) {
		c.text(&s.path)
		c.text(&s.anchor)
		codeVersion(&s.before)
		codeVersion(&s.after)
	})
	codeList(c, &j.removedFolders, codeFolder)
	codeList(c, &j.madeFolders, codeFolder)
}

// temporary names the new, old or merged version of the i-th file.
func (j *journal) temporary(i int, which string) string {
	return fmt.Sprintf("%s/.drydock-%s-%d.%s", j.files[i].anchor, j.token, i, which)
}

// recordPath hashes the run's id, so that any text is a safe one.
func (r *Repo) recordPath(run string) string {
	return r.path("runs", fmt.Sprintf("%x", sha256.Sum256([]byte(run))))
}

// loadJournal returns nil if there is no such file.
func (r *Repo) loadJournal(path string) (*journal, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	j := &journal{}
	if !decodeChecked(data, j.code) {
		return nil, damaged(r.dir, "the record of an apply")
	}
	return j, nil
}

// appliedRecord returns what applying the run changed, or nil if it is not applied.
func (r *Repo) appliedRecord(run string) (*journal, error) {
	record, err := r.loadJournal(r.recordPath(run))
	if err != nil || record == nil || record.undo {
		return nil, err
	}
	return record, nil
}

// stagedMark is a file that says: all new files were written under their
// temporary names, so one that is no longer there was moved into place. Unlike
// a field of the journal, it can be taken back on a full disk.
func (r *Repo) stagedMark(j *journal) string { return r.path("staged-" + j.token) }
