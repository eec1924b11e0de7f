package stack

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"drydock/internal/event"
)

// Inventory holds packages by ecosystem and name, each with the versions that are pinned.
type Inventory map[string][]string

func inventoryKey(p event.Package) string { return p.Ecosystem + " " + p.Name }

// NewInventory returns the inventory of some packages.
func NewInventory(packages []event.Package) Inventory {
	inventory := Inventory{}
	for _, p := range packages {
		versions := inventory[inventoryKey(p)]
		if p.Version != "" {
			versions = append(versions, p.Version)
		}
		inventory[inventoryKey(p)] = versions
	}
	return inventory
}

// Has reports whether the inventory holds the package, at any version.
func (i Inventory) Has(p event.Package) bool {
	_, ok := i[inventoryKey(p)]
	return ok
}

// Pins reports whether the inventory holds that very version.
func (i Inventory) Pins(p event.Package) bool { return slices.Contains(i[inventoryKey(p)], p.Version) }

// Novelty says how the package is new to the inventory.
func (i Inventory) Novelty(p event.Package) event.Novelty {
	switch {
	case !i.Has(p):
		return event.NewPackage
	case len(i[inventoryKey(p)]) > 0 && !i.Pins(p):
		return event.NewVersion
	}
	return ""
}

// Named returns every package that the project's manifests and lock files name.
func Named(tree Tree) Inventory {
	packages := Declared(tree)
	for _, file := range tree.Paths {
		if NamesPackages(file) {
			source := tree.Read(file)
			packages = append(append(packages, pinnedIn(file, source)...), repositoriesIn(file, source)...)
		}
	}
	return NewInventory(packages)
}

func pinnedIn(file, source string) []event.Package {
	switch path.Base(file) {
	case "go.mod", "go.sum", "go.work.sum": // A "/go.mod" line pins no module's code.
		return matches("go", `(?m)^\s*(?:require )?(\S+\.\S+) (v[^\s/]+)(?:\s|$)`, source)
	case "Cargo.lock":
		return tomlPackages("cargo", source)
	case "uv.lock", "poetry.lock", "pdm.lock":
		return tomlPackages("python", source)
	case "Pipfile.lock":
		return matches("python", `"([\w.-]+)": \{[^{}]*"version": "==([^"]+)"`, source)
	case "package-lock.json", "npm-shrinkwrap.json":
		return npmLocked(source)
	case "pnpm-lock.yaml":
		return matches("npm", `(?m)^  ['"]?/?((?:@[\w.-]+/)?[\w.-]+)[@/](\d[\w.+-]*)`, source)
	case "yarn.lock":
		return matches("npm", `(?m)^"?(@?[^@\s"]+)@.*:\r?\n  version:? "?([^"\s]+)`, source)
	case "bun.lock":
		return matches("npm", `: \["(@?[^@"]+)@(\d[^"]*)"`, source)
	case "gradle.lockfile", "build.gradle", "build.gradle.kts":
		return matches("maven", `(?m)(?:^|['"])([\w.-]+:[\w.-]+)(?::(\d[\w.-]*))?[=:'"]`, source)
	case "pom.xml":
		return mavenPinned(source)
	}
	if isRequirements(file) {
		return matches("python", `(?m)^([\w.-]+)(?:\[[^\]]*\])?\s*==\s*([\w.!+]+)(?:[\s;]|$)`, source)
	}
	return nil
}

func named(ecosystem, name, version string) event.Package {
	if ecosystem == "python" {
		name = PythonName(name)
	}
	return event.Package{Ecosystem: ecosystem, Name: name, Version: version}
}

// matches takes a pattern whose groups are a name and a version.
func matches(ecosystem, pattern, source string) (packages []event.Package) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(source, -1) {
		packages = append(packages, named(ecosystem, match[1], match[2]))
	}
	return packages
}

// tomlPackages keeps what it can read, as the other readers do: a package that is
// missed only shows as new.
func tomlPackages(ecosystem, source string) (packages []event.Package) {
	var lock struct {
		Package []struct{ Name, Version string }
	}
	_ = toml.Unmarshal([]byte(source), &lock)
	for _, p := range lock.Package {
		packages = append(packages, named(ecosystem, p.Name, p.Version))
	}
	return packages
}

func npmLocked(source string) (packages []event.Package) {
	type entry struct {
		Version      string
		Dependencies map[string]entry
	}
	var lock struct {
		Packages map[string]struct{ Name, Version string }
		// Dependencies is the tree of a version 1 lock file.
		Dependencies map[string]entry
	}
	_ = json.Unmarshal([]byte(source), &lock)
	const folder = "node_modules/"
	for place, p := range lock.Packages {
		if at := strings.LastIndex(place, folder); at >= 0 {
			packages = append(packages, named("npm", cmp.Or(p.Name, place[at+len(folder):]), p.Version))
		}
	}
	for pending := []map[string]entry{lock.Dependencies}; len(pending) > 0; pending = pending[1:] {
		for name, p := range pending[0] {
			packages, pending = append(packages, named("npm", name, p.Version)), append(pending, p.Dependencies)
		}
	}
	return packages
}

func mavenPinned(source string) (packages []event.Package) {
	coordinates := regexp.MustCompile(`<groupId>([^<]+)</groupId>\s*<artifactId>([^<]+)</artifactId>(?:\s*<version>(\d[^<]*)</version>)?`)
	for _, match := range coordinates.FindAllStringSubmatch(source, -1) {
		packages = append(packages, named("maven", match[1]+":"+match[2], match[3]))
	}
	return packages
}

// repositoriesIn finds the Git repositories that a file may name, as HOST/PATH. A Go
// module's name is its repository's.
func repositoriesIn(file, source string) (packages []event.Package) {
	pattern := `(?:git\+\w+|\bgit['"]?\s*[=:]\s*['"]\w+)://(?:[^/@\s]+@)?([\w.:/~-]+)|://([\w.:/~-]+\.git)\b`
	if path.Base(file) == "go.mod" {
		pattern = `(\S+\.\S+) v\d`
	} else if !strings.Contains(source, "git") {
		return nil
	}
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(source, -1) {
		packages = append(packages, named("git", strings.TrimSuffix(strings.Join(match[1:], ""), ".git"), ""))
	}
	return packages
}
