package sandbox

import (
	"cmp"
	"path/filepath"
	"strings"
)

// manager is a program that keeps versions of tools in a folder of its own.
type manager struct {
	// variable names the folder, which is otherwise at fallback.
	variable, fallback string
	// parts are what is shown of the folder. The rest may hold credentials.
	parts []string
	// installations is a pattern for the tools within the folder.
	installations string
}

func managers(home, data string) []manager {
	rbenvLike := []string{"bin", "libexec", "shims", "versions", "version", "plugins", "pyenv.d", "rbenv.d", "nodenv.d"}
	return []manager{
		{"PYENV_ROOT", home + "/.pyenv", rbenvLike, "versions/*"},
		{"RBENV_ROOT", home + "/.rbenv", rbenvLike, "versions/*"},
		{"NODENV_ROOT", home + "/.nodenv", rbenvLike, "versions/*"},
		{"GOENV_ROOT", home + "/.goenv", rbenvLike, ""},
		{"RUSTUP_HOME", home + "/.rustup", []string{"toolchains", "settings.toml"}, ""},
		{"UV_PYTHON_INSTALL_DIR", data + "/uv/python", []string{"."}, "*"},
		{"VOLTA_HOME", home + "/.volta", []string{"."}, "tools/image/node/*"},
		{"SDKMAN_DIR", home + "/.sdkman", []string{"candidates"}, "candidates/*/*"},
		{"ASDF_DATA_DIR", home + "/.asdf", []string{"bin", "lib", "shims", "installs", "plugins", "version.txt"}, "installs/*/*"},
		{"MISE_DATA_DIR", data + "/mise", []string{"shims", "installs", "plugins"}, "installs/*/*"},
		{"HOMEBREW_PREFIX", "/home/linuxbrew/.linuxbrew",
			[]string{"bin", "sbin", "lib", "lib64", "libexec", "include", "share", "opt", "Cellar"}, "Cellar/maven/*/libexec"},
	}
}

// installationMarks tell a tool's own folder from one that merely has a bin in it.
func installationMarks() []string {
	return []string{
		"pyvenv.cfg", "conda-meta", "bin/python3-config", "lib/node_modules", "pkg/tool", "lib/rustlib",
		"lib/modules", "jre/lib", "bin/m2.conf", "bin/gradle", "bin/kotlinc", "bin/ctest", "lib/ruby", "lib/gcc", "lib/clang",
	}
}

// toolHomes are variables that name one installation.
func toolHomes() []string {
	return []string{"JAVA_HOME", "GOROOT", "MAVEN_HOME", "M2_HOME", "GRADLE_HOME", "CONDA_PREFIX", "DOTNET_ROOT"}
}

// versionSelectors are variables that choose among installed versions.
func versionSelectors() []string {
	return []string{
		"PYENV_VERSION", "RBENV_VERSION", "NODENV_VERSION", "GOENV_VERSION", "RUSTUP_TOOLCHAIN", "GOTOOLCHAIN", "UV_PYTHON",
		"ASDF_*_VERSION", "MISE_*_VERSION",
	}
}

func (f *finder) addManagers() {
	for _, m := range managers(f.home, cmp.Or(f.vars["XDG_DATA_HOME"], f.home+"/.local/share")) {
		root := filepath.Clean(cmp.Or(f.vars[m.variable], m.fallback))
		if !exists(root) {
			continue
		}
		f.installations[root], f.partial = true, append(f.partial, root)
		found := false
		for _, part := range m.parts {
			found = f.show(filepath.Join(root, part)) || found
		}
		if !found {
			continue
		}
		f.set(m.variable, root)
		if m.installations != "" {
			for _, installation := range glob(root, m.installations) {
				f.hideCredentials(installation)
			}
		}
		if m.variable == "MISE_DATA_DIR" {
			f.set("MISE_TRUSTED_CONFIG_PATHS", "/") // In here, the project's config can do no harm.
		}
	}
	// asdf and mise look for this in every folder above the working directory.
	f.showAt(filepath.Join(f.home, ".tool-versions"), "/.tool-versions")
}

func (f *finder) addToolHomes() {
	for _, name := range toolHomes() {
		if f.vars[name] == "" {
			continue
		}
		if dir := lasting(filepath.Clean(f.vars[name])); f.show(dir) {
			f.hideCredentials(dir)
			f.set(name, dir)
		}
	}
}

// addCorepack shows the package managers that Corepack has fetched, in a
// scratch folder so that it can still fetch another version.
func (f *finder) addCorepack() {
	root := filepath.Clean(cmp.Or(f.vars["COREPACK_HOME"], cmp.Or(f.vars["XDG_CACHE_HOME"], f.home+"/.cache")+"/node/corepack"))
	versions := glob(root, "v1/*/*")
	if len(versions) == 0 || !f.allows(root) {
		return
	}
	f.blanks = append(f.blanks, Mount{Target: root, Writable: true})
	for _, path := range append(versions, filepath.Join(root, "lastKnownGood.json")) {
		f.show(path)
	}
	f.set("COREPACK_HOME", root)
}

func (f *finder) addSelectors() {
	const versionCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.+-_: "
	for _, name := range sortedKeys(f.vars) {
		value := f.vars[name]
		for _, pattern := range versionSelectors() {
			if matched, _ := filepath.Match(pattern, name); matched && value != "" && strings.Trim(value, versionCharacters) == "" {
				f.set(name, value)
			}
		}
	}
}
