package reply_test

import (
	"testing"

	"drydock/internal/reply"
)

func TestNameAboveBlock(t *testing.T) {
	var rows []row
	for _, intro := range []string{
		"### 1. ´src/app.py´", "#### File: **src/app.py**", "📄 src/app.py", "**File 2: src/app.py**", "--- src/app.py ---",
		"=== src/app.py ===", "==> src/app.py <==", "Filename: \"src/app.py\"", "<b>src/app.py</b>", "[src/app.py](src/app.py)",
		"**´src/app.py´** (entry point):", "src/app.py – the entry point", "- **src/app.py**:", "Step 3: src/app.py",
		"<!-- src/app.py -->", "// src/app.py", "## Step 2: Create ´src/app.py´", "## The server (´src/app.py´)",
		"Save this as ´src/app.py´:", "Now create src/app.py with the following content:", "Here's the complete ´src/app.py´:",
		"### src/app.py\n\nThis starts the server.", "**src/app.py**\n\nIt reads ´config.json´ at start.",
		"Create ´src/app.py´, which imports ´src/db.py´:", "**Path:** ´src/app.py´", "src/app.py：", "**文件：src/app.py**",
	} {
		rows = append(rows, row{name: intro, reply: intro + "\n´´´python\nx = 1\n´´´\n", writes: files{"src/app.py": "x = 1\n"}})
	}
	runRows(t, nil, rows)
}

