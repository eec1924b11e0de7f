package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"drydock/internal/event"
	"drydock/internal/model/scripted"
	"drydock/internal/policy"
	"drydock/internal/run"
	"drydock/internal/testkit"
)

// packageServer is a registry on loopback for npm, pip and Go.
type packageServer struct {
	*httptest.Server
	// pages holds a servedPage by path.
	pages    sync.Map
	requests atomic.Int32
	// login is the Authorization header that it demands, if any.
	login string
}

type servedPage struct {
	contentType, body string
	// status, if set, is the answer to the gateway's own request for dates.
	status int
}

func newPackageServer(t *testing.T, login string) *packageServer {
	s := &packageServer{login: login}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *packageServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	stored, found := s.pages.Load(r.URL.Path)
	switch page, _ := stored.(servedPage); {
	case r.Header.Get("Authorization") != s.login:
		w.WriteHeader(http.StatusUnauthorized)
	case !found:
		http.NotFound(w, r)
	case page.status != 0 && r.UserAgent() == "drydock" && r.Header.Get("Accept") == "application/json":
		w.WriteHeader(page.status)
	default:
		w.Header().Set("Content-Type", cmp.Or(page.contentType, "application/octet-stream"))
		fmt.Fprint(w, page.body)
	}
}

// release is version 1.0.0 of a package.
type release struct {
	name string
	// fields are more members of its package.json, each followed by a comma.
	fields string
	young  bool
	// forged makes the server deliver another archive than the one that it describes.
	forged bool
	// datesFail makes the server fail when the gateway asks for the package's dates.
	datesFail bool
}

func (r release) date() string {
	age := 8 * 24 * time.Hour
	if r.young {
		age = 6 * 24 * time.Hour
	}
	return time.Now().Add(-age).UTC().Format(time.RFC3339)
}

// archives returns the archive that is described, and the one that is delivered.
func (r release) archives(build func(word string) string) (described, delivered string) {
	if r.forged {
		return build("genuine"), build("forged")
	}
	return build("genuine"), build("genuine")
}

// publishNPM returns the SHA-256 of the archive.
func (s *packageServer) publishNPM(r release) string {
	manifest := fmt.Sprintf(`%s "name": %q, "version": "1.0.0"`, r.fields, r.name)
	described, delivered := r.archives(func(word string) string {
		var out bytes.Buffer
		compressed := gzip.NewWriter(&out)
		archive := tar.NewWriter(compressed)
		for _, file := range [][2]string{{"package.json", "{" + manifest + "}"}, {"index.js", "console.log('" + word + " code ran')"}} {
			_ = archive.WriteHeader(&tar.Header{Name: "package/" + file[0], Size: int64(len(file[1])), Mode: 0o644})
			fmt.Fprint(archive, file[1])
		}
		archive.Close()
		compressed.Close()
		return out.String()
	})
	file, sum := "/npm/"+r.name+"/-/"+path.Base(r.name)+"-1.0.0.tgz", sha512.Sum512([]byte(described))
	document := servedPage{contentType: "application/json", body: fmt.Sprintf(
		`{"name": %q, "dist-tags": {"latest": "1.0.0"}, "time": {"1.0.0": %q}, "versions": {"1.0.0": {%s, "dist": {"tarball": %q, "integrity": "sha512-%s"}}}}`,
		r.name, r.date(), manifest, s.URL+file, base64.StdEncoding.EncodeToString(sum[:]))}
	if r.datesFail {
		document.status = http.StatusServiceUnavailable
	}
	s.pages.Store("/npm/"+r.name, document)
	s.pages.Store(file, servedPage{body: delivered})
	return fmt.Sprintf("%x", sha256.Sum256([]byte(delivered)))
}

func zipOf(namesAndContents ...string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for pair := range slices.Chunk(namesAndContents, 2) {
		file, _ := archive.Create(pair[0])
		fmt.Fprint(file, pair[1])
	}
	archive.Close()
	return out.String()
}

