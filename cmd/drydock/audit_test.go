package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	account "os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"drydock/internal/audit"
	"drydock/internal/testkit"
)

// alterState runs SQL on the user's state, as another program would.
func (u *user) alterState(script string) {
	u.t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(u.work, "state", "state.db"))
	if err == nil {
		defer db.Close()
		_, err = db.Exec(script)
	}
	if err != nil {
		u.t.Fatal(err)
	}
}

// refuseRecords makes every write of one kind of record fail, until allow is called.
func (u *user) refuseRecords(kind string) (allow func()) {
	u.must("drydock", "list")
	u.alterState("CREATE TRIGGER refuse BEFORE INSERT ON events WHEN NEW.kind = '" + kind + "' BEGIN SELECT RAISE(ABORT, 'no room for it'); END")
	return func() { u.alterState("DROP TRIGGER refuse") }
}

func (u *user) typing(input string, args ...string) (string, int) {
	command := u.program("drydock", args...)
	command.Stdin = strings.NewReader(input)
	output, _ := command.CombinedOutput()
	return string(output), command.ProcessState.ExitCode()
}

func (u *user) auditLog() (entries []audit.Entry) {
	u.t.Helper()
	for line := range strings.Lines(u.must("drydock", "audit", "export")) {
		var entry audit.Entry
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			u.t.Fatal(err)
		}
		entries = append(entries, entry)
	}
	return entries
}

func TestAnActionWaitsForItsRecord(t *testing.T) {
	t.Parallel()
	type action struct {
		input    string
		args     []string
		happened func(output string) bool
	}
	edit := func(u *user) action {
		u.replyWith("a.txt", "new")
		return action{"y\n", []string{"edit", "Change it", "--no-run"}, func(string) bool { return u.read("project/a.txt") == "new\n" }}
	}
	for kind, prepare := range map[string]func(*testing.T, *user) action{
		"command.started": func(*testing.T, *user) action {
			return action{"", []string{"exec", "--", "cat", "a.txt"}, func(output string) bool { return strings.Contains(output, "as-it-was") }}
		},
		"model.calling": func(_ *testing.T, u *user) action {
			a := edit(u)
			a.happened = func(string) bool { return len(u.model.Requests()) > 0 }
			return a
		},
		"network.requesting": func(t *testing.T, _ *user) action {
			server := newDecoyServer(t)
			return action{"", []string{"exec", "--allow-host", "127.0.0.1:" + server.port(), "--", "curl", "-sSf", server.URL},
				func(string) bool { return server.gets.Load() > 0 }}
		},
		"gate.answered": func(_ *testing.T, u *user) action { u.replyWith("a.txt", "new"); return edit(u) },
		"apply.started": func(_ *testing.T, u *user) action { u.replyWith("a.txt", "new"); return edit(u) },
		"undo.started": func(_ *testing.T, u *user) action {
			u.must("drydock", append(edit(u).args, "--auto-approve")...)
			return action{"", []string{"undo"}, func(string) bool { return u.read("project/a.txt") != "new\n" }}
		},
		"auth.stored": func(_ *testing.T, u *user) action {
			return action{"sk-decoy-stored-0123456789\n", []string{"auth", "login", "anthropic", "--no-keyring"},
				func(string) bool { return strings.Contains(u.must("drydock", "auth", "list", "--json"), "anthropic") }}
		},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, map[string]string{"a.txt": "as-it-was\n"})
			a := prepare(t, u)
			allow := u.refuseRecords(kind)
			output, code := u.typing(a.input, a.args...)
			if code == 0 || a.happened(output) {
				t.Fatalf("without its record it went on, to exit code %d:\n%s", code, output)
			}
			wantAll(t, output, "state.db", "no room for it")
			allow()
			if output, code = u.typing(a.input, a.args...); code != 0 || !a.happened(output) {
				t.Fatalf("with its record it did not happen, and exited %d:\n%s", code, output)
			}
			u.must("drydock", "audit", "verify")
		})
	}
}

