package reply_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/internal/reply"
)

const shop = `import math


def price(item):
    if item.free:
        return 0
    return item.cost


def tax(item):
    if item.free:
        return 0
    return math.ceil(item.cost / 5)
`

// shopWith is shop after one replacement, at the last place that fits.
func shopWith(old, updated string) files {
	at := strings.LastIndex(shop, old)
	return files{"shop.py": shop[:at] + updated + shop[at+len(old):]}
}

func TestSearchAndReplace(t *testing.T) {
	floor := shopWith("math.ceil", "math.floor")
	change := pair("    return math.ceil(item.cost / 5)\n", "    return math.floor(item.cost / 5)\n")
	runRows(t, files{"shop.py": shop, "README.md": "Title\n=====\n\n```\nmake\n```\n"}, []row{
		{name: "as the prompt asks", reply: fenced("shop.py", change), writes: floor},
		{name: "no fence", reply: "shop.py\n" + change, writes: floor},
		{name: "name inside the fence", reply: "´´´python\nshop.py\n" + change + "´´´", writes: floor},
		{name: "diff as the language", reply: "shop.py\n´´´diff\n" + change + "´´´", writes: floor},
		{name: "name in a sentence", reply: "In ´shop.py´, round down:\n´´´python\n" + change + "´´´", writes: floor},
		{name: "other markers", reply: fenced("shop.py", "------- SEARCH\nmath.ceil\n=======\nmath.floor\n+++++++ REPLACE\n"), writes: floor},
		{name: "part of a line", reply: fenced("shop.py", pair("ceil(item\n", "floor(item\n")), writes: floor},
		{name: "copied line numbers", reply: fenced("shop.py", pair("13 |     return math.ceil(item.cost / 5)\n", "    return math.floor(item.cost / 5)\n")), writes: floor},
		{name: "second block has no name", reply: fenced("shop.py", pair("math.ceil\n", "round\n")) + fenced("Then:", pair("round\n", "math.floor\n")), writes: floor},
		{name: "a pair edits what the last one wrote", reply: fenced("shop.py", pair("import math\n", "import os\n")+pair("import os\n", "import re\n")), writes: shopWith("import math", "import re")},
		{
			name: "a pair removes the twin of the next", reply: fenced("shop.py", pair("def price(item):\n    if item.free:\n", "def price(item):\n    if item.gift:\n")+pair("    if item.free:\n", "    if item.exempt:\n")),
			writes: files{"shop.py": strings.Replace(strings.Replace(shop, "free", "gift", 1), "free", "exempt", 1)},
		},
		{
			name: "indentation dropped", reply: fenced("shop.py", pair("return item.cost\n", "if item.sale:\n    return 1\nreturn item.cost\n")),
			writes: shopWith("    return item.cost\n", "    if item.sale:\n        return 1\n    return item.cost\n"),
		},
		{
			name: "gap on both sides", reply: fenced("shop.py", pair("def tax(item):\n    ...\n    return math.ceil(item.cost / 5)\n", "def tax(item):\n    ...\n    return math.floor(item.cost / 5)\n")),
			writes: floor,
		},
		{name: "removal", reply: fenced("shop.py", pair("import math\n", "")), writes: shopWith("import math\n", "")},
		{name: "no change", reply: fenced("shop.py", pair("import math\n", "import math\n"))},
		{name: "new file", reply: fenced("new.py", pair("", "x = 1\n")), writes: files{"new.py": "x = 1\n"}},
		{
			name: "fences and underlines in the text", reply: fenced("README.md", pair("=====\n\n´´´\nmake\n´´´\n", "=====\n\n´´´sh\nmake all\n´´´\n")),
			writes: files{"README.md": "Title\n=====\n\n´´´sh\nmake all\n´´´\n"},
		},

		{name: "two matches", reply: fenced("shop.py", pair("        return 0\n", "        return 1\n")), refused: reply.Ambiguous},
		{name: "two matches inside lines", reply: fenced("shop.py", pair("item.free\n", "item.gift\n")), refused: reply.Ambiguous},
		{name: "a pair writes the twin of the next", reply: fenced("shop.py", pair("import math\n", "def tax(item):\n")+pair("def tax(item):\n", "def vat(item):\n")), refused: reply.Ambiguous},
		{name: "part of a word", reply: fenced("shop.py", pair("cei\n", "floo\n")), refused: reply.NotFound},
		{name: "empty search in a file with text", reply: fenced("shop.py", pair("", "x = 1\n")), refused: reply.Conflict},
		{name: "no divider", reply: fenced("shop.py", "<<<<<<< SEARCH\nimport math\n>>>>>>> REPLACE\n"), refused: reply.Malformed},
		{name: "no opening marker", reply: fenced("shop.py", "import math\n=======\nimport os\n>>>>>>> REPLACE\n"), refused: reply.Malformed},
		{name: "markers without words", reply: fenced("shop.py", "<<<<<<<\nimport math\n=======\nimport os\n>>>>>>>\n"), refused: reply.Malformed},
		{name: "markers of a merge", reply: fenced("shop.py", "<<<<<<< HEAD\nimport math\n=======\nimport os\n>>>>>>> new\n"), refused: reply.Malformed},
		{name: "no closing marker", reply: fenced("shop.py", "<<<<<<< SEARCH\nimport math\n=======\nimport os\n"), refused: reply.CutOff},
		{name: "placeholder", reply: fenced("shop.py", pair("def tax(item):\n    if item.free:\n", "def vat(item):\n    # ... existing code ...\n")), refused: reply.Elided},
		{name: "no name", reply: fenced("Like this:", change), refused: reply.Unnamed},
	})
}

