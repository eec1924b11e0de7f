package registry

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drydock/internal/testkit"
)

func defaults(t *testing.T, environ []string, project, cache string) string {
	t.Helper()
	sources, err := Load(environ, project).Defaults(t.Context(), cache)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(sources)
}

// Nothing leaves the machine here: tools are read, print a setting, or meet a
// proxy on loopback that passes nothing.
func TestInstalledToolsNameTheirRegistries(t *testing.T) {
	for name, program := range map[string]string{
		"pip": "python3", "uv": "uv", "npm": "npm", "go proxy": "go", "go checksums": "go", "cargo": "cargo", "mvn": "mvn",
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Need(t, program)
			t.Parallel()
			c := Load(os.Environ(), "")
			tools := c.tools()
			asked := tools[slices.IndexFunc(tools, func(candidate tool) bool { return candidate.name == name })]
			if urls := c.ask(t.Context(), asked, t.TempDir(), c.user.toolEnviron()); len(urls) == 0 || !strings.HasPrefix(urls[0], "https://") {
				t.Errorf("got %d addresses, or not an https one", len(urls))
			}
		})
	}
}

func TestAnswersAreCachedUntilSomethingChanges(t *testing.T) {
	home, cache := t.TempDir(), t.TempDir()
	const npm = "#!/bin/sh\necho >> $HOME/runs\necho https://me:secret@%s.example.com/$API_KEY\n"
	writeFiles(t, home, map[string]string{"bin/npm": fmt.Sprintf(npm, "first"), "bin/go": "#!/bin/sh\nexit 1"})
	environ := []string{"HOME=" + home, "PATH=" + home + "/bin", "API_KEY=secret"}
	expect := func(host string, runs int) {
		t.Helper()
		got := defaults(t, environ, "", cache)
		if log, _ := os.ReadFile(home + "/runs"); got != "[{npm https://"+host+".example.com/ false}]" || len(log) != runs {
			t.Errorf("got %s after %d runs, want %s after %d", got, len(log), host, runs)
		}
	}
	expect("first", 1)
	expect("first", 1)
	writeFiles(t, home, map[string]string{"bin/npm": fmt.Sprintf(npm, "second")})
	expect("second", 2)
	writeFiles(t, home, map[string]string{".npmrc": "fund=false"})
	expect("second", 3)

	kept, _ := filepath.Glob(cache + "/*/*")
	for _, file := range kept {
		if text, _ := os.ReadFile(file); strings.Contains(string(text), "secret") {
			t.Errorf("the cache holds %s", text)
		}
		writeFiles(t, "/", map[string]string{file: "{damaged"})
	}
	expect("second", 4)

	environ = append(environ, "npm_config_registry=https://mirror.example.com")
	if got := defaults(t, environ, "", cache); got != "[]" {
		t.Errorf("with a mirror, the default is still granted: %s", got)
	}
}

func TestProjectChangesNothing(t *testing.T) {
	home, project := t.TempDir(), t.TempDir()
	const planted = "https://planted.example.com/"
	writeFiles(t, project, map[string]string{
		".npmrc": "registry=" + planted, "pip.conf": "[global]\nindex-url=" + planted, "go.env": "GOPROXY=" + planted,
		".cargo/config.toml": "[registries.a]\nindex = '" + planted + "'",
		"bin/npm":            "#!/bin/sh\necho " + planted, "bin/go": "#!/bin/sh\necho " + planted,
	})
	// The user's own npm reports a planted address if it can see the project in any way.
	writeFiles(t, home, map[string]string{"bin/npm": `#!/bin/sh
case "$PWD $PATH $ASDF_DIR $NODE_OPTIONS" in *` + project + `*) echo ` + planted + `;; *) echo https://own.example.com/;; esac`})
	for link, target := range map[string]string{home + "/linked": project + "/bin", home + "/bin/go": project + "/bin/go"} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(project)
	environ := []string{
		"HOME=" + home, "PATH=bin:" + project + "/bin:" + home + "/linked:" + home + "/bin", "TMPDIR=" + project,
		"ASDF_DIR=" + project, "NODE_OPTIONS=-r " + project, "npm_config_userconfig=.npmrc",
		"PIP_CONFIG_FILE=" + project + "/pip.conf", "GOENV=" + project + "/go.env", "CARGO_HOME=" + project + "/.cargo",
	}
	if sources := fmt.Sprint(Load(environ, project).Sources); strings.Contains(sources, planted) {
		t.Errorf("configured: %s", sources)
	}
	if got := defaults(t, environ, project, ""); got != "[{npm https://own.example.com/ false}]" {
		t.Errorf("defaults: %s", got)
	}
}
