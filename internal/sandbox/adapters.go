package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"drydock/internal/policy"

	"github.com/pelletier/go-toml/v2"
)

// skipRehash makes a no-op of the command that pyenv and its kin run after each
// install. It cannot write the shims, and would fail an install that succeeded.
func (f *finder) skipRehash(name, root string) {
	// Where a package manager installed it, the program is not in its root.
	for _, dir := range append(filepath.SplitList(f.vars["PATH"]), root+"/libexec") {
		if program := filepath.Join(dir, name); filepath.IsAbs(program) && exists(program) {
			resolved, _ := filepath.EvalSymlinks(program)
			f.replace(resolved+"-rehash", "#!/bin/sh\n")
		}
	}
}

func (f *finder) adaptRustup(root string) {
	// It could not be written. This way rustup names the toolchain that is missing.
	f.set("RUSTUP_AUTO_INSTALL", "0")

	// An override is kept by the project's path, which is another one inside.
	var settings struct{ Overrides map[string]string }
	readTOML(filepath.Join(root, "settings.toml"), &settings)
	project := spellings(f.project)
	for _, dir := range sortedKeys(settings.Overrides) { // The nearest comes last, and wins.
		if policy.Within(project[len(project)-1], dir) {
			f.set("RUSTUP_TOOLCHAIN", settings.Overrides[dir])
		}
	}
}

// addToolVersions shows the user's default versions where asdf and mise look.
func (f *finder) addToolVersions(string) {
	f.showAt(filepath.Join(f.home, ".tool-versions"), HomeDir+"/.tool-versions")
}

// adaptMise passes on only the versions of mise's config, which may also hold secrets.
func (f *finder) adaptMise(root string) {
	f.addToolVersions(root)
	f.set("MISE_TRUSTED_CONFIG_PATHS", "/") // In here, the project's config can do no harm.
	f.set("MISE_OFFLINE", "1")

	var config struct{ Tools map[string]any }
	file := f.folder("MISE_GLOBAL_CONFIG_FILE", f.folder("MISE_CONFIG_DIR", f.folder("XDG_CONFIG_HOME", f.home+"/.config")+"/mise")+"/config.toml")
	readTOML(file, &config)
	text := "[tools]\n"
	for _, tool := range sortedKeys(config.Tools) {
		if versions := versionsIn(config.Tools[tool]); len(versions) > 0 && !strings.Contains(tool, "://") {
			text += fmt.Sprintf("%q = [\"%s\"]\n", tool, strings.Join(versions, `", "`))
		}
	}
	f.blanks = append(f.blanks, Mount{Target: "/etc/mise/config.toml", Content: text})
}

// readTOML leaves a missing or broken file to its own tool to report.
func readTOML(file string, into any) {
	if text, err := os.ReadFile(file); err == nil {
		_ = toml.Unmarshal(text, into)
	}
}

// versionsIn reads a version, a table that has one, or a list of either.
func versionsIn(value any) (versions []string) {
	switch value := value.(type) {
	case string:
		if isVersion(value) {
			return []string{value}
		}
	case map[string]any:
		return versionsIn(value["version"])
	case []any:
		for _, item := range value {
			versions = append(versions, versionsIn(item)...)
		}
	}
	return versions
}

// addCorepack shows the package managers that Corepack has fetched, in a
// scratch folder so that it can still fetch another version.
func (f *finder) addCorepack() {
	root := f.folder("COREPACK_HOME", f.folder("XDG_CACHE_HOME", f.home+"/.cache")+"/node/corepack")
	versions := glob(root, "v1/*/*")
	if len(versions) == 0 || !f.allows(root) {
		return
	}
	f.addScratch(root)
	for _, path := range append(versions, filepath.Join(root, "lastKnownGood.json")) {
		f.show(path)
	}
	f.set("COREPACK_HOME", root)
}

// addGradleWrapper shows the versions of Gradle that wrappers have fetched, from
// a host that is no registry. The folder of each stays writable, for its lock.
func (f *finder) addGradleWrapper() {
	if !exists(filepath.Join(f.project, "gradlew")) {
		return
	}
	root := f.folder("GRADLE_USER_HOME", f.home+"/.gradle")
	for _, marker := range glob(root, "wrapper/dists/*/*/*.zip.ok") {
		for _, launcher := range glob(filepath.Dir(marker), "*/bin/gradle") {
			installation := filepath.Dir(filepath.Dir(launcher))
			f.hideCredentials(installation)
			for _, path := range []string{marker, installation} {
				f.showAt(path, HomeDir+"/.gradle"+strings.TrimPrefix(path, root))
			}
		}
	}
}