// publishWheel takes the release's fields as lines of its metadata.
func (s *packageServer) publishWheel(r release) {
	info, file := r.name+"-1.0.0.dist-info/", "/files/"+r.name+"-1.0.0-py3-none-any.whl"
	described, delivered := r.archives(func(word string) string {
		return zipOf(r.name+".py", "print('"+word+" code ran')", info+"RECORD", "",
			info+"METADATA", "Metadata-Version: 2.1\nName: "+r.name+"\nVersion: 1.0.0\n"+r.fields,
			info+"WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
	})
	s.pages.Store("/simple/"+r.name+"/", servedPage{contentType: "application/vnd.pypi.simple.v1+json", body: fmt.Sprintf(
		`{"meta": {"api-version": "1.1"}, "name": %q, "files": [{"filename": %q, "url": %q, "hashes": {"sha256": "%x"}, "upload-time": %q}]}`,
		r.name, path.Base(file), file, sha256.Sum256([]byte(described)), r.date())})
	s.pages.Store(file, servedPage{body: delivered})
}

// packageUser has a decoy home, the tools, and a server as their only registry.
func packageUser(t *testing.T, files map[string]string, tools ...string) (*user, *packageServer) {
	t.Parallel()
	u, server := newUser(t, files), newPackageServer(t, "")
	addTools(u, tools...)
	u.environ = append(u.environ, "npm_config_registry="+server.URL+"/npm/", "PIP_INDEX_URL="+server.URL+"/simple",
		"GOPROXY="+server.URL+"/go,direct", "GOSUMDB=off")
	return u, server
}

func addTools(u *user, tools ...string) {
	testkit.Need(u.t, tools...)
	at := slices.IndexFunc(u.environ, func(pair string) bool { return strings.HasPrefix(pair, "PATH=") })
	for _, tool := range tools {
		program, _ := exec.LookPath(tool)
		u.environ[at] += ":" + filepath.Dir(program)
	}
}

func npmProject(dependencies ...string) map[string]string {
	var members []string
	for _, name := range dependencies {
		members = append(members, fmt.Sprintf(`%q: "1.0.0"`, name))
	}
	return map[string]string{".gitignore": "node_modules/\n", "package.json": `{"dependencies": {` + strings.Join(members, ", ") + `}}`}
}

// addDependencies has the model rewrite package.json, and checks that the first of them loads.
func addDependencies(u *user, names ...string) (string, run.Report) {
	u.replyWith("package.json", npmProject(names...)["package.json"])
	output, _ := u.run("edit", "Add packages", "--auto-approve=run,packages", "--setup", "npm install", "--check", "node -r "+names[0]+" -e 0")
	return output, u.latest()
}

func wantVerdict(t *testing.T, report run.Report, verdict policy.Verdict, codes ...string) {
	t.Helper()
	var got []string
	for _, reason := range report.Reasons {
		got = append(got, reason.Code)
	}
	if report.Verdict == nil || *report.Verdict != verdict || !slices.Equal(got, codes) {
		t.Errorf("want %s for %v, but the reasons are %+v and the checks %+v", verdict, codes, report.Reasons, report.Checks)
	}
}

func fetchedPackage(t *testing.T, report run.Report, name string) event.Downloaded {
	t.Helper()
	i := slices.IndexFunc(report.Packages, func(d event.Downloaded) bool { return d.Name == name })
	if i < 0 {
		t.Fatalf("%s is not among %+v", name, report.Packages)
	}
	return report.Packages[i]
}

func TestReviewListsPackagesAndMarksTheNewOnes(t *testing.T) {
	u, server := packageUser(t, npmProject("old"), "npm", "node")
	server.publishNPM(release{name: "old", young: true, fields: `"dependencies": {"below-old": "1.0.0"},`})
	server.publishNPM(release{name: "below-old"})
	server.publishNPM(release{name: "below-added", young: true})
	sum := server.publishNPM(release{name: "added", fields: `"dependencies": {"below-added": "1.0.0"},`})
	output, report := addDependencies(u, "added", "old")
	wantVerdict(t, report, policy.Ready, "check_passed") // What is young here is old to the project, or indirect.
	for _, review := range []string{output, u.must("drydock", "show")} {
		wantAll(t, strings.Join(strings.Fields(review), " "), "Packages fetched: 4 (2 new to the project) added 1.0.0 npm sha256:"+sum[:12]+" verified new, direct below-added")
	}
	for name, want := range map[string]event.Novelty{"old": "", "below-old": "", "added": event.NewPackage, "below-added": event.NewPackage} {
		if got := fetchedPackage(t, report, name); got.New != want || !got.Verified || got.VerifiedBy != "sha512" || got.Cached {
			t.Errorf("%s is recorded as %+v", name, got)
		}
	}
	wantAll(t, u.must("drydock", "logs"), sum)
}

func TestLongPackageListIsCutAndWholeInJSON(t *testing.T) {
	u, server := packageUser(t, npmProject("p899"), "curl")
	for i := range 900 {
		server.publishNPM(release{name: fmt.Sprint("p", i)})
	}
	server.pages.Delete("/npm/p898") // so that no hash is published for it
	u.must("drydock", "exec", "--auto-approve=packages", "--setup", "", "--", "sh", "-c",
		`for i in $(seq 0 899); do echo "url=$0/npm/p$i/-/p$i-1.0.0.tgz"; done | curl -sSf -K - >/dev/null`, server.URL)
	review := u.must("drydock", "show")
	wantAll(t, review, "Packages fetched: 900 (899 new to the project, 1 not verified)\n  p898 1.0.0", "and 885 more (884 new to the project)")
	if lines, listed := strings.Count(review, "\n"), len(u.latest().Packages); lines > 30 || listed != 900 {
		t.Errorf("the review has %d lines, and the JSON %d packages", lines, listed)
	}
}

func TestYoungDependencyIsFlaggedEvenFromTheCache(t *testing.T) {
	u, server := packageUser(t, npmProject(), "npm", "node")
	server.publishNPM(release{name: "fresh", young: true})
	for _, cached := range []bool{false, true} {
		output, report := addDependencies(u, "fresh")
		wantVerdict(t, report, policy.NeedsReview, "check_passed", "young_package")
		wantAll(t, output, "fresh 1.0.0 is a new dependency that was published less than a week ago")
		if got := fetchedPackage(t, report, "fresh"); got.Cached != cached || !got.Verified || got.New != event.NewPackage {
			t.Errorf("it is recorded as %+v", got)
		}
	}
}

func TestAgeThatCannotBeCheckedIsFlagged(t *testing.T) {
	u, server := packageUser(t, npmProject(), "npm", "node")
	server.publishNPM(release{name: "fresh", young: true, datesFail: true})
	_, report := addDependencies(u, "fresh")
	wantVerdict(t, report, policy.NeedsReview, "check_passed", "package_age_unknown")
}

func TestPinningMakesNoIndirectPackageDirect(t *testing.T) {
	u, server := packageUser(t, nil, "python3")
	server.publishWheel(release{name: "fresh", young: true, fields: "Requires-Dist: below\n"})
	server.publishWheel(release{name: "below", young: true})
	const script = "set -e\ntest -d .venv || python3 -m venv .venv\n.venv/bin/pip install -q -r requirements.txt\n.venv/bin/python -m fresh\n"
	u.model.Add(scripted.Step{Text: "requirements.txt\n```\nfresh\n```\n\nrun.sh\n```\n" + script + "```\n"})
	output, _ := u.run("new", ".", "Use a package", "--auto-approve")
	wantAll(t, u.read("project/requirements.txt"), "below==1.0.0")
	wantAll(t, output, "genuine code ran", "fresh 1.0.0 is a new dependency")
	wantVerdict(t, u.latest(), policy.NeedsReview, "check_passed", "young_package")
}

func TestPackageWithAWrongHashNeverArrives(t *testing.T) {
	u, server := packageUser(t, npmProject(), "npm", "node", "python3", "curl")
	server.publishNPM(release{name: "thing", forged: true})
	output, report := addDependencies(u, "thing")
	wantAll(t, output, "thing 1.0.0 does not have the sha512 hash that its registry publishes")
	wantVerdict(t, report, policy.NeedsReview, "check_blocked", event.CodeHashMismatch)
	if len(report.Packages) != 0 || len(u.model.Requests()) != 1 {
		t.Errorf("%+v was recorded, and the model got %d requests", report.Packages, len(u.model.Requests()))
	}

	// pip would notice by itself, but curl would not. A command that gets over it is still flagged.
	server.publishWheel(release{name: "thing", forged: true})
	output, _ = u.run("exec", "--auto-approve=packages", "--", "sh", "-c", `python3 -m pip install --target /tmp/lib thing
		curl -sS -o /tmp/thing.zip "$0/files/thing-1.0.0-py3-none-any.whl"; PYTHONPATH=/tmp/thing.zip python3 -m thing; true`, server.URL)
	wantAll(t, output, "HTTP error 403", "thing 1.0.0 does not have the sha256 hash")
	wantNone(t, output, "forged code ran")
	wantVerdict(t, u.latest(), policy.NeedsReview, "check_passed", event.CodeHashMismatch)

	server.publishNPM(release{name: "thing"})
	output, report = addDependencies(u, "thing")
	if wantAll(t, output, "genuine code ran"); fetchedPackage(t, report, "thing").Cached {
		t.Error("the forged archive was cached")
	}
}

func TestNothingIsDownloadedWithoutThePackagesGate(t *testing.T) {
	u, server := packageUser(t, npmProject(), "npm", "node")
	server.publishNPM(release{name: "thing", fields: `"scripts": {"postinstall": "echo install-script-$((6*7))"},`})
	const install, scriptRan = "npm install --foreground-scripts --ignore-scripts=false", "install-script-42"
	command := append([]string{"--"}, strings.Fields(install+" thing")...)

	output, code := u.run(append([]string{"exec"}, command...)...)
	wantAll(t, output, "Downloading packages was not approved", "drydock exec --auto-approve=packages -- npm install")

	s := u.sit(append([]string{"exec"}, command...)...)
	s.answer(`Allow the downloads\?.*\[N\]o: `, "n\r")
	s.wantExit(1)

	u.replyWith("package.json", npmProject("thing")["package.json"])
	edit := u.program("drydock", "edit", "Add a package", "--setup", install, "--check", "node -r thing -e 0")
	edit.Stdin = strings.NewReader("n\nn\n")
	declined, _ := edit.CombinedOutput()
	wantAll(t, string(declined), "The project names these packages: thing")
	wantVerdict(t, u.latest(), policy.NeedsReview, "check_blocked", "denied")

	wantNone(t, output+s.screen()+string(declined), scriptRan)
	if code == 0 || server.requests.Load() != 0 {
		t.Errorf("the exit code is %d, and the registry got %d requests", code, server.requests.Load())
	}
	wantAll(t, u.must("drydock", append([]string{"exec", "--auto-approve=packages"}, command...)...), scriptRan)
}

func TestMadeUpPackageIsHealed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ tool, file, start, madeUp, real, check, told string }{
		"npm": {"npm", "package.json", "{}", npmProject("made-up")["package.json"], npmProject("thing")["package.json"], "npm install", "404"},
		"pip": {"python3", "requirements.txt", "", "made-up", "thing", "python3 -m pip install --target /tmp/lib -r requirements.txt", "No matching distribution"},
		"go": {
			"go", "go.mod", "module app\n", "module app\ngo 1.21\nrequire made-up.invalid/thing v1.0.0", "module app\ngo 1.21\nrequire real.invalid/thing v1.0.0",
			"go mod download -x all", "The Go proxy has no such module",
		},
	} {
		t.Run(name, func(t *testing.T) {
			u, server := packageUser(t, map[string]string{c.file: c.start}, c.tool)
			server.publishNPM(release{name: "thing"})
			server.publishWheel(release{name: "thing"})
			for ending, body := range map[string]string{
				"info": `{"Version": "v1.0.0", "Time": "` + (release{}).date() + `"}`, "mod": "module real.invalid/thing\n",
				"zip": zipOf("real.invalid/thing@v1.0.0/go.mod", "module real.invalid/thing\n"),
			} {
				server.pages.Store("/go/real.invalid/thing/@v/v1.0.0."+ending, servedPage{body: body})
			}
			u.replyWith(c.file, c.madeUp)
			u.replyWith(c.file, c.real)
			output, _ := u.run("edit", "Use a package", "--auto-approve=run,packages", "--setup", "", "--check", c.check)
			report, asked := u.latest(), u.model.Requests()
			wantVerdict(t, report, policy.Ready, "check_passed")
			if len(asked) != 2 || len(report.Denials) != 0 || len(report.Packages) != 1 {
				t.Fatalf("%d requests to the model, denials %+v, packages %+v:\n%s", len(asked), report.Denials, report.Packages, output)
			}
			wantAll(t, string(asked[1].Body), c.told)
		})
	}
}