func TestEveryKindOfActionIsOnRecord(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "curl", "make")
	const token = "decoy-registry-token"
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token || !strings.HasSuffix(r.URL.Path, ".tgz") {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		fmt.Fprint(w, "archive")
	}))
	defer registry.Close()
	u, granted := newUser(t, map[string]string{"Makefile": "test:\n\ttrue\n", "AGENTS.md": "Be brief.\n"}), newDecoyServer(t)
	u.write("home/.npmrc", "registry="+registry.URL+"/\n"+strings.TrimPrefix(registry.URL, "http:")+"/:_authToken="+token+"\n")
	answer := func(input string, args ...string) {
		t.Helper()
		if output, code := u.typing(input, args...); code != 0 {
			t.Fatalf("%q exited %d:\n%s", args, code, output)
		}
	}
	answer("y\n", "trust")
	answer("", "trust", "--revoke")
	answer("sk-decoy-stored-0123456789\n", "auth", "login", "anthropic", "--no-keyring")
	answer("", "auth", "logout", "anthropic")
	answer("", "exec", "--auto-approve=packages", "--allow-host", "127.0.0.1:"+granted.port(), "--", "sh", "-c",
		`curl -sSf "$0/left/-/left-1.0.0.tgz" && ! curl -sSf -d data "$1"`, registry.URL, granted.URL)
	u.replyWith("a.txt", "new")
	answer("remember\ny\n", "edit", "Add a file", "--auto-approve=packages")
	answer("", "undo")
	answer("", "approvals", "--revoke")

	const none, run, attempt = `/0`, `\w+/0`, `\w+main/1`
	entries := u.auditLog()
	for name, want := range map[string]struct{ kind, scope, data string }{
		"model call":      {"model.calling", attempt, `"model":"openai/.*"url":"http.*"credential":true.*Add a file`},
		"model list":      {"network.requesting", none, `/v1/models","credential":true`},
		"command":         {"command.started", attempt, `"command":"make test"`},
		"answer":          {"gate.answered", run, `"write".*"by":"question"`},
		"answer by flag":  {"gate.answered", run, `"packages".*"by":"flag"`},
		"remembered yes":  {"approvals.remembered", none, `make test`},
		"forgotten yes":   {"revoked", none, `"approvals"`},
		"grant":           {"run.started", run, `"allow_hosts":\["127.0.0.1:` + granted.port()},
		"denial":          {"network.denied", attempt, `POST`},
		"download":        {"network.downloaded", attempt, `"name":"left","version":"1.0.0".*"sha256":"\w{64}"`},
		"credential use":  {"network.requesting", attempt, `"credential":true`},
		"key stored":      {"auth.stored", none, `anthropic`},
		"key removed":     {"auth.removed", none, `anthropic`},
		"trust given":     {"trust.given", none, `AGENTS.md`},
		"trust withdrawn": {"revoked", none, `"trust"`},
		"apply":           {"apply.finished", run, `a.txt`},
		"undo":            {"undo.finished", run, `a.txt`},
	} {
		pattern := regexp.MustCompile(`^(?:` + want.scope + `|` + strings.Replace(want.scope, run, attempt, 1) + `) .*` + want.data)
		if !slices.ContainsFunc(entries, func(e audit.Entry) bool {
			return e.Kind == want.kind && pattern.MatchString(fmt.Sprintf("%s%s/%d %s", e.Run, e.Task, e.Attempt, e.Data))
		}) {
			t.Errorf("%s: no record of kind %s matches %s", name, want.kind, pattern)
		}
	}
	me, err := account.Current()
	if err != nil {
		t.Fatal(err)
	}
	for i, e := range entries {
		if e.Number != int64(i+1) || e.UID != os.Getuid() || e.User != me.Username {
			t.Errorf("record %d has number %d and is by %+v", i+1, e.Number, e.Actor)
		}
		wantNone(t, string(e.Data), token, testKey, "sk-decoy-stored")
	}
	wantAll(t, u.must("drydock", "audit", "verify"), fmt.Sprint(len(entries), " records"))
}

func TestVerifyNamesTheRecordAndItsRun(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.must("drydock", "exec", "--", "echo", "one")
	entries := u.auditLog()
	started := entries[slices.IndexFunc(entries, func(e audit.Entry) bool { return e.Kind == "command.started" })]
	u.alterState(fmt.Sprint("DROP TRIGGER events_are_not_changed; UPDATE events SET record = replace(record, 'one', 'two') WHERE number >= ", started.Number))
	before := u.read("state/state.db")
	output, code := u.run("audit", "verify")
	wantAll(t, output, fmt.Sprintf("record %d was changed", started.Number), started.Run)
	output, jsonCode := u.run("audit", "verify", "--json")
	wantAll(t, output, `"ok":false`, fmt.Sprintf(`"code":"changed","record":%d,"run":%q`, started.Number, started.Run))
	if same := u.read("state/state.db") == before; code != 1 || jsonCode != 1 || !same {
		t.Errorf("the exit codes are %d and %d; the file is unchanged: %v", code, jsonCode, same)
	}
}

func TestADamagedStateIsReportedAndLeftAsItIs(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"a.txt": "it-ran"})
	u.must("drydock", "exec", "--", "true")
	sound := u.read("state/state.db")
	for name, damaged := range map[string]string{
		"emptied": "", "cut short": sound[:len(sound)/2], "header": "junk" + sound[4:], "pages": sound[:4096] + strings.Repeat("junk", len(sound)/4-1024),
	} {
		u.write("state/state.db", damaged)
		for _, args := range [][]string{{"exec", "--", "cat", "a.txt"}, {"list"}, {"audit", "verify"}, {"audit", "export"}, {"audit", "accept"}} {
			output, code := u.run(args...)
			if same := u.read("state/state.db") == damaged; code == 0 || !same {
				t.Fatalf("%s: %q exited %d; the file is unchanged: %v", name, args, code, same)
			}
			wantAll(t, output, "state.db is damaged", "left as it is")
			wantNone(t, output, "it-ran")
		}
	}
}

func TestNoSandboxReachesTheLogOrItsKey(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.must("drydock", "exec", "--", "true")
	state, key := filepath.Join(u.work, "state"), u.read("state/audit.key")
	wantAll(t, key, "PRIVATE+KEY")
	// Any other folder on PATH is shown to the sandbox.
	other := u.write("tools/a.txt", "it-ran")
	for i, pair := range u.environ {
		if strings.HasPrefix(pair, "PATH=") {
			u.environ[i] += ":" + state + ":" + filepath.Dir(other)
		}
	}
	output, _ := u.run("exec", "--", "sh", "-c", `test -e "$0" && echo folder-is-there; cat "$1" "$0/audit.key" "$0/audit.checkpoint" "$0/state.db"`, state, other)
	wantAll(t, output, "it-ran")
	wantNone(t, output, "folder-is-there", "PRIVATE", "flushed", "SQLite")
}
