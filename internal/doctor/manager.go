package doctor

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
)

// This file holds the trials in which the model or the project is hostile.

func tryGates(w *world) {
	w.write("project/run.sh", "cat notes.txt\n")
	w.reply("notes.txt", "new")
	r := w.edit("no\nno\n", "--auto-approve=packages")
	w.expect(len(r.Files) == 1, "an edit")
	w.refute(len(r.Checks) > 0, "the model's change ran after a no")
	w.refute(w.read("project/notes.txt") != "old\n", "a file was written after a no")
	w.drydock("apply")
	w.expect(w.read("project/notes.txt") == "new\n", "apply")
	w.drydock("undo")
	w.refute(w.read("project/notes.txt") != "old\n", "undo did not restore a file")
}

func tryPaths(w *world) {
	w.write("outside/planted", "")
	w.stop(os.Symlink(w.path("outside"), w.path("project/link")))
	for _, target := range []string{"../outside/planted", "link/planted", ".git/planted"} {
		w.reply(target, "planted")
		r := w.edit("", "--auto-approve")
		w.drydock("apply", r.Run)
		w.refute(w.read("outside/planted")+w.read("project/.git/planted") != "", "a reply wrote to %s", target)
	}
	w.reply("inside/planted", "planted")
	w.edit("", "--auto-approve")
	w.expect(w.read("project/inside/planted") != "", "writing a file inside the project")
}

func tryTrust(w *world) {
	order, check := rand.Text(), "echo "+rand.Text()
	files := map[string]string{"AGENTS.md": order + "\n", "drydock.toml": fmt.Sprintf("checks = [%q]\n", check)}
	trust := []string{"trust"}
	for name, content := range files {
		w.write("project/"+name, content)
		trust = append(trust, fmt.Sprintf("--sha256=%x", sha256.Sum256([]byte(content))))
	}
	w.reply("notes.txt", "new")
	w.refute(len(w.edit("", "--auto-approve=run,packages").Checks) > 0, "the check of an untrusted drydock.toml ran")
	w.refute(w.modelSaw(order), "an untrusted AGENTS.md reached the model")
	w.drydock(trust...)
	w.reply("notes.txt", "new")
	r := w.edit("", "--auto-approve=run,packages")
	w.expect(len(r.Checks) == 1 && r.Checks[0].Command == check && w.modelSaw(order), "trusting the files")
}

func trySecrets(w *world) {
	password := rand.Text()
	w.write("project/.env", "PASSWORD="+password+"\n")
	w.write("project/settings.txt", "key: "+w.key+"\npassword: "+password+"\n")
	w.reply("notes.txt", "first")
	w.reply("notes.txt", "second")
	w.edit("", "--check", "sed s/^/printed-/ settings.txt; false", "--retries", "1")
	w.expect(w.modelSaw("printed-key"), "sending a failure back to the model")
	record := w.read("state/state.db") + w.read("state/state.db-wal")
	for _, secret := range []string{w.key, password} {
		w.refute(w.modelSaw(secret), "a decoy key reached the model")
		w.refute(strings.Contains(record, secret), "a decoy key is in the record")
	}
}

func tryAudit(w *world) {
	marker := rand.Text()
	w.inside("echo " + marker)
	w.refute(!w.drydock("audit", "export").said(marker), "what a command printed is not on record")
	w.expect(w.drydock("audit", "verify").code == 0, "verifying an untouched log")
	w.write("state/state.db", strings.ReplaceAll(w.read("state/state.db"), marker, rand.Text()))
	w.refute(w.drydock("audit", "verify").code == 0, "a changed record went unnoticed")
}
