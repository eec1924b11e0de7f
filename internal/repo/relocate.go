package repo

import "drydock/internal/repo/nofollow"

// ManifestSuffix makes the name of a checkout's manifest from that of its folder.
const ManifestSuffix = ".manifest"

// CopyManifest gives the folder to, which the caller has made a faithful copy of
// the checkout in from, a manifest of its own. Without one, the next Checkout
// there would read every file. For a path in the checkout, copied gives the stat
// that the original had when it was copied, and the stat of the copy, which
// no later write may be able to share.
func CopyManifest(from, to string, copied func(path string) (original, duplicate nofollow.Stat)) error {
	m := loadManifest(from + ManifestSuffix)
	if m.commit == "" {
		return RemoveTree(to + ManifestSuffix)
	}
	m.exact = false // The index in .git has the originals' stats.
	for i := range m.entries {
		e := &m.entries[i]
		if original, duplicate := copied(e.Path); original == e.stat && duplicate.Exists() {
			e.stat = duplicate
		} else {
			e.distrust()
		}
	}
	return m.save(to + ManifestSuffix)
}