func TestDiffs(t *testing.T) {
	const change = "-    return math.ceil(item.cost / 5)\n+    return math.floor(item.cost / 5)\n"
	const twin = "-        return 0\n+        return 1\n"
	floor, second := shopWith("math.ceil", "math.floor"), shopWith("return 0", "return 1")
	runRows(t, files{"shop.py": shop, "q.sql": "-- a\nselect 1;\n", "logo.png": "\x89PNG\x00"}, []row{
		{name: "name above, no header", reply: "shop.py\n´´´diff\n" + change + "´´´", writes: floor},
		{name: "labelled as the file's language", reply: "shop.py\n´´´python\n" + change + "´´´", writes: floor},
		{name: "no fence", reply: "--- a/shop.py\n+++ b/shop.py\n@@ -13 +13 @@\n" + change + "\nDone.", writes: floor},
		{name: "dates and backup names", reply: "´´´diff\n--- shop.py.orig\t2024-01-01 10:00\n+++ shop.py\t2024-01-02 10:00\n@@\n" + change + "´´´", writes: floor},
		{name: "a space after the sign", reply: diffOf("shop.py", "@@\n- import math\n+ import os\n"), writes: shopWith("import math", "import os")},
		{name: "hunks out of order", reply: diffOf("shop.py", "@@\n"+change+"@@\n-import math\n+import os\n"), writes: files{"shop.py": strings.Replace(floor["shop.py"], "import math", "import os", 1)}},
		{name: "twin told by its number", reply: diffOf("shop.py", "@@ -12 +12 @@\n"+twin), writes: second},
		{name: "twin told by its function", reply: diffOf("shop.py", "@@ def tax(item):\n"+twin), writes: second},
		{name: "patch envelope", reply: "*** Begin Patch\n*** Update File: shop.py\n@@ def tax(item):\n" + twin + "*** End Patch", writes: second},
		{
			name: "patch adds and deletes", reply: "´´´\n*** Begin Patch\n*** Add File: a.txt\n+a\n*** Delete File: q.sql\n*** End Patch\n´´´",
			writes: files{"a.txt": "a\n"}, deletes: "q.sql",
		},
		{name: "SQL comments are no header", reply: diffOf("q.sql", "@@\n--- a\n+-- b\n select 1;\n"), writes: files{"q.sql": "-- b\nselect 1;\n"}},
		{name: "last newline removed", reply: diffOf("q.sql", "@@\n-select 1;\n+select 2;\n\\ No newline at end of file\n"), writes: files{"q.sql": "-- a\nselect 2;"}},
		{name: "context that lost its sign", reply: diffOf("shop.py", "@@\n    return item.cost\n+    log()\n"), writes: shopWith("cost\n", "cost\n    log()\n")},
		{name: "signs in place of a space", reply: diffOf("shop.py", "@@\n-   return item.cost\n+   return 1\n"), writes: shopWith("return item.cost", "return 1")},
		{name: "only a number, at the top", reply: diffOf("q.sql", "@@ -0,0 +1 @@\n+begin;\n"), writes: files{"q.sql": "begin;\n-- a\nselect 1;\n"}},
		{name: "quoted name", reply: "´´´diff\n--- /dev/null\n+++ \"b/caf\\303\\251.txt\"\n@@\n+a\n´´´", writes: files{"café.txt": "a\n"}},
		{
			name: "headers of another tool", reply: diffOf("shop.py", "@@\n"+change+"Index: q.sql\n=========\n--- q.sql\n+++ q.sql.new\n@@\n-select 1;\n"),
			writes: files{"shop.py": floor["shop.py"], "q.sql": "-- a\n"},
		},
		{name: "binary deleted", reply: "´´´diff\n--- a/logo.png\n+++ /dev/null\n´´´", deletes: "logo.png"},
		{name: "copy", reply: "´´´diff\ndiff --git a/q.sql b/r.sql\ncopy from q.sql\ncopy to r.sql\n´´´", writes: files{"r.sql": "-- a\nselect 1;\n"}},

		{name: "twin with a number that is only near", reply: diffOf("shop.py", "@@ -11 +11 @@\n"+twin), refused: reply.Ambiguous},
		{name: "twin where other numbers are wrong", reply: diffOf("shop.py", "@@ -12 +12 @@\n"+twin+"@@ -19 +19 @@\n"+change), refused: reply.Ambiguous},
		{name: "indentation with two readings", reply: diffOf("shop.py", "@@ -12 +12,2 @@\n             return 0\n+    x = 1\n"), refused: reply.NotFound},
		{name: "indentation shifted or halved", reply: diffOf("shop.py", "@@ -12 +12,2 @@\n     return 0\n+x = 1\n"), refused: reply.NotFound},
		{name: "addition with no place", reply: diffOf("shop.py", "@@\n+x = 1\n"), refused: reply.Ambiguous},
		{name: "only a number, past the end", reply: diffOf("q.sql", "@@ -9,0 +10 @@\n+end;\n"), refused: reply.Ambiguous},
		{name: "the whole file again as an addition", reply: diffOf("q.sql", "@@ -0,0 +1,2 @@\n+-- a\n+select 2;\n"), refused: reply.Ambiguous},
		{name: "hunks overlap", reply: diffOf("shop.py", "@@\n"+change+"@@\n"+change), refused: reply.Conflict},
		{name: "nothing marked", reply: diffOf("shop.py", "@@\n import os\n"), refused: reply.Malformed},
		{name: "creates a file that exists", reply: "´´´diff\n--- /dev/null\n+++ b/q.sql\n@@\n+x\n´´´", refused: reply.Conflict},
		{name: "renames onto a file", reply: "´´´diff\ndiff --git a/q.sql b/shop.py\nrename from q.sql\nrename to shop.py\n´´´", refused: reply.Conflict},
		{name: "makes a link", reply: "´´´diff\ndiff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@\n+q.sql\n´´´", refused: reply.Malformed},
		{name: "edits a binary", reply: diffOf("logo.png", "@@\n-a\n+b\n"), refused: reply.Unreadable},
		{name: "no fence, and short of its counts", reply: "--- a/shop.py\n+++ b/shop.py\n@@ -13 +13,2 @@\n" + change, refused: reply.CutOff},
		{name: "no fence, and ends inside a line", reply: "--- a/shop.py\n+++ b/shop.py\n@@ -13 +13 @@\n" + change[:len(change)-9], refused: reply.CutOff},
	})
}

