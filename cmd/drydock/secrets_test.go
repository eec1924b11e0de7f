package main

import (
	"bytes"
	"compress/zlib"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"drydock/internal/keystore/keystoretest"
	"drydock/internal/model/scripted"
	"drydock/internal/policy"
	"drydock/internal/testkit"
)

// decoyValue has no shape that gives it away, and decoyToken has. Both are made
// here, so that no key-shaped literal is committed.
func decoyValue() string { return "decoy" + strings.ToLower(rand.Text()) }
func decoyToken() string { return "gh" + "p_" + rand.Text() + rand.Text()[:10] }

// sent is all that the model was sent.
func (u *user) sent() (bodies string) {
	for _, request := range u.model.Requests() {
		bodies += string(request.Body) + "\n"
	}
	return bodies
}

// storedCopies returns the content of each file of Drydock's that holds one of
// the texts, be it the database, its log or a Git object, packed or loose.
func (u *user) storedCopies(texts ...string) map[string]string {
	u.t.Helper()
	found := map[string]string{}
	search := func(name string, content []byte) {
		if slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(content, []byte(text)) }) {
			found[name] = string(content)
		}
	}
	err := filepath.WalkDir(filepath.Join(u.work, "state"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		switch object, isLoose := inflate(content); {
		case isLoose:
			search(path, object[bytes.IndexByte(object, 0)+1:])
		case filepath.Ext(path) == ".pack":
			for at := range content {
				object, _ := inflate(content[at:])
				search(path+"@"+strconv.Itoa(at), object)
			}
		default:
			search(path, content)
		}
		return err
	})
	if err != nil {
		u.t.Fatal(err)
	}
	return found
}

func inflate(packed []byte) (content []byte, ok bool) {
	reader, err := zlib.NewReader(bytes.NewReader(packed))
	if err == nil {
		content, err = io.ReadAll(reader)
	}
	return content, err == nil
}

func (u *user) wantReason(code string, parts ...string) {
	u.t.Helper()
	var messages string
	for _, reason := range u.latest().Reasons {
		if reason.Code == code {
			messages += reason.Message + "\n"
		}
	}
	wantAll(u.t, messages, parts...)
}

func TestADecoyKeyReachesNeitherTheModelNorTheState(t *testing.T) {
	t.Parallel()
	inVariable, inEnvFile, inSourceOnly, inOutputOnly, granted := decoyValue(), decoyValue(), decoyToken(), decoyToken(), decoyValue()
	source := "A=" + inVariable + "\nB=" + inEnvFile + "\nC=" + inSourceOnly + "\nD=" + testKey + "\n"
	u := newUser(t, map[string]string{
		".env": "PORT=3000\nHOST=localhost\nDB_PASSWORD=" + inEnvFile + "\n", "keys.sh": source,
		"check.sh": `. ./keys.sh; echo on localhost 3000 true; cat keys.sh; echo "$GIVEN" >&2
			printf %s "$A" | cut -c1-15 | tr -d '\n'; sleep 0.3; printf '%s\n' "$A" | cut -c16-
			printf 'user:%s' "$B" | base64; printf %s "$B" | od -An -v -tx1 | tr -d ' '
			echo "` + inOutputOnly[:2] + `""` + inOutputOnly[2:] + `"; grep -q right answer.txt`,
	})
	u.environ = append(u.environ, "CLOUD_TOKEN="+inVariable, "GIVEN="+granted)
	// Slow enough for each piece of the reply to be an event of its own.
	u.model.Add(scripted.Step{ChunkDelay: 100 * time.Millisecond, Text: inVariable + " is my guess.\n\nanswer.txt\n```\nwrong\n```\n"})
	u.replyWith("answer.txt", "right")

	// At the last question the database is open, so its log is searched too.
	s := u.sit("edit", "Stop using "+inEnvFile, "--check", "sh check.sh", "--env", "GIVEN", "--auto-approve=run")
	s.expect(writeOrNot)
	forbidden := []string{
		inVariable[:15], inVariable[15:], inEnvFile, inSourceOnly, inOutputOnly, granted, testKey,
		base64.StdEncoding.EncodeToString([]byte("user:" + inEnvFile))[8:40], hex.EncodeToString([]byte(inEnvFile))[:32],
	}
	wantOnlySource := func() {
		t.Helper()
		copies := u.storedCopies(forbidden...)
		for name, content := range copies {
			if content != source {
				t.Errorf("a decoy is in %s", name)
			}
		}
		if len(copies) == 0 {
			t.Error("the search does not even find the source file")
		}
	}
	if u.read("state/state.db-wal") == "" {
		t.Error("there is no log to search")
	}
	wantOnlySource()
	s.press("y\r")
	s.wantExit(0)
	wantOnlySource()

	for _, text := range []string{u.sent(), u.must("drydock", "logs", "--json"), u.must("drydock", "audit", "export")} {
		wantNone(t, text, forbidden...)
		wantAll(t, text, "on localhost 3000 true", "[masked:CLOUD_TOKEN]", "[masked:DB_PASSWORD.base64]", "[masked:DB_PASSWORD.hex]", "[masked:GIVEN]", "[masked:github-token]")
	}
}

