package reply

import (
	"path"
	"strings"
)

// A kind groups the extensions and fence languages that mean the same sort of text.
type kind string

const (
	unknownKind  kind = ""
	plainKind    kind = "text"
	shellKind    kind = "sh"
	markdownKind kind = "md"
	makeKind     kind = "make"
	yamlKind     kind = "yaml"
	goKind       kind = "go"
)

// kinds has a line for each kind, whose first word is its name.
const kinds = `text txt plaintext plain output log none stdout http tree
sh bash shell zsh fish console terminal shell-session shellsession cmd bat batch powershell ps1 pwsh
md markdown mdx rst
make makefile gnumakefile mk
yaml yml
go golang
py python python3 pyi
js javascript jsx mjs cjs ts typescript tsx node
html htm vue svelte xml svg jinja jinja2 ejs
css scss sass less
json jsonc json5 jsonl
ini toml cfg conf properties env dotenv
csv tsv
c h cpp c++ cc hpp cxx
rs rust
rb ruby gemfile rakefile
java
kt kotlin kts groovy gradle
cs csharp c#
php
swift
sql
lua
dockerfile docker containerfile`

func kindOf(word string) kind {
	if word == "" || !strings.Contains(kinds, word) {
		return unknownKind
	}
	for line := range strings.Lines(kinds) {
		if among(word, line) {
			return kind(strings.Fields(line)[0])
		}
	}
	return unknownKind
}

func kindOfFile(name string) kind {
	base := strings.ToLower(path.Base(strings.ReplaceAll(name, `\`, "/")))
	return kindOf(base[strings.LastIndex(base, ".")+1:])
}

func (k kind) isDocument() bool { return k == plainKind || k == markdownKind }

// isData holds for the kinds in which programs also print their results.
func (k kind) isData() bool { return among(string(k), "json yaml csv html") }

// kind is what the fence says the block holds; a bare fence says plain text.
func (b block) kind() kind {
	if b.fence.language() == "" {
		return plainKind
	}
	return kindOf(b.fence.language())
}

func (b block) isMarkdown() bool {
	if b.kind() == markdownKind {
		return true
	}
	name := b.name().path
	return b.kind() == plainKind && (kindOfFile(name) == markdownKind || path.Base(name) == "README")
}

// suits reports whether the block's language could be that of the named file.
func (b block) suits(name string) bool {
	language, file := b.kind(), kindOfFile(name)
	if language == shellKind && file != shellKind {
		return (file == unknownKind || file == plainKind || file == "ini") && !b.isCommands()
	}
	return language == file || language == plainKind || language == unknownKind || file == unknownKind
}