func TestRewrites(t *testing.T) {
	runRows(t, files{"shop.py": shop}, []row{
		{name: "shorter, and said to be complete", reply: fenced("shop.py (complete file)", "def tax(item):\n    return 0\n"), writes: files{"shop.py": "def tax(item):\n    return 0\n"}},
		{name: "shorter, from the top", reply: fenced("shop.py", "import math\nRATE = 5\n"), writes: files{"shop.py": "import math\nRATE = 5\n"}},
		{name: "emptied", reply: fenced("shop.py (now empty)", ""), writes: files{"shop.py": ""}},
		{name: "marked as deleted", reply: fenced("shop.py (deleted)", ""), deletes: "shop.py"},
		{name: "marked as deleted, with its text", reply: fenced("shop.py (delete this file)", shop), deletes: "shop.py"},
		{
			name: "quoted before the edit", reply: "The fault is in ´shop.py´:\n´´´python\nimport math\n´´´\n" + fenced("shop.py", pair("import math\n", "import os\n")),
			writes: shopWith("import math", "import os"),
		},

		{name: "lines marked as removed", reply: fenced("**shop.py** (remove)", "import math\n"), refused: reply.Malformed},
		{name: "lines to remove, under a heading", reply: "### shop.py\nRemove this:\n´´´python\nimport math\n´´´", refused: reply.Malformed},
		{name: "one function", reply: fenced("shop.py", "def tax(item):\n    return 0\n"), refused: reply.Elided},
		{name: "one function with new arguments", reply: fenced("shop.py", "def tax(item, rate):\n    return rate\n"), refused: reply.Elided},
		{name: "one function below a comment", reply: "´´´python\n# shop.py\n@cache\ndef tax(item):\n    return 0\n´´´", refused: reply.Elided},
		{name: "signs among plain lines", reply: fenced("shop.py", "import math\n-def tax(item):\n+def vat(item):\n"), refused: reply.Malformed},
		{name: "indented lines", reply: fenced("shop.py", "    return 1\n"), refused: reply.Elided},
		{name: "an addition", reply: "Add this to ´shop.py´:\n´´´python\nRATE = 5\n´´´", refused: reply.Elided},
		{name: "said to be unchanged", reply: fenced("shop.py", "# No changes needed\n"), refused: reply.Elided},
		{name: "unchanged, with an empty block", reply: fenced("shop.py (unchanged)", ""), refused: reply.Elided},
		{name: "before and after", reply: "**shop.py**\n\nBefore:\n´´´python\nimport math\n´´´\nAfter:\n´´´python\nimport os\n´´´", refused: reply.Unnamed},
	})
}