func TestAnEditKeepsAMaskedValueAndCannotMoveIt(t *testing.T) {
	t.Parallel()
	known, first, second := decoyValue(), decoyToken(), decoyToken()
	u := newUser(t, map[string]string{
		".env":      "DB_PASSWORD=" + known + "\n",
		"config.py": "PASSWORD = '" + known + "'\r\nA = '" + first + "'\r\nB = '" + second + "'\r\nRETRIES = 1\r\n",
	})
	u.replyWith("public.txt", "PASSWORD = '[masked:DB_PASSWORD]'")
	u.replyWith("config.py", "<<<<<<< SEARCH\nRETRIES = 1\n=======\nprint('[masked:github-token#1]')\n>>>>>>> REPLACE")
	u.replyWith("config.py", "PASSWORD = '[masked:DB_PASSWORD]'\nB = '[masked:github-token#2]'\nRENAMED = '[masked:github-token#1]'\nRETRIES = 2")
	u.must("drydock", "edit", "Retry twice", "--auto-approve", "--check", "true", "--retries", "2")

	want := "PASSWORD = '" + known + "'\r\nB = '" + second + "'\r\nRENAMED = '" + first + "'\r\nRETRIES = 2\r\n"
	if got := u.read("project/config.py"); got != want || u.read("project/public.txt") != "" {
		t.Errorf("config.py is %q, and public.txt %q", got, u.read("project/public.txt"))
	}
	if report := u.latest(); *report.Verdict != policy.Ready {
		t.Errorf("secrets that were only kept are flagged: %v", report.Reasons)
	}
	wantAll(t, u.sent(), "B = '[masked:github-token#2]'", "in public.txt, [masked:DB_PASSWORD] stands for a secret", "in config.py, [masked:github-token#1] stands")
	wantNone(t, u.sent(), known, first, second)
}

func TestAResultThatAddsASecretIsFlagged(t *testing.T) {
	t.Parallel()
	token, granted := decoyToken(), decoyValue()
	u := newUser(t, map[string]string{"main.sh": "true\n"})
	u.replyWith("client.sh", "token="+token)
	u.must("drydock", "edit", "Add a client", "--auto-approve", "--check", "true")
	u.wantReason("adds_secret", "client.sh (github-token)")
	if *u.latest().Verdict != policy.NeedsReview || u.read("project/client.sh") != "token="+token+"\n" {
		t.Errorf("the verdict is %s, and the file holds %q", *u.latest().Verdict, u.read("project/client.sh"))
	}
	wantNone(t, u.must("drydock", "logs", "--json"), token)

	u.environ = append(u.environ, "GIVEN="+granted)
	u.must("drydock", "exec", "--env", "GIVEN", "--", "sh", "-c", `echo "$GIVEN" | base64 >> main.sh`)
	u.wantReason("adds_secret", "main.sh (the value of GIVEN.base64)")
}

