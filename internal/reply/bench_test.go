package reply_test

import (
	"fmt"
	"strings"
	"testing"

	"drydock/internal/reply"
)

// times joins n copies of a text, with each copy's number in place of "#".
func times(n int, text string) string {
	var out strings.Builder
	for i := range n {
		out.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return out.String()
}

// A load is a reply that grows with n, and a file a.py that grows with it.
type load struct {
	name    string
	make    func(n int) (text, file string)
	refused reply.Cause
}

const function = "def f#(x):\n    if x:\n        return 0\n    y = x + #\n    return y\n\n"

var loads = []load{
	{"new file", func(n int) (string, string) { return fenced("b.py", times(8*n, function)), "" }, ""},
	{"rewrite", func(n int) (string, string) {
		return fenced("a.py", times(8*n, strings.Replace(function, "+", "-", 1))), times(8*n, function)
	}, ""},
	{"many files", func(n int) (string, string) { return times(n/2, fenced("f#.py", function)), "" }, ""},
	{"hunks", func(n int) (string, string) {
		return diffOf("a.py", times(n, "@@ -1 +1 @@\n         return 0\n-    y = x + #\n+    y = x - #\n")), times(n, function)
	}, ""},
	{"pairs", func(n int) (string, string) {
		return fenced("a.py", times(n, pair("    y = x + #\n    return y\n", "    y = x - #\n    y += 1\n    return y\n"))), times(n, function)
	}, ""},
	{"missing pairs", func(n int) (string, string) {
		return fenced("a.py", times(n, pair("z = #\n", ""))), times(n, function)
	}, reply.NotFound},
	{"repeated lines", func(n int) (string, string) {
		return diffOf("a.py", times(n, "@@\n x\n x\n-x\n+y\n")), times(4*n, "x\n")
	}, reply.TooLarge},
	{"open fences", func(n int) (string, string) { return "a.md\n```md\n" + times(16*n, "Run:\n```\nx\n```\n\n"), "" }, reply.CutOff},
	{"prose", func(n int) (string, string) { return times(8*n, "Now see `f#.py`, which has more.\n"), "" }, reply.NoFiles},
	{"one line", func(n int) (string, string) { return times(16*n, "<think>a.py</think>"), "" }, reply.NoFiles},
}

// The work limit counts steps, so a load that turned quadratic would be refused here.
func TestThousandsOfEdits(t *testing.T) {
	for _, l := range loads[3:6] {
		t.Run(l.name, func(t *testing.T) {
			const n = 8000
			text, file := l.make(n)
			if l.refused != "" {
				wantRefusal(t, text, files{"a.py": file}, l.refused)
			} else if got, refusal := read(t, text, files{"a.py": file}); strings.Count(got["a.py"], "x - ") != n {
				t.Errorf("not every edit was applied: %v", refusal)
			}
		})
	}
}

// BenchmarkGrowth reads each load at two sizes. Linear time gives a growth of 8.
func BenchmarkGrowth(b *testing.B) {
	for _, l := range loads {
		var small float64
		for _, n := range []int{1000, 8000} {
			b.Run(fmt.Sprintf("%s/%d", l.name, n), func(b *testing.B) {
				text, file := l.make(n)
				b.SetBytes(int64(len(text) + len(file)))
				for b.Loop() {
					if _, refusal := read(b, text, files{"a.py": file}); (refusal == nil) != (l.refused == "") || (refusal != nil && !refusal.Has(l.refused)) {
						b.Fatalf("want %q, got %v", l.refused, refusal)
					}
				}
				if each := b.Elapsed().Seconds() / float64(b.N); n == 1000 {
					small = each
				} else if small > 0 {
					b.ReportMetric(each/small, "growth")
				}
			})
		}
	}
}
