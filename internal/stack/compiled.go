package stack

import (
	"slices"
	"strings"
)

func goStack(tree Tree, _ Installed) (Stack, bool) {
	// -mod=mod lets a new import reach go.mod and go.sum; vendoring and workspaces forbid it.
	stack := Stack{Name: "Go", Needs: "go", Check: "go test -mod=mod ./..."}
	switch {
	case tree.Has("go.work"):
		stack.Check = "go test $(go list -m -f '{{.Path}}/...')"
	case tree.Has("vendor/modules.txt"):
		stack.Check = "go test ./..."
	}
	return stack, tree.Has("go.mod", "go.work")
}

func rustStack(tree Tree, _ Installed) (Stack, bool) {
	return Stack{Name: "Rust", Needs: "cargo", Check: "cargo test --workspace"}, tree.Has("Cargo.toml")
}

// javaStack prefers an installed build tool to the project's wrapper, whose
// download may need a grant.
func javaStack(tree Tree, installed Installed) (Stack, bool) {
	with := func(name, tool, wrapper, arguments string) (Stack, bool) {
		if tree.Has(wrapper) && !installed(tool) {
			return Stack{Name: name, Needs: "java", Check: "sh ./" + wrapper + " " + arguments}, true
		}
		return Stack{Name: name, Needs: tool, Check: tool + " " + arguments}, true
	}
	switch {
	case tree.Has("pom.xml"):
		return with("Maven", "mvn", "mvnw", "-B -ntp test")
	case tree.Has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"):
		return with("Gradle", "gradle", "gradlew", "--no-daemon test")
	}
	return Stack{}, false
}

func nativeStack(tree Tree) (Stack, bool) {
	makefile := tree.text("GNUmakefile") + tree.text("makefile") + tree.text("Makefile")
	for _, target := range []string{"test", "tests", "check"} {
		if hasMakeTarget(makefile, target) {
			return Stack{Name: "Make", Needs: "make", Check: "make " + target}, true
		}
	}
	if tree.Has("CMakeLists.txt") {
		const check = "cmake -S . -B ~/build && cmake --build ~/build --parallel $(nproc) && ctest --test-dir ~/build --output-on-failure"
		return Stack{Name: "CMake", Needs: "cmake", Check: check}, true
	}
	return Stack{Name: "Make", Needs: "make", Check: "make"}, makefile != ""
}

func hasMakeTarget(makefile, target string) bool {
	for line := range strings.Lines(makefile) {
		targets, rest, isRule := strings.Cut(line, ":")
		isRule = isRule && !strings.ContainsAny(targets, "\t#=") && !strings.HasPrefix(strings.TrimLeft(rest, ":"), "=")
		if isRule && slices.Contains(strings.Fields(targets), target) {
			return true
		}
	}
	return false
}
