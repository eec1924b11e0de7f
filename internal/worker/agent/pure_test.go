package agent

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestCircles(t *testing.T) {
	for steps, want := range map[string]int{"": 0, "a": 1, "abc": 1, "aaa": 3, "xababab": 3, "xbabab": 2, "aaab": 1, "abcdabcdabcd": 3, "abacadae": 1} {
		if got := circles([]byte(steps)); got != want {
			t.Errorf("%q has come round %d times, not %d", steps, got, want)
		}
	}
}

func FuzzReplaceInPlace(f *testing.F) {
	f.Add("a\r\nb\nc\r\n", "b\nc", "x\ny")
	f.Add("\r\n\r\r\n", "\n", "")
	f.Add("aaa", "aa", "a")
	f.Fuzz(func(t *testing.T, content, old, replacement string) {
		plain := withLF(content)
		if old == "" || !utf8.ValidString(content) {
			t.Skip()
		}
		edited, exact := replaceInPlace([]byte(content), old, replacement, strings.Count(plain, old))
		bare := func(s string) string { return strings.ReplaceAll(s, "\r", "") }
		if want := strings.ReplaceAll(plain, old, replacement); !exact || bare(string(edited)) != bare(want) {
			t.Errorf("got %q, not %q", edited, want)
		}
	})
}
