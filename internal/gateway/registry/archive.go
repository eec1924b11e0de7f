package registry

import (
	"net/url"
	"path"
	"slices"
	"strings"
)

// Package is one version of a package.
type Package struct{ Ecosystem, Name, Version string }

// Identify returns the package whose archive u is, going by the way that the
// source's ecosystem names archives, or nil. The URL may be on a download host.
func (s Source) Identify(u *url.URL) *Package {
	var name, version string
	rest, inside := below(s.URL, u)
	switch {
	case s.Ecosystem == Python:
		name, version = pythonArchive(path.Base(u.Path))
	case s.Ecosystem == NPM:
		name, version = npmArchive(u.Path)
	case s.Ecosystem == Cargo:
		name, version = cargoArchive(u.Path)
	case s.Ecosystem == Go && inside:
		name, version = goArchive(rest)
	case s.Ecosystem == Maven && inside:
		name, version = mavenArchive(rest)
	}
	if !plainWord(name) || !plainWord(version) {
		return nil
	}
	return &Package{s.Ecosystem, name, version}
}

// Guess is Identify for a host that is not known as a registry. It accepts only
// names that belong to one ecosystem beyond doubt.
func Guess(u *url.URL) *Package {
	ecosystem := map[string]string{".whl": Python, ".tgz": NPM, ".crate": Cargo}[path.Ext(u.Path)]
	return Source{Ecosystem: ecosystem, URL: u}.Identify(u)
}

// Repository returns the package for a commit of the Git repository whose fetch
// address is u, or nil. The commit is empty where the fetch wanted several.
func Repository(u *url.URL, commit string) *Package {
	name := strings.TrimSuffix(strings.TrimSuffix(u.Host+u.Path, "/git-upload-pack"), ".git")
	if !plainWord(name) {
		return nil
	}
	return &Package{Git, name, commit}
}

// Immutable reports whether the archive is one that its registry never replaces.
func (p Package) Immutable() bool { return !strings.HasSuffix(p.Version, "-SNAPSHOT") }

// plainWord keeps what a sandbox invents from reaching records and terminals.
func plainWord(s string) bool {
	return s != "" && len(s) <= 256 && !strings.Contains(s, "..") && !strings.ContainsFunc(s, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("-_.+!~@/:", r)
	})
}

func startsWithDigit(s string) bool { return s != "" && s[0] >= '0' && s[0] <= '9' }

func pythonArchive(file string) (name, version string) {
	if parts := strings.Split(file, "-"); strings.HasSuffix(file, ".whl") && len(parts) >= 5 {
		return pythonName(parts[0]), parts[1]
	}
	for _, ending := range []string{".tar.gz", ".zip", ".tar.bz2", ".tar.xz"} {
		stem, ok := strings.CutSuffix(file, ending)
		if split := strings.LastIndex(stem, "-"); ok && split > 0 && startsWithDigit(stem[split+1:]) {
			return pythonName(stem[:split]), stem[split+1:]
		}
	}
	return "", ""
}

// pythonName normalises a project's name as PEP 503 does.
func pythonName(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_.", r) }), "-")
}

// npmArchive reads ".../[@scope/]name/-/[@scope/]name-version.tgz".
func npmArchive(urlPath string) (name, version string) {
	split := strings.LastIndex(urlPath, "/-/")
	stem, ok := strings.CutSuffix(path.Base(urlPath), ".tgz")
	if split < 0 || !ok {
		return "", ""
	}
	folder, name := path.Split(urlPath[:split])
	if version, ok = strings.CutPrefix(stem, name+"-"); !ok {
		return "", ""
	}
	if scope := path.Base(folder); strings.HasPrefix(scope, "@") {
		name = scope + "/" + name
	}
	return name, version
}

// cargoArchive reads ".../name/version/download" and ".../name-version.crate".
func cargoArchive(urlPath string) (name, version string) {
	isVersion := func(s string) bool { return startsWithDigit(s) && strings.Count(s, ".") >= 2 }
	if folder, ok := strings.CutSuffix(urlPath, "/download"); ok && isVersion(path.Base(folder)) {
		return path.Base(path.Dir(folder)), path.Base(folder)
	}
	// A crate's name has no dot, so the version starts at the last dash before the first.
	stem, ok := strings.CutSuffix(path.Base(urlPath), ".crate")
	head, _, _ := strings.Cut(stem, ".")
	if split := strings.LastIndex(head, "-"); ok && split > 0 && isVersion(stem[split+1:]) {
		return stem[:split], stem[split+1:]
	}
	return "", ""
}

// goArchive reads "module/@v/version.zip", where "!a" stands for "A".
func goArchive(rest string) (name, version string) {
	stem, ok := strings.CutSuffix(rest, ".zip")
	if !ok {
		return "", ""
	}
	pieces := strings.Split(stem, "!")
	for i, piece := range pieces {
		if i > 0 && piece != "" {
			pieces[i] = strings.ToUpper(piece[:1]) + piece[1:]
		}
	}
	name, version, _ = strings.Cut(strings.Join(pieces, ""), "/@v/")
	return name, version
}

// mavenArchive reads "group/path/artifact/version/artifact-....jar".
func mavenArchive(rest string) (name, version string) {
	parts := strings.Split(rest, "/")
	last := len(parts) - 1
	if last < 3 || !strings.HasPrefix(parts[last], parts[last-2]+"-") ||
		!slices.Contains([]string{".jar", ".aar", ".war", ".zip", ".gz", ".klib", ".exe"}, path.Ext(rest)) {
		return "", ""
	}
	return strings.Join(parts[:last-2], ".") + ":" + parts[last-2], parts[last-1]
}
