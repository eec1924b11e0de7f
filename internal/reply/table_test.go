package reply_test

import (
	"maps"
	"strings"
	"testing"

	"drydock/internal/reply"
)

// ticks lets a raw string hold backticks, written as ´.
func ticks(text string) string { return strings.ReplaceAll(text, "´", "`") }

// A row is a reply with the files that it writes and deletes, or why it is refused.
type row struct {
	name, reply string
	writes      files
	deletes     string
	refused     reply.Cause
}

func runRows(t *testing.T, before files, rows []row) {
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			if r.refused != "" {
				wantRefusal(t, ticks(r.reply), before, r.refused)
				return
			}
			want := files{}
			maps.Copy(want, before)
			for path, content := range r.writes {
				want[path] = ticks(content)
			}
			delete(want, r.deletes)
			wantFiles(t, ticks(r.reply), before, want)
		})
	}
}

func fenced(path, body string) string { return path + "\n```\n" + body + "```\n" }

func pair(search, replace string) string {
	return "<<<<<<< SEARCH\n" + search + "=======\n" + replace + ">>>>>>> REPLACE\n"
}

func diffOf(path, hunks string) string {
	return "```diff\n--- a/" + path + "\n+++ b/" + path + "\n" + hunks + "```\n"
}
