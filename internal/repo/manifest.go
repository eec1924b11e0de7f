package repo

import (
	"encoding/binary"
	"slices"

	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

// manifest records how a folder looked when it held a commit. It is only a
// cache: one that is lost or torn costs time, so it is never synced.
type manifest struct {
	// key sums up what else the record depends on.
	key    string
	commit string
	// inGit and head are a snapshot's.
	inGit bool
	head  string
	// exact says that the folder held the commit and leftOut, and nothing else.
	exact bool
	// leftOut lists a project's withheld files, or a checkout's products.
	leftOut    []string
	sharedDirs []string
	// outside has the files that the rules came from, by absolute path. It is
	// empty if the entries were not all made under the rules of the commit.
	outside []entry
	// entries has the files and folders, those of one folder side by side. A folder
	// of a checkout is listed only if all that it held is listed, or is in leftOut.
	entries []entry
}

// entry is a file or folder as it was seen. Only files of the commit have an ID.
type entry struct {
	object.Entry
	stat nofollow.Stat
	// conversion is the key of the conversion between the file and its blob.
	conversion string
}

func watch(path string, stat nofollow.Stat) entry {
	return entry{Entry: object.Entry{Path: path}, stat: stat}
}

// files returns the files of the commit, by path.
func (m *manifest) files() map[string]*entry {
	files := make(map[string]*entry, len(m.entries))
	for i := range m.entries {
		if e := &m.entries[i]; e.ID != "" {
			files[e.Path] = e
		}
	}
	return files
}

// folders returns the folders of the commit.
func (m *manifest) folders() map[string]bool {
	folders := map[string]bool{}
	for _, run := range runsByFolder(m.entries) {
		if slices.ContainsFunc(run, func(e entry) bool { return e.Exists() }) {
			markFolders(folders, run[0].Path, true)
		}
	}
	return folders
}

// manifestLayout changes with the fields, so that an older manifest reads as empty.
const manifestLayout = 0xffff0003

// code lays out the fields once, for both directions.
func (m *manifest) code(c *codec) {
	if !c.layout(manifestLayout) {
		return
	}
	c.text(&m.key)
	c.text(&m.commit)
	c.flag(&m.inGit)
	c.text(&m.head)
	c.flag(&m.exact)
	codeList(c, &m.leftOut, c.text)
	codeList(c, &m.sharedDirs, c.text)
	codeList(c, &m.outside, c.entry)
	c.expect(160 * len(m.entries))
	codeList(c, &m.entries, c.entry)
}

func (c *codec) entry(e *entry) {
	if !c.reading {
		c.data = e.appendTo(c.data)
		return
	}
	c.text(&e.Path)
	c.text(&e.ID)
	c.text(&e.conversion)
	c.small(&e.Mode)
	c.small(&e.stat.Mode)
	c.small(&e.stat.Links)
	c.small(&e.stat.UID)
	c.small(&e.stat.GID)
	codeWide(c, &e.stat.Size)
	codeWide(c, &e.stat.Mtime)
	codeWide(c, &e.stat.Ctime)
	codeWide(c, &e.stat.Inode)
}

// appendTo writes what codec.entry reads, in a third of the time that field by field would take.
func (e *entry) appendTo(data []byte) []byte {
	order := binary.LittleEndian
	for _, text := range [...]string{e.Path, e.ID, e.conversion} {
		data = append(order.AppendUint32(data, uint32(len(text))), text...)
	}
	for _, small := range [...]uint32{e.Mode, e.stat.Mode, e.stat.Links, e.stat.UID, e.stat.GID} {
		data = order.AppendUint32(data, small)
	}
	for _, wide := range [...]uint64{uint64(e.stat.Size), uint64(e.stat.Mtime), uint64(e.stat.Ctime), e.stat.Inode} {
		data = order.AppendUint64(data, wide)
	}
	return data
}

// loadManifest returns an empty manifest for a missing or damaged file.
func loadManifest(path string) *manifest {
	m := &manifest{}
	loadCache(path, m.code)
	return m
}

func (m *manifest) save(path string) error { return saveCache(path, m.code) }
