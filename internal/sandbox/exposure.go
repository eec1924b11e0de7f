package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"

	"drydock/internal/policy"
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
	hidden        map[string]string // what is shown instead, by the host's path
	blanks        []Mount
	installations map[string]bool
}

func newExposure(home string, private []string) *exposure {
	e := &exposure{
		closed: []string{"/run", "/etc", "/proc", "/sys", "/dev", "/nix/var"},
		shown:  map[string]string{}, hidden: map[string]string{}, installations: map[string]bool{},
	}
	if !filepath.IsAbs(home) {
		home = accountHome()
	}
	e.home = filepath.Clean(home)
	for _, home := range spellings(e.home) {
		for _, shared := range []string{".", ".local/share", ".local/state", ".config", ".cache", ".cargo", ".m2", ".gradle", ".docker"} {
			e.partial = append(e.partial, filepath.Join(home, shared))
		}
		for _, logins := range []string{".codex", ".claude", ".gemini", ".local/share/opencode"} {
			e.partial = append(e.partial, filepath.Join(home, logins))
		}
		for _, keys := range []string{".ssh", ".aws", ".gnupg", ".kube", ".password-store", ".local/share/keyrings"} {
			e.closed = append(e.closed, filepath.Join(home, keys))
		}
	}
	for _, dir := range private {
		if dir != "" {
			e.closed = append(e.closed, spellings(dir)...)
		}
	}
	for _, dir := range append(slices.Clone(private), e.home) {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			e.blankInSystem(resolved)
		}
	}
	return e
}

// accountHome is the home to protect when $HOME does not name it.
func accountHome() string {
	if account, err := user.Current(); err == nil && filepath.IsAbs(account.HomeDir) {
		return account.HomeDir
	}
	return "/nonexistent"
}

// blankInSystem hides a folder that lies in those that every sandbox has, as
// /usr/src/app does. The homes of system accounts, such as /bin, cannot be hidden.
func (e *exposure) blankInSystem(dir string) {
	if e.inSystem(dir) && !isSystemRoot(dir) {
		e.blanks = append(e.blanks, Mount{Target: dir})
	}
}

// addScratch puts an empty writable folder where a tool expects its own.
func (e *exposure) addScratch(dir string) {
	if !isSystemRoot(dir) && !withinAny(dir, e.closed...) {
		e.blanks = append(e.blanks, Mount{Target: dir, Writable: true})
	}
}

func isSystemRoot(dir string) bool {
	return slices.Contains(append(systemDirs(), "/", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/share", "/usr/local", "/usr/local/share"), dir)
}

// inSystem reports whether a path is visible as a part of the system.
func (e *exposure) inSystem(path string) bool {
	return withinAny(path, systemDirs()...) && !slices.ContainsFunc(e.blanks, func(m Mount) bool { return policy.Within(path, m.Target) })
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
	contains := func(dir string) bool { return policy.Within(dir, path) }
	return filepath.IsAbs(path) && filepath.Dir(path) != "/" && !withinAny(path, e.closed...) &&
		!slices.ContainsFunc(e.closed, contains) && !slices.ContainsFunc(e.partial, contains)
}

func (e *exposure) isShown(path string) bool {
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if e.shown[dir] != "" {
			return true
		}
	}
	return e.inSystem(path)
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
		"init.d", "gradle.properties", "pipx_metadata.json", "uv-receipt.toml",
	} {
		e.hide(filepath.Join(installation, name))
	}
	if !exists(filepath.Join(installation, "conda-meta")) {
		return
	}
	for _, name := range []string{".condarc", "condarc", "condarc.d", ".mambarc", "conda-meta/state", "conda-meta/history", "etc/conda", "pkgs"} {
		e.hide(filepath.Join(installation, name))
	}
	for _, environment := range glob(installation, "envs/*") {
		e.hideCredentials(environment)
	}
}

func (e *exposure) hide(path string) { e.replace(path, "") }

func (e *exposure) replace(path, content string) {
	if !exists(path) {
		return
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		e.hidden[resolved] = content
	}
}

// mounts covers each hidden path wherever a mount would show it.
func (e *exposure) mounts() []Mount {
	mounts, targets := slices.Clone(e.blanks), sortedKeys(e.shown)
	for _, target := range targets {
		mounts = append(mounts, Mount{Source: e.shown[target], Target: target})
	}
	for _, path := range sortedKeys(e.hidden) {
		content := e.hidden[path]
		if content == "" {
			content = blankContent(path)
		}
		if e.inSystem(path) {
			mounts = append(mounts, Mount{Target: path, Content: content})
		}
		for _, target := range targets {
			if source := e.shown[target]; policy.Within(path, source) {
				mounts = append(mounts, Mount{Target: target + path[len(source):], Content: content})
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