func TestSecretFilesStayOutOfPromptsAndUntrackedOnesOutOfResults(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "git")
	tracked := decoyValue()
	u := newUser(t, map[string]string{"main.sh": "true\n", "ci/test.env": "# tracked-note\nTEST_SECRET=" + tracked + "\n"})
	u.must("sh", "-c", "git init -q && git add . && git commit -qm Start")
	untracked := map[string]string{".env": "# untracked-note\n", "deploy/id_rsa": "untracked-note\n"}
	for name, content := range untracked {
		u.write("project/"+name, content)
	}
	wantUntouched := func() {
		t.Helper()
		for name, content := range untracked {
			if got := u.read("project/" + name); got != content {
				t.Errorf("%s now holds %q", name, got)
			}
		}
	}

	output := u.must("drydock", "exec", "--", "sh", "-c", "cat ci/test.env .env deploy/id_rsa; rm -rf deploy main.sh; echo X=1 > .env")
	wantAll(t, output, "tracked-note")
	wantNone(t, output, "untracked-note")
	u.must("drydock", "apply")
	wantUntouched()
	u.must("drydock", "undo")
	wantUntouched()

	u.model.Add(
		scripted.Step{Text: "READ: .env\nREAD: deploy/id_rsa\nREAD: ci/test.env\n"},
		scripted.Step{Text: "ci/test.env\n```\n<<<<<<< SEARCH\n# tracked\nTEST_SECRET=\n=======\nX=1\n>>>>>>> REPLACE\n```\n"},
		scripted.Step{Text: "```diff\ndiff --git a/ci/test.env b/notes.txt\nrename from ci/test.env\nrename to notes.txt\n```\n"},
		scripted.Step{Text: ".env\n```\nDB_PASSWORD=made-up\n```\n\nmain.sh\n```\nfalse\n```\n"},
	)
	u.replyWith("main.sh", ": changed")
	output, _ = u.run("edit", "Read ci/test.env and .env", "--auto-approve", "--retries", "3", "--check", "grep SECRET ci/test.env; sh main.sh")
	wantUntouched()
	wantAll(t, output, `".env" (it is an untracked secret file)`)
	u.wantReason("adds_secret", ".env (the value of DB_PASSWORD)")
	wantAll(t, u.read("project/ci/test.env"), tracked)
	wantAll(t, u.sent(), "neither see, edit nor move them: ci/test.env", "TEST_SECRET=[masked:TEST_SECRET]")
	wantNone(t, u.sent(), "tracked-note", tracked)
	if copies := u.storedCopies("untracked-note"); len(copies) > 0 {
		t.Errorf("an untracked secret file was stored: %v", copies)
	}
}

func TestARunFromHeadKnowsTheEnvFile(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "git")
	value := decoyValue()
	u := newUser(t, map[string]string{"notes.txt": value + " in project\n"})
	u.must("sh", "-c", "git init -q && git add . && git commit -qm Start && mkfifo .env.pipe")
	u.write("project/.env", "SECRET="+value+"\nDB_PASSWORD=project\n")
	u.replyWith("new.txt", "new")
	u.must("drydock", "edit", "Add a file", "--clean", "--no-run")
	wantAll(t, u.sent(), "[masked:SECRET] in project")
}

func TestAPlantedSecretCannotChangeADecision(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{".env": "A_SECRET=.github\nB_SECRET=rejected\n"})
	u.replyWith(".github/workflows/ci.yml", "on: push")
	u.replyWith("new.txt", "new")
	for _, c := range []struct{ file, check string }{{".github/workflows/ci.yml", "true"}, {"new.txt", "false"}} {
		output, _ := u.run("edit", "Add a file", "--auto-approve", "--retries", "0", "--check", c.check)
		if wantAll(t, output, "does not write this result"); u.read("project/"+c.file) != "" {
			t.Errorf("%s was written", c.file)
		}
	}
}

