package repo

import "drydock/internal/repo/nofollow"

// ManifestSuffix makes the name of a checkout's manifest from that of its folder.
const ManifestSuffix = ".manifest"

// Copied is a copy of a checkout whose files have just been looked at. It is
// good for one Checkout, and only while nothing has touched the folder.
type Copied struct {
	dir      string
	manifest *manifest
}

// CopyManifest makes a manifest for the folder to, which the caller has made a
// faithful copy of the checkout in from. Without one, the next Checkout
// there would read every file. For a path in the checkout, copied gives the stat
// that the original had when it was copied, and the present stat of the copy,
// which no later write may be able to share.
func CopyManifest(from, to string, copied func(path string) (original, duplicate nofollow.Stat)) *Copied {
	m := loadManifest(from + ManifestSuffix)
	m.exact = false // The index in .git has the originals' stats.
	for i := range m.entries {
		e := &m.entries[i]
		if original, duplicate := copied(e.Path); original == e.stat && duplicate.Exists() {
			e.stat = duplicate
		} else {
			e.distrust()
		}
	}
	return &Copied{to, m}
}

// Save uses the copy up, if anything is left of it, and keeps its manifest for a later Checkout.
func (c *Copied) Save() {
	if c != nil && c.manifest != nil {
		_ = c.take(c.dir).save(c.dir + ManifestSuffix) // Only a cache.
	}
}

// take uses the copy up. It returns nil unless it is of dir.
func (c *Copied) take(dir string) (m *manifest) {
	if c != nil && c.dir == dir {
		m, c.manifest = c.manifest, nil
	}
	return m
}

// surveyOfCopy need not look again at what the copier has just seen.
func surveyOfCopy(m *manifest) *survey {
	s := blindSurvey(m)
	for i := range m.entries {
		if e := &m.entries[i]; e.distrusted() {
			s.changed[e] = nofollow.Stat{}
		}
	}
	s.findCalm()
	s.stirProducts()
	return s
}