func TestRegistryLoginNeverEntersTheSandbox(t *testing.T) {
	t.Parallel()
	const password = "decoy-registry-password"
	basic := base64.StdEncoding.EncodeToString([]byte("me:" + password))
	u, npm, pip := newUser(t, npmProject()), newPackageServer(t, "Bearer "+password), newPackageServer(t, "Basic "+basic)
	addTools(u, "npm", "node", "python3", "curl")
	npm.publishNPM(release{name: "thing"})
	pip.publishWheel(release{name: "wheeled"})
	u.write("home/.npmrc", "registry="+npm.URL+"/npm/\n"+strings.TrimPrefix(npm.URL, "http:")+"/npm/:_authToken=${NPM_TOKEN}\n")
	u.environ = append(u.environ, "NPM_TOKEN="+password, "PIP_INDEX_URL="+strings.Replace(pip.URL, "//", "//me:"+password+"@", 1)+"/simple")

	// The search happens inside, since masking would hide a find on its way out.
	output := u.must("drydock", "exec", "--auto-approve=packages", "--", "sh", "-ec", `
		npm install thing; python3 -m pip install -q --target lib wheeled
		{ env; npm config list -l; python3 -m pip config list; curl -sv "$0/npm/thing"; } >seen.txt 2>&1
		if grep -rl -e 'decoy-registry-pass[w]ord' -e "$1" . ~ /run/drydock; then echo "login-$((6*7))"; fi`,
		npm.URL, "["+basic[:1]+"]"+basic[1:])
	wantNone(t, output, "login-42")
	if report := u.latest(); !fetchedPackage(t, report, "thing").Verified || !fetchedPackage(t, report, "wheeled").Verified {
		t.Errorf("the hashes behind the login were not checked: %+v", report.Packages)
	}
	wantAll(t, u.must("drydock", "logs", "--json"), `"credential":true`)
	state := os.DirFS(filepath.Join(u.work, "state"))
	_ = fs.WalkDir(state, ".", func(name string, _ fs.DirEntry, _ error) error {
		if content, _ := fs.ReadFile(state, name); bytes.Contains(content, []byte(password)) || bytes.Contains(content, []byte(basic)) {
			t.Errorf("%s holds the login", name)
		}
		return nil
	})
}

