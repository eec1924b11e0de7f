package sandbox

import (
	"cmp"
	"path/filepath"
	"slices"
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
	// scratch puts the parts in a scratch folder, for a manager that writes
	// locks or state beside them even when it only runs a tool.
	scratch bool
	// adapt, if set, does what else the manager needs to work read-only.
	adapt func(f *finder, root string)
}

func managers(home, data string) []manager {
	rbenvLike := func(name string) manager {
		return manager{
			variable: strings.ToUpper(name) + "_ROOT", fallback: home + "/." + name, installations: "versions/*",
			parts: []string{"bin", "libexec", "shims", "versions", "version", "plugins", name + ".d"},
			adapt: func(f *finder, root string) { f.skipRehash(name, root) },
		}
	}
	mamba := func(fallback string) manager {
		return manager{variable: "MAMBA_ROOT_PREFIX", fallback: fallback, parts: []string{"envs"}, installations: "envs/*"}
	}
	return []manager{
		rbenvLike("pyenv"), rbenvLike("rbenv"), rbenvLike("nodenv"), rbenvLike("goenv"),
		{
			variable: "RUSTUP_HOME", fallback: home + "/.rustup", parts: []string{"toolchains", "settings.toml"},
			scratch: true, adapt: (*finder).adaptRustup,
		},
		{variable: "UV_PYTHON_INSTALL_DIR", fallback: data + "/uv/python", parts: []string{"."}, installations: "*"},
		{variable: "CONDA_ENVS_PATH", fallback: home + "/.conda/envs", parts: []string{"."}, installations: "*"},
		mamba(data + "/mamba"), mamba(home + "/micromamba"),
		{
			variable: "VOLTA_HOME", fallback: home + "/.volta", parts: []string{"bin", "tools", "layout.v3", "layout.v4"},
			installations: "tools/image/node/*", scratch: true,
		},
		{variable: "SDKMAN_DIR", fallback: home + "/.sdkman", parts: []string{"candidates"}, installations: "candidates/*/*"},
		{
			variable: "ASDF_DATA_DIR", fallback: home + "/.asdf", installations: "installs/*/*",
			parts: []string{"bin", "lib", "shims", "installs", "plugins", "version.txt"}, scratch: true, adapt: (*finder).addToolVersions,
		},
		{
			variable: "MISE_DATA_DIR", fallback: data + "/mise", installations: "installs/*/*",
			parts: []string{"shims", "installs", "plugins", "migrations"}, scratch: true, adapt: (*finder).adaptMise,
		},
		{
			variable: "HOMEBREW_PREFIX", fallback: "/home/linuxbrew/.linuxbrew", installations: "Cellar/maven/*/libexec",
			parts: []string{"bin", "sbin", "lib", "lib64", "libexec", "include", "share", "opt", "Cellar"},
		},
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
	for _, m := range managers(f.home, f.folder("XDG_DATA_HOME", f.home+"/.local/share")) {
		root := f.folder(m.variable, m.fallback)
		// Shims know their own root, and work whatever the variable says.
		if root != m.fallback && slices.Contains(filepath.SplitList(f.vars["PATH"]), m.fallback+"/shims") {
			f.addManager(m, m.fallback)
		}
		if filepath.IsAbs(root) && exists(root) {
			f.addManager(m, root)
		}
	}
}

func (f *finder) addManager(m manager, root string) {
	if m.scratch {
		f.addScratch(root)
	}
	found := false
	for _, part := range m.parts {
		found = f.show(filepath.Join(root, part)) || found
	}
	if !found {
		return
	}
	// A conda installation may be mamba's root too, and is then shown as one tool.
	if !exists(filepath.Join(root, "conda-meta")) {
		f.partial = append(f.partial, root)
	}
	f.set(m.variable, root)
	if m.installations != "" {
		for _, installation := range glob(root, m.installations) {
			f.hideCredentials(installation)
			// A version may be a link to one that was installed elsewhere.
			if linked, err := filepath.EvalSymlinks(installation); err == nil && !f.isShown(linked) {
				f.addInstallation(filepath.Join(linked, "bin"))
			}
		}
	}
	if m.adapt != nil {
		m.adapt(f, root)
	}
}

// folder returns the folder that a variable names, or else the fallback.
func (f *finder) folder(variable, fallback string) string {
	return filepath.Clean(cmp.Or(f.vars[variable], fallback))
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

func (f *finder) addSelectors() {
	selectors := versionSelectors()
	for _, name := range sortedKeys(f.vars) {
		for _, pattern := range selectors {
			if matched, _ := filepath.Match(pattern, name); matched && isVersion(f.vars[name]) {
				f.set(name, f.vars[name])
			}
		}
	}
}

// isVersion keeps out paths and addresses, which may hold a login.
func isVersion(text string) bool {
	return text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.+-_: ") == ""
}
