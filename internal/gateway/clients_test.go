package gateway

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drydock/internal/sandbox"
	"drydock/internal/testkit"
)

func TestMain(m *testing.M) {
	sandbox.RunInitIfAsked()
	os.Exit(m.Run())
}

// install runs a script in a real sandbox behind the gateway, and returns its output.
// It must succeed with no denial and no trace of the gateway, and download the package, verified.
func (w *world) install(want, script string, files map[string]string) string {
	t := w.t
	t.Helper()
	g, dir := w.gateway(), t.TempDir()
	for name, content := range files {
		if uid, gid := sandbox.HostOwner(); os.Chown(writeFile(t, filepath.Join(dir, name), content), uid, gid) != nil {
			t.Fatalf("cannot give %s to the sandbox", name)
		}
	}
	setup, tools := must(g.SandboxSetup(t.Context(), sandbox.HomeDir)), sandbox.Toolchains(os.Environ(), dir)
	box, err := sandbox.Open(t.Context(), sandbox.Spec{
		Dir: dir, Workdir: "/workspace/app", Home: t.TempDir(), Mounts: tools.Mounts,
		Files: setup.Files, CABundle: setup.CABundle, Env: slices.Concat(tools.Env, setup.Env),
	})
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	o := &witness{}
	session := g.Serve(must(box.Listen(Port)), o)
	for _, port := range setup.LoopbackPorts {
		session.ServeLoopback(port, must(box.Listen(port)))
	}
	var output bytes.Buffer
	status := must(must(box.Start(t.Context(), sandbox.Command{Argv: []string{"sh", "-ec", script}, Stdout: &output, Stderr: &output})).Wait())
	session.Close()

	got := slices.ContainsFunc(o.downloads.all(), func(d Download) bool {
		return d.Package != nil && fmt.Sprint(*d.Package) == want && (d.Verified != "" || d.Package.Ecosystem == "go")
	})
	if status.Code != 0 || o.denials.all() != nil || !got && want != "" {
		t.Fatalf("exit %d, denials %v, downloads %v\n%s", status.Code, o.denials.all(), o.downloads.all(), &output)
	}
	for _, trace := range []string{fmt.Sprint("127.0.0.1:", Port), "secret", "Picked up"} {
		if strings.Contains(output.String(), trace) {
			t.Errorf("%q is in the output:\n%s", trace, &output)
		}
	}
	return output.String()
}

// requireLogin hides a host's pages, as registered under /private, behind a header.
func (w *world) requireLogin(host, authorization string) {
	w.HandleFunc(host+"/r/", func(out http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != authorization {
			out.WriteHeader(http.StatusUnauthorized)
			return
		}
		inner := r.Clone(r.Context())
		inner.URL.Path, inner.URL.RawPath = "/private"+strings.TrimPrefix(r.URL.Path, "/r"), ""
		w.ServeHTTP(out, inner)
	})
}

func expectOutput(t *testing.T, output, part string) {
	t.Helper()
	if !strings.Contains(output, part) {
		t.Errorf("no %q in:\n%s", part, output)
	}
}

const basicLogin = "Basic bWU6c2VjcmV0" // me:secret

func TestPipThroughAProxyWithALogin(t *testing.T) {
	testkit.Need(t, "python3", "pip")
	t.Parallel()
	w := newWorld(t)
	proxy, asked := startProxy(w)
	w.write(".config/pip/pip.conf", "[global]\nindex-url = https://me:secret@index.example.com/r/simple\nproxy = "+proxy)
	w.requireLogin("index.example.com", basicLogin)
	w.servePythonPackage("/private/simple/", "https://files.example.com")
	w.install("{python thing 1.0}", `"$(python3 -c 'import sys; print(sys.executable)')" -m pip install --target out thing && printenv PIP_INDEX_URL`, nil)
	if !slices.Contains(asked.all(), "files.example.com:443") {
		t.Errorf("the proxy was asked for %v", asked.all())
	}
}

func TestUVLocksAndInstallsFromTheLock(t *testing.T) {
	testkit.Need(t, "uv", "python3")
	t.Parallel()
	w := newWorld(t)
	w.write(".config/uv/uv.toml", "[[index]]\nurl = 'https://index.example.com/simple'\ndefault = true")
	w.servePythonPackage("/simple/", "https://files.example.com")
	files := map[string]string{"pyproject.toml": "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.8'\ndependencies = ['thing']"}
	files["uv.lock"] = w.install("", "uv lock -q && cat uv.lock", files)
	expectOutput(t, files["uv.lock"], `url = "https://files.example.com/thing-1.0-py3-none-any.whl"`)
	w.install("{python thing 1.0}", "uv run --frozen python -c 'import thing'", files)
}

func TestNPMWithAScopedRegistry(t *testing.T) {
	testkit.Need(t, "npm")
	t.Parallel()
	w := newWorld(t)
	w.write(".npmrc", "@corp:registry=https://npm.example.com/r/\n//npm.example.com/r/:_authToken=secret")
	w.requireLogin("npm.example.com", "Bearer secret")
	w.serveNPMPackage("/private/", "https://npm.example.com/r/")
	output := w.install("{npm @corp/thing 1.0.0}", "npm install @corp/thing && cat package-lock.json /run/drydock/npmrc", map[string]string{"package.json": "{}"})
	expectOutput(t, output, `"resolved": "https://npm.example.com/r/@corp/thing/-/thing-1.0.0.tgz"`)
}