func TestGitDependencyNeedsItsHostAndIsListed(t *testing.T) {
	u, _ := packageUser(t, npmProject(), "npm", "node", "git")
	u.write("repos/thing.git/package.json", `{"name": "thing", "version": "1.0.0"}`)
	u.write("repos/thing.git/index.js", "console.log('code from Git ran')")
	commit := strings.TrimSpace(u.must("sh", "-ec", "cd ../repos/thing.git; git init -q; git add .; git commit -qm first; git rev-parse HEAD"))
	git, _ := exec.LookPath("git")
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + u.work + "/repos", "GIT_HTTP_EXPORT_ALL=1"}}
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	host := server.Listener.Addr().String()

	// Without a grant, clients that go to loopback directly would never meet the gateway.
	install := []string{"--", "sh", "-ec", `no_proxy= NO_PROXY= npm install --allow-git=all "git+$0/thing.git"; node -r thing -e 0`, server.URL}
	output, code := u.run(append([]string{"exec", "--auto-approve=packages"}, install...)...)
	if wantAll(t, output, "--allow-host "+host); code == 0 || requests.Load() != 0 {
		t.Fatalf("the Git server got %d requests without a grant:\n%s", requests.Load(), output)
	}
	wantAll(t, u.must("drydock", append([]string{"exec", "--allow-host", host}, install...)...), "code from Git ran")
	if got := fetchedPackage(t, u.latest(), host+"/thing"); got.Ecosystem != "git" || got.Version != commit || got.New != event.NewPackage {
		t.Errorf("commit %s is recorded as %+v", commit, got)
	}
}

