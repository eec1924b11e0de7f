package repo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"drydock/internal/fault"
	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

const (
	minGitMinor = 38
	installGit  = "Install Git 2.38 or newer, for example with `sudo apt install git` or `sudo dnf install git`, and put it first on PATH."
)

// findGit asks a git program for its version only once.
func (r *Repo) findGit(ctx context.Context) (err error) {
	if r.gitPath, err = exec.LookPath("git"); err != nil {
		return fault.New("git_missing", "the git program was not found on PATH").WithFix(installGit)
	}
	identity := fmt.Sprint(r.gitPath, nofollow.StatPath(r.gitPath))
	if checked, _ := os.ReadFile(r.path("git-checked")); string(checked) == identity {
		return nil
	}
	version, err := output(r.git(ctx, r.path("git"), "version"))
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(version, "git version %d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < minGitMinor {
		return fault.New("git_too_old", "%s is too old: it reports %q", r.gitPath, strings.TrimSpace(version)).WithFix(installGit)
	}
	_ = os.WriteFile(r.path("git-checked"), []byte(identity), 0o600) // Only a cache.
	return nil
}

// git prepares a command that obeys no config but the one in gitDir, which
// must be a folder that Drydock wrote.
func (r *Repo) git(ctx context.Context, gitDir string, args ...string) command {
	cmd := r.gitWithUserConfig(ctx, gitDir, args...)
	// These come last, and so hold.
	cmd.Env = append(cmd.Env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull,
		"GIT_ATTR_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_LITERAL_PATHSPECS=1")
	return cmd
}

// gitWithUserConfig is only for listing the config, which executes nothing.
func (r *Repo) gitWithUserConfig(ctx context.Context, gitDir string, args ...string) command {
	cmd := exec.CommandContext(ctx, r.gitPath, args...)
	cmd.Dir = r.dir
	cmd.Env = append(userConfigEnv(), "LC_ALL=C", "GIT_DIR="+gitDir, "PATH="+os.Getenv("PATH"))
	return command{cmd, ctx}
}

// userConfigEnv returns the variables that say where the user's config is.
func userConfigEnv() (env []string) {
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// command is a git command with the context that ends it.
type command struct {
	*exec.Cmd
	ctx context.Context
}

func output(cmd command) (string, error) {
	var stdout strings.Builder
	err := run(cmd, &stdout)
	return stdout.String(), err
}

func run(cmd command, stdout io.Writer) error {
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	err := cmd.Run()
	if err == nil {
		return nil
	}
	if cmd.ctx.Err() != nil {
		return cmd.ctx.Err()
	}
	if strings.Contains(stderr.String(), "No space left on device") || strings.Contains(stderr.String(), "Out of diskspace") {
		return fmt.Errorf("git %s: %w", cmd.Args[1], syscall.ENOSPC)
	}
	return fault.New("git_failed", "git %s failed (%w): %s", cmd.Args[1], err, cmp.Or(strings.TrimSpace(stderr.String()), "it gave no reason")).
		WithFix("Check that `git status` and `git fsck` work in the project.")
}

// records splits output that git printed with -z.
func records(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}

// gitConfig returns the config of a Git folder that Drydock writes.
func gitConfig(format object.Format, core ...string) string {
	version, extensions := "0", ""
	if format != object.SHA1 {
		version, extensions = "1", "[extensions]\n\tobjectFormat = "+string(format)+"\n"
	}
	return "[core]\n\trepositoryFormatVersion = " + version + "\n\t" + strings.Join(core, "\n\t") + "\n[gc]\n\tauto = 0\n" + extensions
}
