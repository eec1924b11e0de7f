package stack

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"drydock/internal/event"
)

// IsLockFile reports whether a package manager writes the file to pin versions.
func IsLockFile(file string) bool {
	return slices.Contains([]string{
		"go.sum", "go.work.sum", "Cargo.lock", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock",
		"bun.lockb", "uv.lock", "poetry.lock", "Pipfile.lock", "pdm.lock", "gradle.lockfile", "Gemfile.lock", "composer.lock",
	}, path.Base(file))
}

// IsManifest reports whether the file declares a project's dependencies.
func IsManifest(file string) bool {
	return isRequirements(file) || slices.Contains([]string{
		"go.mod", "go.work", "Cargo.toml", "package.json", "pnpm-workspace.yaml", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile",
		"pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "composer.json",
	}, path.Base(file))
}

// NamesPackages reports whether the file is a manifest or a lock file.
func NamesPackages(file string) bool { return IsManifest(file) || IsLockFile(file) }

func isRequirements(file string) bool {
	return path.Ext(file) == ".txt" && (strings.Contains(path.Base(file), "requirements") || path.Base(path.Dir(file)) == "requirements")
}

// Fingerprint changes whenever what the project installs may change.
func Fingerprint(tree Tree) string {
	versionFiles := []string{".python-version", ".nvmrc", ".node-version", ".tool-versions", "mise.toml", ".npmrc", ".yarnrc.yml"}
	hash := sha256.New()
	for _, file := range tree.Paths {
		if NamesPackages(file) || slices.Contains(versionFiles, file) {
			content := tree.Read(file)
			fmt.Fprintf(hash, "%q %d %s", file, len(content), content)
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Declared lists the direct dependencies that the project's manifests name.
func Declared(tree Tree) []event.Package {
	var packages []event.Package
	for _, file := range tree.Paths {
		if !IsManifest(file) {
			continue
		}
		ecosystem, names := declaredIn(file, tree.Read(file))
		for _, name := range names {
			packages = append(packages, event.Package{Ecosystem: ecosystem, Name: name})
		}
	}
	slices.SortFunc(packages, func(a, b event.Package) int {
		return cmp.Or(cmp.Compare(a.Ecosystem, b.Ecosystem), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(packages)
}

func declaredIn(file, source string) (ecosystem string, names []string) {
	switch name := path.Base(file); {
	case name == "go.mod":
		return "go", goRequirements(source)
	case name == "Cargo.toml":
		var manifest map[string]any
		_ = toml.Unmarshal([]byte(source), &manifest)
		return "cargo", dependencyKeys(manifest)
	case name == "package.json":
		manifest := parsePackageJSON(source)
		for _, set := range []map[string]string{manifest.Dependencies, manifest.DevDependencies, manifest.OptionalDependencies} {
			for name, wanted := range set {
				names = append(names, npmName(name, wanted))
			}
		}
		return "npm", names
	case name == "pom.xml":
		return "maven", mavenDependencies(source)
	case name == "pyproject.toml":
		project := parsePyproject(source)
		lines := project.Project.Dependencies
		for _, extra := range project.Project.Extras {
			lines = append(lines, extra...)
		}
		for group := range project.Groups {
			lines = append(lines, project.group(group, 0)...)
		}
		poetry := slices.DeleteFunc(dependencyKeys(project.Tool.Poetry), func(name string) bool { return name == "python" })
		return "python", requirementNames(append(lines, poetry...))
	case name == "Pipfile":
		var manifest struct {
			Packages    map[string]any
			DevPackages map[string]any `toml:"dev-packages"`
		}
		_ = toml.Unmarshal([]byte(source), &manifest)
		return "python", requirementNames(slices.AppendSeq(slices.Collect(maps.Keys(manifest.Packages)), maps.Keys(manifest.DevPackages)))
	case isRequirements(file):
		for line := range strings.SplitSeq(source, "\n") {
			line, _, _ = strings.Cut(line, " --") // such as --hash
			names = append(names, strings.TrimRight(line, "\\\r"))
		}
		return "python", requirementNames(names)
	}
	return "", nil
}

// npmName sees through an alias: "npm:NAME@RANGE".
func npmName(name, wanted string) string {
	target, isAlias := strings.CutPrefix(wanted, "npm:")
	if !isAlias {
		return name
	}
	if at := strings.LastIndex(target, "@"); at > 0 {
		return target[:at]
	}
	return target
}

// dependencyKeys collects the keys of every table named like "dependencies",
// however deep: Cargo and Poetry nest them under targets and groups.
func dependencyKeys(table map[string]any) []string {
	var names []string
	for key, value := range table {
		inner, _ := value.(map[string]any)
		if !strings.HasSuffix(key, "dependencies") {
			names = append(names, dependencyKeys(inner)...)
			continue
		}
		for name, entry := range inner {
			settings, _ := entry.(map[string]any)
			renamed, _ := settings["package"].(string)
			names = append(names, cmp.Or(renamed, name))
		}
	}
	return names
}

func goRequirements(source string) []string {
	var names []string
	for line := range strings.Lines(source) {
		words := strings.Fields(strings.TrimPrefix(strings.TrimSpace(line), "require "))
		if len(words) >= 2 && strings.Contains(words[0], ".") && strings.HasPrefix(words[1], "v") && !slices.Contains(words, "indirect") {
			names = append(names, words[0])
		}
	}
	return names
}

func mavenDependencies(source string) []string {
	var pom struct {
		Dependencies []struct {
			Group    string `xml:"groupId"`
			Artifact string `xml:"artifactId"`
		} `xml:"dependencies>dependency"`
	}
	_ = xml.Unmarshal([]byte(source), &pom)
	var names []string
	for _, d := range pom.Dependencies {
		names = append(names, d.Group+":"+d.Artifact)
	}
	return names
}
