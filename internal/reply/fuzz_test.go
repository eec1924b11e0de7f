package reply_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"drydock/internal/policy"
	"drydock/internal/reply"
)

// FuzzRead checks that any reply gives contained changes or a refusal, and that a
// bad edit in front of it leaves no change.
func FuzzRead(f *testing.F) {
	for _, c := range storedCases(f) {
		path := slices.Min(append(slices.Collect(maps.Keys(c.before)), "z.py"))
		f.Add(c.reply, path, c.before[path])
	}
	f.Add(fenced("shop.py", pair("ceil\n", "floor\n")+pair("import math\n", "")), "shop.py", shop)
	f.Add("*** Begin Patch\n*** Update File: shop.py\n*** Move to: b.py\n@@ def tax(item):\n-        return 0\n*** End of File\n*** End Patch", "shop.py", shop)
	f.Fuzz(func(t *testing.T, text, path, content string) {
		before := files{path: content}
		after, refusal := read(t, text, before)
		if refusal != nil && (refusal.Error() == "" || len(refusal.Feedback()) > 8500) {
			t.Fatalf("error %q with %d bytes of feedback", refusal.Error(), len(refusal.Feedback()))
		}
		for _, name := range append(slices.Collect(maps.Keys(after)), reply.Requested(text)...) {
			if cleaned, err := policy.ContainedPath(name); name != path && (err != nil || cleaned != name) {
				t.Fatalf("the path %q got through: %v", name, err)
			}
		}
		reply.Prose(text)
		reply.Script(text)
		// A closing reasoning tag would make a draft of the bad edit.
		if !strings.Contains(text, "</") && !strings.Contains(text, "[/") && !strings.Contains(text, "◁/") {
			wantRefusal(t, fenced("../bad.py", "x\n")+"\n"+text, before, reply.UnsafePath)
		}
	})
}

// FuzzEdit changes one line of any file, and checks that every other byte stays.
func FuzzEdit(f *testing.F) {
	f.Add("\uFEFFa\r\n", "b\nc")
	f.Add("caf\xe9\n\n", "\tx \r\r\n")
	f.Fuzz(func(t *testing.T, above, below string) {
		const old, updated = "the_old_line()", "the_new_line()"
		before := files{"a.py": above + "\n" + old + "\n" + below}
		for _, text := range []string{fenced("a.py", pair(old+"\n", updated+"\n")), diffOf("a.py", "@@\n-"+old+"\n+"+updated+"\n")} {
			after, refusal := read(t, text, before)
			if refusal != nil || strings.Contains(above+below, old) {
				continue
			}
			// A new line ends as most of the file's lines do.
			if got := after["a.py"]; got != above+"\n"+updated+"\n"+below && got != above+"\n"+updated+"\r\n"+below {
				t.Fatalf("%q became %q", before["a.py"], got)
			}
		}
	})
}

// FuzzFenced checks that a file which a model sends back as it was shown is read as
// it was, and that no beginning of it is taken for the file.
func FuzzFenced(f *testing.F) {
	for _, c := range storedCases(f) {
		f.Add(c.reply, uint(len(c.reply)/2))
	}
	f.Fuzz(func(t *testing.T, content string, cut uint) {
		text, ok := reply.Display([]byte(content))
		if !ok || !utf8.ValidString(content) || strings.ContainsAny(text, "\r\uFEFF") || !strings.HasSuffix(text, "\n") {
			return
		}
		for _, path := range []string{"a.py", "README.md", "run.sh"} {
			shown := reply.Fenced(path, text)
			wantFiles(t, shown, nil, files{path: text})
			if got, refusal := read(t, shown[:cut%uint(len(shown)-1)], nil); refusal == nil && got[path] != "" {
				t.Fatalf("a cut reply gave %q", got)
			}
		}
	})
}

// FuzzContinue checks that whatever is joined gives changes or a refusal.
func FuzzContinue(f *testing.F) {
	for _, c := range storedCases(f) {
		f.Add(c.reply[:len(c.reply)/2], c.reply[len(c.reply)/3:])
	}
	f.Fuzz(func(t *testing.T, cut, continuation string) {
		if joined, ok := reply.Continue(cut, continuation); ok {
			_, _ = read(t, joined, nil) // read checks what holds for every reply
		}
	})
}