func TestWholeFiles(t *testing.T) {
	app := files{"app.py": "x = 1\n"}
	const block = "app.py\n´´´python\nx = 1\n´´´\n"
	runRows(t, nil, []row{
		{name: "name after a colon in the fence", reply: "´´´python:app.py\nx = 1\n´´´", writes: app},
		{name: "name as an attribute", reply: "´´´py filename=\"app.py\"\nx = 1\n´´´", writes: app},
		{name: "fence glued to the name", reply: "app.py: ´´´python\nx = 1\n´´´", writes: app},
		{name: "in a list item", reply: "1. ´app.py´\n   ´´´python\n   x = 1\n   ´´´\n", writes: app},
		{name: "in a quotation", reply: "> app.py\n> ´´´python\n> x = 1\n> ´´´\n", writes: app},
		{name: "file tag", reply: "<file path=\"app.py\">\nx = 1\n</file>", writes: app},
		{name: "file tag around a fence", reply: "<file path=\"app.py\">\n´´´python\nx = 1\n´´´\n</file>", writes: app},
		{name: "an indented fence closes nothing", reply: "app.py\n´´´python\nx = 1\n ´´´\n", refused: reply.CutOff},
		{name: "name as the block's first line", reply: "´´´python\napp.py\nx = 1\n´´´\n", refused: reply.Unnamed},
		{name: "name in a block of its own", reply: "´´´\napp.py\n´´´\n´´´python\nx = 1\n´´´\n", refused: reply.Unnamed},
		{name: "name below a shebang", reply: "´´´bash\n#!/bin/sh\n# run.sh\nls\n´´´", writes: files{"run.sh": "#!/bin/sh\n# run.sh\nls\n"}},
		{name: "name with spaces", reply: "**docs/User Guide.md**\n´´´\nHi\n´´´", writes: files{"docs/User Guide.md": "Hi\n"}},
		{name: "name with underscores", reply: "**pkg/__init__.py**\n´´´\n´´´\n__main__.py\n´´´\n´´´", writes: files{"pkg/__init__.py": "", "__main__.py": ""}},
		{name: "tree above", reply: "Layout:\n´´´\ndemo/\n└── app.py\n´´´\n" + block, writes: app},
		{name: "usage below", reply: block + "Run ´app.py´:\n´´´bash\npython app.py\n´´´\nOutput:\n´´´\n1\n´´´", writes: app},
		{name: "example response below", reply: block + "The server responds with:\n´´´json\n{}\n´´´", writes: app},
		{name: "list of files below", reply: block + "\nFiles:\n- app.py\n- README.md\n", writes: app},
		{name: "reasoning in other tags", reply: "<thinking>\nold.py\n´´´\ny\n´´´\n</thinking>\n" + block, writes: app},
		{name: "reasoning tag in a file", reply: fenced("p.txt", "<think>\n</think>\n"), writes: files{"p.txt": "<think>\n</think>\n"}},
		{
			name: "fence in a string", reply: fenced("p.py", "P = \"\"\"\n´´´\ncode\n´´´\n\"\"\"\n"),
			writes: files{"p.py": "P = \"\"\"\n´´´\ncode\n´´´\n\"\"\"\n"},
		},
		{
			name: "fence in a comment", reply: fenced("lib.rs", "/// ´´´\n/// f()\n/// ´´´\nfn f() {}\n"),
			writes: files{"lib.rs": "/// ´´´\n/// f()\n/// ´´´\nfn f() {}\n"},
		},
		{
			name: "README ends in a block, then a file", reply: "README.md\n´´´markdown\n# A\n\n´´´sh\nmake\n´´´\n´´´\n\n" + block,
			writes: files{"README.md": "# A\n\n´´´sh\nmake\n´´´\n", "app.py": "x = 1\n"},
		},
		{
			name: "README with a fence in a list", reply: "README.md\n´´´markdown\n1. Build:\n   ´´´\n   make\n   ´´´\n´´´\n",
			writes: files{"README.md": "1. Build:\n   ´´´\n   make\n   ´´´\n"},
		},
		{name: "a patch file is a file", reply: fenced("fix.patch", "--- a/x\n+++ b/x\n"), writes: files{"fix.patch": "--- a/x\n+++ b/x\n"}},
		{name: "front matter is no diff", reply: fenced("a.yml", "---\n- a\n- b\n"), writes: files{"a.yml": "---\n- a\n- b\n"}},

		{name: "code without a name", reply: block + "And the helper:\n´´´python\ndef f(): pass\n´´´", refused: reply.Unnamed},
		{name: "two names in a sentence", reply: "Create a.py and create b.py:\n´´´python\nx = 1\n´´´", refused: reply.Unnamed},
		{name: "files made by a shell block", reply: block + "´´´bash\ncat > b.py <<EOF\ny\nEOF\n´´´", refused: reply.Unnamed},
		{name: "several files in a block", reply: "´´´python\n# a.py\nx = 1\n\n# b.py\ny = 2\n´´´", refused: reply.Malformed},
		{name: "file without a fence", reply: block + "\nb.py\nimport os\n", refused: reply.Malformed},
		{name: "placeholder in a new file", reply: fenced("a.js", "f()\n// ... rest of the code\n"), refused: reply.Elided},
		{name: "file in two parts", reply: block + "app.py (continued)\n´´´python\ny = 2\n´´´", refused: reply.Elided},
		{name: "file and folder", reply: fenced("a.d", "x\n") + fenced("a.d/b.txt", "y\n"), refused: reply.Conflict},
		{name: "closing fence forgotten", reply: "a.py\n´´´python\nx = 1\n\nb.py\n´´´python\ny = 2\n´´´\n", refused: reply.CutOff},
		{name: "bare closing fence forgotten", reply: "a.py\n´´´\nx = 1\n\nb.py\n´´´\ny = 2\n´´´\n", refused: reply.CutOff},
		{name: "ends after a name", reply: block + "\nb.py\n", refused: reply.CutOff},
		{name: "ends after a name in markup", reply: block + "\n### ´b.py´\n", refused: reply.CutOff},
		{name: "ends in reasoning", reply: block + "<think>\nand then", refused: reply.CutOff},
		{name: "empty", reply: "", refused: reply.NoFiles},
	})
}

func TestUnsafePaths(t *testing.T) {
	var rows []row
	for _, path := range []string{"/etc/a.conf", "~/a.txt", "./~/a.txt", `C:\a.txt`, `..\a.txt`, "a/../../b.txt", ".GIT/config", "a/.git/config", "$HOME/a.txt"} {
		for format, text := range map[string]string{
			"whole":  fenced(path, "x\n"),
			"diff":   "´´´diff\n--- /dev/null\n+++ " + path + "\n@@\n+x\n´´´\n",
			"pair":   fenced(path, pair("", "x\n")),
			"rename": "´´´diff\ndiff --git a/a.txt b/b.txt\nrename from a.txt\nrename to " + path + "\n´´´\n",
			"delete": "*** Begin Patch\n*** Delete File: " + path + "\n*** End Patch\n",
		} {
			rows = append(rows, row{name: format + " " + path, reply: text, refused: reply.UnsafePath})
		}
	}
	runRows(t, files{"a.txt": "a\n"}, rows)
}
