package weakening

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// BenchmarkHistory counts the commits that Find flags in the clones that
// HISTORY names, and prints each reason. docs/verdicts.md has the command.
func BenchmarkHistory(b *testing.B) {
	clones := strings.Fields(os.Getenv("HISTORY"))
	if len(clones) == 0 {
		b.Skip("set HISTORY to some Git clones")
	}
	checks := []string{"go test ./...", "pytest", "npm test", "cargo test", "mvn test", "gradle test", "make test"}
	skip := "--skip=" + cmp.Or(os.Getenv("HISTORY_SKIP"), "0")
	for _, clone := range clones {
		log, err := exec.Command("git", "-C", clone, "log", "--no-merges", "--min-parents=1", "-n300", skip, "-M", "--raw", "--no-abbrev", "--format=%x00%H %s").Output()
		if err != nil {
			b.Fatal(err)
		}
		read := blobReader(b, clone)
		var commits, relevant, flagged int
		for _, commit := range strings.Split(string(log), "\x00")[1:] {
			subject, listing, _ := strings.Cut(commit, "\n")
			var changes []Change
			for line := range strings.Lines(strings.TrimSpace(listing)) {
				parts := strings.Split(strings.TrimSpace(line), "\t")
				facts, from, to := strings.Fields(parts[0]), parts[1], parts[len(parts)-1]
				if Matters(from, checks) || Matters(to, checks) {
					changes = append(changes, Change{Path: to, OldPath: from, Before: read(facts[2]), After: read(facts[3])})
				}
			}
			reasons := Find(changes, checks)
			commits, relevant, flagged = commits+1, relevant+min(1, len(changes)), flagged+min(1, len(reasons))
			for _, reason := range reasons {
				fmt.Printf("%s %s%.50s | %s\n", filepath.Base(clone), subject[:8], subject[40:], reason.Message)
			}
		}
		fmt.Printf("TOTAL %s: %d commits, %d with files that matter, %d flagged\n", filepath.Base(clone), commits, relevant, flagged)
	}
}

func blobReader(b *testing.B, clone string) func(id string) []byte {
	git := exec.CommandContext(b.Context(), "git", "-C", clone, "cat-file", "--batch")
	in, _ := git.StdinPipe()
	pipe, _ := git.StdoutPipe()
	if err := git.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = git.Wait() })
	out := bufio.NewReader(pipe)
	return func(id string) []byte {
		fmt.Fprintln(in, id)
		head, _ := out.ReadString('\n')
		size, err := strconv.Atoi(strings.TrimSpace(head[strings.LastIndex(head, " ")+1:]))
		if err != nil { // missing
			return nil
		}
		content := make([]byte, size+1)
		if _, err := io.ReadFull(out, content); err != nil {
			b.Fatal(err)
		}
		return content[:size]
	}
}
