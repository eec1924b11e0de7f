package main

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"drydock/internal/testkit"
)

const databasePassword = "decoy-Database-Passw0rd"

// startPostgres serves a new database on a free loopback port.
func startPostgres(t *testing.T) (port string) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	initdb := append(found, "initdb")[0]
	testkit.Need(t, initdb, "psql")
	dir, err := os.MkdirTemp("", "drydock-postgres-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	as := &syscall.SysProcAttr{}
	if os.Geteuid() == 0 { // which PostgreSQL refuses to be
		const nobody = 65534
		as.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		_ = os.Chown(dir, nobody, nobody)
	}
	_ = os.WriteFile(dir+"/password", []byte(databasePassword), 0o644)
	create := exec.Command(initdb, "-D", "data", "-U", "shop", "--pwfile", "password", "--auth", "scram-sha-256", "--no-sync")
	create.Dir, create.SysProcAttr = dir, as
	if output, err := create.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port = strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
	free.Close()
	server := exec.Command(strings.TrimSuffix(initdb, "initdb")+"postgres", "-D", "data", "-p", port, "-h", "127.0.0.1", "-k", "")
	server.Dir, server.SysProcAttr = dir, as
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Process.Signal(syscall.SIGQUIT); _ = server.Wait() })
	eventually(t, func() string { return "PostgreSQL" }, func() bool {
		return exec.Command("psql", databaseURL(port), "-c", "SELECT").Run() == nil
	})
	return port
}

func databaseURL(port string) string {
	return fmt.Sprintf("postgres://shop:%s@127.0.0.1:%s/postgres", databasePassword, port)
}

func TestADatabaseNeedsTwoGrantsAndItsPasswordStaysOut(t *testing.T) {
	t.Parallel()
	port := startPostgres(t)
	// The test prints its password, whole and by itself, as careless ones do.
	u := newUser(t, map[string]string{
		".gitignore": ".env\n", ".env": "DATABASE_URL=" + databaseURL(port) + "\n", "query.sql": "SELECT 6 * 7;\n",
		"test.sh": `: "${DATABASE_URL?is not set}"; cat .env; echo "$DATABASE_URL" | cut -d: -f3 | cut -d@ -f1; psql "$DATABASE_URL" -v ON_ERROR_STOP=1 -Atf query.sql`,
	})
	grants := []string{"--env-file", ".env", "--service", port}
	output, code := u.run("exec", "--", "sh", "test.sh")
	if wantAll(t, output, strings.Join(grants, " ")); code == 0 {
		t.Fatal("it passed without grants")
	}
	output, _ = u.run(append(append([]string{"exec"}, grants...), "--", "sh", "test.sh")...)
	wantAll(t, output, "\n42\n")
	wantNone(t, output, "changed")

	// A blocked edit is not healed. With the grants, it is checked again and healed.
	u.replyWith("query.sql", "SELEKT 1;")
	output, _ = u.run("edit", "Change the query", "--check", "sh test.sh")
	wantAll(t, output, "needs_review", "drydock revise "+u.latest().Run+" "+strings.Join(grants, " "))
	u.replyWith("query.sql", "SELECT 1;")
	output, _ = u.run(append([]string{"revise", u.latest().Run, "--auto-approve"}, grants...)...)
	wantAll(t, output, "syntax error", "Verdict: ready")
	wantAll(t, u.read("project/.env"), databasePassword)

	for _, request := range u.model.Requests() {
		wantNone(t, string(request.Body), databasePassword)
	}
	_ = filepath.WalkDir(filepath.Join(u.work, "state"), func(path string, entry fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); entry.Type().IsRegular() && strings.Contains(string(content), databasePassword) {
			t.Errorf("%s holds the password", path)
		}
		return nil
	})
}