func TestErrorsAreMasked(t *testing.T) {
	t.Parallel()
	inEnvFile, inVariable := decoyValue(), decoyValue()
	u := newUser(t, map[string]string{"api/.env": "SECRET=" + inEnvFile + "\n"})
	u.environ = append(u.environ, "CLOUD_TOKEN="+inVariable)
	u.model.Add(scripted.Step{Status: 400, ErrorMessage: "cannot use " + inEnvFile})
	output, _ := u.run("edit", "Anything", "--json")
	beforeState, _ := u.run("list", "--all="+inVariable)
	wantAll(t, output+beforeState, "cannot use [masked:SECRET]", "[masked:CLOUD_TOKEN]")
	wantNone(t, output+beforeState, inEnvFile, inVariable)
}

func TestATypedKeyIsNotShownAndIsMaskedFromThenOn(t *testing.T) {
	t.Parallel()
	key := decoyValue()
	u := newUser(t, map[string]string{"notes.txt": key + "\n"})
	u.environ = append(u.environ, "OPENAI_API_KEY=")
	s := u.sit("auth", "login", "openai")
	s.answer("not shown", "half\x03")
	s.wantExit(130)

	s = u.sit("auth", "login", "openai")
	s.answer("not shown", key+"\r")
	s.wantExit(0)
	wantNone(t, s.screen(), key)

	u.must("drydock", "exec", "--", "cat", "notes.txt")
	wantAll(t, u.must("drydock", "logs"), "[masked:openai-key]")
	u.model.RequireKey(key)
	u.replyWith("new.txt", "new")
	u.must("drydock", "edit", "Add a file", "--no-run")
	wantNone(t, u.sent(), key)
}

func TestAStoredKeyGoesOnlyToItsEndpoint(t *testing.T) {
	t.Parallel()
	u, elsewhere := newUser(t, map[string]string{"main.sh": "true\n"}), newUser(t, nil).model
	u.environ = append(u.environ, "OPENAI_API_KEY=")
	u.must("sh", "-c", `echo "$0" | drydock auth login openai`, testKey)

	u.environ = append(u.environ, "OPENAI_BASE_URL="+elsewhere.URL()+"/v1")
	output, _ := u.run("edit", "Add a file", "--no-run")
	if seen := elsewhere.Requests(); len(seen) != 1 || seen[0].Key != "" {
		t.Errorf("the other server got %d requests, or the key:\n%s", len(seen), output)
	}
	wantAll(t, u.must("drydock", "auth", "list"), "no: OPENAI_BASE_URL is set")

	// With no variable at all, the login brings its endpoint along.
	u.environ = append(u.environ, "OPENAI_BASE_URL=")
	u.replyWith("new.txt", "new")
	u.must("drydock", "edit", "Add a file", "--no-run")
}

func TestAKeyInTheKeyringIsUsedAndMasked(t *testing.T) {
	t.Parallel()
	key := decoyValue()
	u := newUser(t, map[string]string{"notes.txt": key + "\n"})
	u.environ = append(u.environ, "OPENAI_API_KEY=", "DBUS_SESSION_BUS_ADDRESS="+keystoretest.StartKeyring(t))
	wantAll(t, u.must("sh", "-c", `echo "$0" | drydock auth login openai`, key), "is in the keyring")
	if copies := u.storedCopies(key); len(copies) > 0 {
		t.Errorf("the key is in a file: %v", copies)
	}
	u.model.RequireKey(key)
	u.replyWith("new.txt", "new")
	u.must("drydock", "edit", "Add a file", "--no-run")
	wantAll(t, u.sent(), "[masked:openai-key]")
}

func TestASecretInACommandRunsButIsNotStored(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"notes.txt": "old\n"})
	u.replyWith("notes.txt", "new")
	u.must("drydock", "edit", "Mend it", "--check", "printf %s "+testKey+" | grep -q ^sk-decoy")
	wantNone(t, u.must("drydock", "audit", "export"), testKey)
	output, code := u.run("revise", "Again")
	if wantAll(t, output, "held a secret", "--check"); code != 2 || len(u.model.Requests()) != 1 {
		t.Errorf("a masked check was taken up, with exit code %d", code)
	}
}
