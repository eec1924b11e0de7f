package registry

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// probeName is the package that tools are told to fetch. The request never leaves.
const probeName = "drydock-probe"

func (c *Config) tools() []tool {
	u := c.user
	return []tool{
		{"pip", Python, u.program("python3", "python"), askPip},
		{"uv", Python, u.program("uv"), askUV},
		{"poetry", Python, u.program("poetry"), askPoetry},
		{"npm", NPM, u.program("npm", "pnpm"), askNPM},
		{"yarn", NPM, u.program("yarn"), askYarn},
		{"corepack", NPM, u.program("corepack"), readCorepack},
		{"go proxy", Go, u.program("go"), askGoProxy},
		{"go checksums", Go, u.program("go"), askGoChecksums},
		{"cargo", Cargo, u.program("cargo"), askCargo},
		{"mvn", Maven, u.programOrWrapped("mvn", u.path("MAVEN_USER_HOME", "~/.m2")), readMaven},
		{"gradle", Maven, u.programOrWrapped("gradle", u.path("GRADLE_USER_HOME", "~/.gradle")), readGradle},
	}
}

func askPip(ctx context.Context, w workspace) []string {
	// The help text shows the index in force. A pip that only virtual environments
	// get, as on Debian, is run from the wheel that they are made from.
	const script = `
import glob, os, runpy, sys, sysconfig
for folder in sysconfig.get_config_var("WHEEL_PKG_DIR"), os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled"):
    sys.path += glob.glob(os.path.join(folder, "pip-*.whl")) if folder else []
sys.argv = ["pip", "download", "--help"]
runpy.run_module("pip", run_name="__main__")`
	help := w.with("PIP_CONFIG_FILE=/dev/null", "COLUMNS=1000", "NO_COLOR=1").output(ctx, "-c", script)
	return submatches(`--index-url\s[^(]*\(default:?\s+(http[^\s)]+)`, help)
}

func askUV(ctx context.Context, w workspace) []string {
	return w.overhear(ctx, probeName+"/", "pip", "compile", "--no-config", "--no-cache", "--no-python-downloads", w.write("wanted.in", probeName))
}

func askPoetry(ctx context.Context, w workspace) []string {
	w.write("pyproject.toml", "[tool.poetry]\nname = 'empty'\nversion = '0'\ndescription = ''\nauthors = []\n[tool.poetry.dependencies]\npython = '*'\n"+probeName+" = '*'\n")
	return w.with("POETRY_CACHE_DIR="+w.dir, "POETRY_VIRTUALENVS_CREATE=false", "POETRY_KEYRING_ENABLED=false").overhear(ctx, probeName+"/", "lock")
}

func askNPM(ctx context.Context, w workspace) []string {
	w.write("package.json", "{}")
	w = w.with("npm_config_update_notifier=false", "npm_config_cache="+w.dir,
		"npm_config_userconfig="+w.write("user", ""), "npm_config_globalconfig="+w.write("global", ""))
	return strings.Fields(w.output(ctx, "config", "get", "registry"))
}

func askYarn(ctx context.Context, w workspace) []string {
	w.write("package.json", "{}")
	w = w.with("YARN_ENABLE_TELEMETRY=0", "YARN_CACHE_FOLDER="+w.dir)
	if urls := submatches(`(?m)^(http\S+)$`, w.output(ctx, "config", "get", "npmRegistryServer")); urls != nil {
		return urls
	}
	return strings.Fields(w.output(ctx, "config", "get", "registry"))
}

// readCorepack finds the servers in Corepack's table of download addresses.
func readCorepack(_ context.Context, w workspace) []string {
	source, _ := os.ReadFile(filepath.Join(filepath.Dir(resolve(w.program)), "lib", "corepack.cjs"))
	return submatches(`url: "(https://[^/"]+)/[^"]*\{\}`, string(source))
}

func askGoProxy(ctx context.Context, w workspace) []string {
	var urls []string
	mapGoProxies(goEnv(ctx, w, "GOPROXY"), func(address string) string {
		urls = append(urls, address)
		return address
	})
	return urls
}

func askGoChecksums(ctx context.Context, w workspace) []string {
	return []string{checksumDatabaseURL(strings.Fields(goEnv(ctx, w, "GOSUMDB")))}
}

func goEnv(ctx context.Context, w workspace, name string) string {
	return w.with("GOTOOLCHAIN=local", "GO111MODULE=off", "GOWORK=off").output(ctx, "env", name)
}

func askCargo(ctx context.Context, w workspace) []string {
	w.write("Cargo.toml", "[package]\nname = 'empty'\nversion = '0.0.0'\n[lib]\npath = 'lib.rs'\n[workspace]\n[dependencies]\n"+probeName+" = '1'\n")
	w = w.with("CARGO_HOME="+w.dir, "CARGO_NET_RETRY=0", "CARGO_REGISTRIES_CRATES_IO_PROTOCOL=sparse")
	return w.overhear(ctx, "config.json", "generate-lockfile")
}

// submatches returns the first group of every match.
func submatches(pattern, text string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
