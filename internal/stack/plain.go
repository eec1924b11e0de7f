package stack

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const plainPrograms = ": [ awk basename cat cd chmod cmp cp curl cut date dd df diff dirname du echo exit false git grep head hostname id " +
	"kill ln ls mkdir mv printenv printf ps pwd read readlink rg rm rmdir sed seq set sha256sum sleep sort stat stty tail tar tee test " +
	"touch tr trap true tty uname uniq wait wc wget whoami yes"

// UsesNoPackages reports whether a command only calls the system's own
// utilities, so that installing the project's packages first would be wasted.
// It saves time and guards nothing.
func UsesNoPackages(argv []string) bool {
	program := path.Base(argv[0])
	if (program == "sh" || program == "bash") && len(argv) > 2 && argv[1] == "-c" {
		return scriptUsesNoPackages(argv[2])
	}
	return isPlain(program) || program == "env" && len(argv) == 1
}

func isPlain(program string) bool { return slices.Contains(strings.Fields(plainPrograms), program) }

func scriptUsesNoPackages(script string) bool {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return false
	}
	for node := range syntax.Preorder(parsed) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && !isPlain(call.Args[0].Lit()) {
			return false
		}
	}
	return true
}