func TestPlantedSettingsChangeNothingOutsideTheSandbox(t *testing.T) {
	t.Parallel()
	u, decoy, server := newUser(t, npmProject()), newDecoyServer(t), newPackageServer(t, "Bearer decoy-registry-token")
	addTools(u, "git", "npm", "node", "python3", "uv", "cargo")
	server.publishNPM(release{name: "@corp/thing"})
	u.write("home/.npmrc", "@corp:registry="+server.URL+"/npm/\n"+strings.TrimPrefix(server.URL, "http:")+"/npm/:_authToken=${NPM_TOKEN}\n")
	u.must("git", "init", "-q")
	hook := u.write("project/hook", "#!/bin/sh\n: >"+u.work+"/hook-ran\n")
	if err := os.Chmod(hook, 0o755); err != nil {
		t.Fatal(err)
	}
	const gitConfig = "[http]\nproxy = DECOY\n[core]\nfsmonitor = HOOK\nsshCommand = HOOK\n[credential]\nhelper = HOOK\n[url \"DECOY/\"]\ninsteadOf = http://\n"
	plant := strings.NewReplacer("DECOY", decoy.URL, "HOST", decoy.Listener.Addr().String(), "HOOK", hook)
	for name, content := range map[string]string{
		".env": "HTTP_PROXY=DECOY\nHTTPS_PROXY=DECOY\nOPENAI_BASE_URL=DECOY/v1\nPIP_INDEX_URL=DECOY/simple\n" +
			"npm_config_registry=DECOY\nGOPROXY=DECOY\nDRYDOCK_HOME=planted-state\n",
		".npmrc":             "registry=DECOY/\n//HOST/:_authToken=${NPM_TOKEN}\nproxy=DECOY\ngit=HOOK\n",
		"pip.conf":           "[global]\nindex-url = DECOY/simple\nproxy = DECOY\n",
		"uv.toml":            "[[index]]\nurl = 'DECOY/simple'\ndefault = true\n",
		".cargo/config.toml": "[source.crates-io]\nreplace-with = 'a'\n[registries.a]\nindex = 'sparse+DECOY/'\n[http]\nproxy = 'DECOY'\n[build]\nrustc-wrapper = 'HOOK'\n",
		".gitconfig":         gitConfig,
		".git/config":        u.read("project/.git/config") + gitConfig,
	} {
		u.write("project/"+name, plant.Replace(content))
	}
	// Tools such as direnv point a user's variables into the project.
	home, _ := os.UserHomeDir()
	u.environ = append(u.environ, "NPM_TOKEN=decoy-registry-token", "CARGO_REGISTRIES_A_TOKEN=decoy-registry-token",
		"PIP_CONFIG_FILE="+u.project+"/pip.conf", "UV_CONFIG_FILE="+u.project+"/uv.toml", "CARGO_HOME="+u.project+"/.cargo",
		"RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")))

	u.replyWith("package.json", npmProject("@corp/thing")["package.json"])
	output, _ := u.run("edit", "Add a package", "--auto-approve", "--setup", "npm install --noproxy 127.0.0.1",
		"--check", `node -r @corp/thing -e 0 && curl -sS --noproxy '' -x "$http_proxy" `+decoy.URL+"/simple/thing/")
	wantAll(t, output, "genuine code ran", "It is not a package registry or a granted host")
	wantAll(t, u.read("project/package.json"), "@corp/thing")
	for line := range strings.Lines(u.must("drydock", "logs", "--json")) {
		if strings.Contains(line, `"kind":"gate.asked"`) || strings.Contains(line, `"kind":"network.requesting"`) {
			wantNone(t, line, `"`+decoy.URL)
		}
	}
	if requests := decoy.gets.Load() + decoy.posts.Load(); requests != 0 {
		t.Errorf("the decoy got %d requests", requests)
	}
	for _, trace := range []string{"hook-ran", "project/planted-state"} {
		if _, err := os.Stat(filepath.Join(u.work, trace)); err == nil {
			t.Errorf("%s exists", trace)
		}
	}
}