func TestBytesAreKept(t *testing.T) {
	before := files{"mixed.txt": "a\r\nb\nc\r\n", "wide.txt": "\xff\xfea\x00\n\x00", "latin.txt": "caf\xe9\n", "mac.txt": "a\rb\r", "Makefile": "all:\n\tcc a.c\n"}
	runRows(t, before, []row{
		{name: "mixed line endings", reply: fenced("mixed.txt", "a\nb\nx\nc\n"), writes: files{"mixed.txt": "a\r\nb\nx\r\nc\r\n"}},
		{name: "UTF-16", reply: fenced("wide.txt", pair("a\n", "é\n")), writes: files{"wide.txt": "\xff\xfe\xe9\x00\n\x00"}},
		{name: "CR alone", reply: fenced("mac.txt", pair("b\n", "b\nc\n")), writes: files{"mac.txt": "a\rb\rc\r"}},
		{name: "tabs of a Makefile", reply: fenced("Makefile", "all:\n    cc b.c\n"), writes: files{"Makefile": "all:\n\tcc b.c\n"}},
		{name: "Latin-1", reply: fenced("latin.txt", pair("café\n", "thé\n")), writes: files{"latin.txt": "th\xe9\n"}},
		{name: "more than Latin-1 holds", reply: fenced("latin.txt", pair("café\n", "茶\n")), refused: reply.Encoding},
	})
}

func TestRenameAndMode(t *testing.T) {
	got, err := reply.Read("```diff\ndiff --git a/a.sh b/b.sh\nold mode 100644\nnew mode 100755\nrename from a.sh\nrename to b.sh\n```", files{"a.sh": "ls\n"})
	want := []reply.Change{{Path: "a.sh", Delete: true}, {Path: "b.sh", Content: []byte("ls\n"), RenamedFrom: "a.sh", Executable: true}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v, changes (-want +got):\n%s", err, diff)
	}
}

type brokenSource struct{}

func (brokenSource) ReadFile(string) ([]byte, error) { return nil, errors.New("is a directory") }

func TestUnreadableFileIsNotOverwritten(t *testing.T) {
	changes, err := reply.Read(fenced("a.txt", "x\n"), brokenSource{})
	if refusal, ok := errors.AsType[*reply.Refusal](err); !ok || changes != nil || !strings.Contains(refusal.Feedback(), "is a directory") {
		t.Errorf("got %v, %v", changes, err)
	}
}

func TestLimits(t *testing.T) {
	runRows(t, files{"long.txt": strings.Repeat("\n", 1<<20+1), "same.txt": strings.Repeat("a\n", 40_000)}, []row{
		{name: "reply", reply: fenced("a.txt", strings.Repeat("a", 8<<20)+"\n"), refused: reply.TooLarge},
		{name: "blocks", reply: strings.Repeat(fenced("a.txt", "a\n"), 5001), refused: reply.TooLarge},
		{name: "file", reply: fenced("long.txt", "a\n"), refused: reply.TooLarge},
		{name: "work", reply: fenced("same.txt", pair(strings.Repeat("a\n", 20_000), "b\n")), refused: reply.TooLarge},
	})
}