func TestMirrorsOnTheUsersLoopback(t *testing.T) {
	testkit.Need(t, "npm", "go")
	t.Parallel()
	w := newWorld(t)
	mirror := "http://" + w.listen(w)
	w.options.Environ = append(w.options.Environ, "npm_config_registry="+mirror+"/npm/", "GOPROXY="+mirror+"/go", "GOSUMDB=off")
	w.serveNPMPackage("/npm/", mirror+"/npm/")
	w.serveGoModule("/go/")
	output := w.install("{go example.com/thing v1.0.0}", "go mod init app && go get -modcacherw example.com/thing && npm install @corp/thing && cat package-lock.json", map[string]string{"package.json": "{}"})
	expectOutput(t, output, `"resolved": "`+mirror+"/npm/")
}

func TestGoWithNetrc(t *testing.T) {
	testkit.Need(t, "go")
	t.Parallel()
	w := newWorld(t, "GOPROXY=https://go.example.com/r", "GONOSUMDB=example.com")
	w.write(".netrc", "machine go.example.com login me password secret")
	w.requireLogin("go.example.com", basicLogin)
	w.serveGoModule("/private/")
	w.install("{go example.com/thing v1.0.0}", "go mod init app && go get -modcacherw example.com/thing && cat go.sum", nil)
}

func TestCargoWithAMirrorThatWantsAToken(t *testing.T) {
	testkit.Need(t, "cargo")
	t.Parallel()
	w := newWorld(t)
	w.write(".cargo/config.toml", "[source.crates-io]\nreplace-with = 'my-corp'\n[registries.my-corp]\nindex = 'sparse+https://cargo.example.com/r/index/'")
	w.write(".cargo/credentials.toml", "[registries.my-corp]\ntoken = 'secret'")
	w.requireLogin("cargo.example.com", "secret")
	w.serveCrate("/private/", "https://cargo.example.com/r/")
	output := w.install("{cargo thing 1.0.0}", "cargo fetch -q && cat Cargo.lock", map[string]string{
		"Cargo.toml": crateManifest("app") + "[dependencies]\nthing = '1'", "lib.rs": "",
	})
	if strings.Contains(output, "example.com") {
		t.Errorf("the lock file names the mirror:\n%s", output)
	}
}

func TestMavenWithAMirrorAndALogin(t *testing.T) {
	testkit.Need(t, "mvn")
	t.Parallel()
	w := newWorld(t)
	w.write(".m2/settings.xml", `<settings>
		<mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>https://maven.example.com/r</url></mirror></mirrors>
		<servers><server><id>corp</id><username>me</username><password>secret</password></server></servers></settings>`)
	w.requireLogin("maven.example.com", basicLogin)
	w.serveMavenArtifacts("/private/")
	// An extension is the one thing that Maven downloads without needing any plugin.
	w.install("{maven com.example:thing 1.0}", "mvn --batch-mode validate && cat ~/.m2/settings.xml", map[string]string{
		"pom.xml": pom("app", "<build><extensions><extension>"+coordinates("thing")+"</extension></extensions></build>"),
	})
}

func TestGitDependency(t *testing.T) {
	testkit.Need(t, "git", "npm", "cargo")
	t.Parallel()
	w := newWorld(t)
	w.options.AllowHosts = []string{"git.example.com"}
	w.write("repos/thing.git/package.json", `{"name": "thing", "version": "1.0.0"}`)
	w.write("repos/thing.git/Cargo.toml", crateManifest("thing"))
	w.write("repos/thing.git/lib.rs", "")
	prepare := exec.Command("sh", "-ec", `git init -q; git add .; git config http.receivepack true
		for i in $(seq 30); do git -c user.name=a -c user.email=a@example.com commit -qm $i --allow-empty; git branch b$i; done`)
	prepare.Dir, prepare.Env = w.home+"/repos/thing.git", []string{"PATH=" + os.Getenv("PATH")}
	must(prepare.Output())
	w.Handle("git.example.com/", &cgi.Handler{
		Path: must(exec.LookPath("git")), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + w.home + "/repos", "GIT_HTTP_EXPORT_ALL=1"},
	})
	const remote = "https://git.example.com/thing.git"
	output := w.install("", strings.ReplaceAll(`git clone -q REMOTE full
		git -c protocol.version=0 clone -q --depth 1 REMOTE shallow
		git -c protocol.version=0 -C shallow fetch -q --unshallow
		npm install --allow-git=all git+REMOTE
		cargo fetch
		cat package-lock.json Cargo.lock`, "REMOTE", remote), map[string]string{
		"package.json": "{}", "lib.rs": "", "Cargo.toml": crateManifest("app") + "[dependencies]\nthing.git = '" + remote + "'",
	})
	expectOutput(t, output, `source = "git+`+remote+"#")
	expectOutput(t, output, `"resolved": "git+`+remote+"#")
}
