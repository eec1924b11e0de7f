package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"drydock/internal/secret"
)

// exposure decides which of the host's paths Toolchains may show.
type exposure struct {
	home string
	// closed folders are never shown, nor anything in or above them.
	closed []string
	// partial folders mix tools with other things: only paths beneath them are shown.
	partial []string

	shown         map[string]string // the source, by target
	hidden        map[string]bool
	blanks        []Mount
	installations map[string]bool
}

func newExposure(home string, private []string) *exposure {
	e := &exposure{
		closed: []string{"/run", "/etc", "/proc", "/sys", "/dev", "/nix/var"},
		shown:  map[string]string{}, hidden: map[string]bool{}, installations: map[string]bool{},
	}
	if !filepath.IsAbs(home) {
		home = "/nonexistent"
	}
	e.home = filepath.Clean(home)
	for _, home := range spellings(e.home) {
		for _, shared := range []string{".", ".local/share", ".local/state", ".config", ".cache", ".cargo", ".m2", ".gradle", ".docker"} {
			e.partial = append(e.partial, filepath.Join(home, shared))
		}
		for _, keys := range []string{".ssh", ".aws", ".gnupg", ".kube"} {
			e.closed = append(e.closed, filepath.Join(home, keys))
		}
	}
	for _, dir := range private {
		if dir != "" {
			e.closed = append(e.closed, spellings(dir)...)
		}
	}
	// Every sandbox has the system folders, and a project may be in one, as /usr/src/app is.
	for _, dir := range append(slices.Clone(private), e.home) {
		resolved, err := filepath.EvalSymlinks(dir)
		if err == nil && withinAny(resolved, systemDirs()...) && !isSystemRoot(resolved) {
			e.blanks = append(e.blanks, Mount{Target: resolved})
		}
	}
	return e
}

// isSystemRoot recognises the homes of system accounts, which cannot be hidden.
func isSystemRoot(dir string) bool {
	return slices.Contains(append(systemDirs(), "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/local"), dir)
}

// spellings returns a path as it is written and as it resolves.
func spellings(path string) []string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil && resolved != path {
		return []string{path, resolved}
	}
	return []string{path}
}

func (e *exposure) allows(path string) bool {
	contains := func(dir string) bool { return within(dir, path) }
	return filepath.IsAbs(path) && filepath.Dir(path) != "/" && !withinAny(path, e.closed...) &&
		!slices.ContainsFunc(e.closed, contains) && !slices.ContainsFunc(e.partial, contains)
}

func (e *exposure) isShown(path string) bool {
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if e.shown[dir] != "" {
			return true
		}
	}
	return withinAny(path, systemDirs()...) && !slices.ContainsFunc(e.blanks, func(m Mount) bool { return within(path, m.Target) })
}

// show makes a path visible at its own place, if it exists and may be shown.
func (e *exposure) show(path string) bool {
	source, err := filepath.EvalSymlinks(path)
	switch {
	case err != nil || !filepath.IsAbs(path):
		return false
	case e.isShown(path) && e.isShown(source):
		return true
	case !e.allows(path):
		return false
	case !e.isShown(source) && !e.showAt(source, source):
		return false
	}
	// Scripts name their interpreter by either spelling.
	return e.isShown(path) || e.showAt(source, path)
}

func (e *exposure) showAt(path, target string) bool {
	source, err := filepath.EvalSymlinks(path)
	if err != nil || !e.allows(source) || isCredential(filepath.Base(source)) {
		return false
	}
	if info, err := os.Stat(source); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return false
	}
	e.shown[target] = source
	return true
}

func isCredential(name string) bool {
	return secret.IsSecretFile(name) || slices.Contains([]string{"credentials", "credentials.toml", ".git", ".ssh"}, name)
}

// hideCredentials covers the settings in an installation that may hold a login.
func (e *exposure) hideCredentials(installation string) {
	for _, name := range []string{
		".env", ".git", ".npmrc", "credentials", "credentials.toml", "pip.conf", "etc/npmrc", "etc/gitconfig", "conf/settings.xml",
		"init.d", "gradle.properties", ".condarc", "condarc", "condarc.d", ".mambarc", "conda-meta/state", "etc/conda",
	} {
		e.hide(filepath.Join(installation, name))
	}
	if exists(filepath.Join(installation, "conda-meta")) {
		for _, environment := range glob(installation, "envs/*") {
			e.hideCredentials(environment)
		}
	}
}

func (e *exposure) hide(path string) {
	if !exists(path) {
		return
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		e.hidden[resolved] = true
	}
}

// mounts covers each hidden path wherever a mount would show it.
func (e *exposure) mounts() []Mount {
	mounts := slices.Clone(e.blanks)
	for _, target := range sortedKeys(e.shown) {
		mounts = append(mounts, Mount{Source: e.shown[target], Target: target})
	}
	for _, path := range sortedKeys(e.hidden) {
		if withinAny(path, systemDirs()...) {
			mounts = append(mounts, Mount{Target: path})
		}
		for _, target := range sortedKeys(e.shown) {
			if source := e.shown[target]; within(path, source) {
				mounts = append(mounts, Mount{Target: target + path[len(source):]})
			}
		}
	}
	return mounts
}

// glob matches beneath dir, whose own name is not a pattern.
func glob(dir, pattern string) []string {
	matches, _ := fs.Glob(os.DirFS(dir), pattern)
	for i, match := range matches {
		matches[i] = filepath.Join(dir, match)
	}
	return matches
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
