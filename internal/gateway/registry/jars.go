package registry

import (
	"archive/zip"
	"context"
	"io/fs"
	"path/filepath"
	"slices"
)

// programOrWrapped finds Maven or Gradle on the PATH, or else a copy that some
// project's wrapper has unpacked in the user's own folder.
func (u *user) programOrWrapped(name, userHome string) string {
	if program := u.program(name); program != "" {
		return program
	}
	for _, depth := range []string{"*/*", "*/*/*"} {
		copies, _ := filepath.Glob(filepath.Join(userHome, "wrapper", "dists", depth, "bin", name))
		if i := slices.IndexFunc(copies, u.owns); i >= 0 {
			return copies[i]
		}
	}
	return ""
}

// readMaven takes the repositories from the POM that every project inherits.
func readMaven(ctx context.Context, w workspace) []string {
	read := func(home string) []string {
		pom := readFromJar(filepath.Join(home, "lib", "maven-model-builder*.jar"), "org/apache/maven/model/pom-4.0.0.xml")
		return submatches(`<url>\s*(http[^<\s]+)`, pom)
	}
	for _, home := range installations(w.program) {
		if urls := read(home); urls != nil {
			return urls
		}
	}
	// The program is a version manager's shim, so Maven has to say where it lives.
	for _, home := range submatches(`Maven home: (.+)`, w.output(ctx, "--batch-mode", "--version")) {
		return read(home)
	}
	return nil
}

// readGradle takes the repositories that build scripts can name without an address
// from the constants of two classes. Running Gradle would take many seconds.
func readGradle(_ context.Context, w workspace) []string {
	var urls []string
	for _, home := range installations(w.program) {
		for jar, class := range map[string]string{
			"lib/gradle-core-api-*.jar":                      "org/gradle/api/artifacts/ArtifactRepositoryContainer.class",
			"lib/plugins/gradle-dependency-management-*.jar": "org/gradle/api/internal/artifacts/BaseRepositoryFactory.class",
		} {
			urls = append(urls, submatches(`(https://[!-~]+)`, readFromJar(filepath.Join(home, jar), class))...)
		}
	}
	slices.Sort(urls)
	return urls
}

// installations returns where the files of a program may lie.
func installations(program string) []string {
	prefix := filepath.Dir(filepath.Dir(resolve(program)))
	return []string{prefix, filepath.Join(prefix, "libexec")}
}

// readFromJar returns a file from the first archive that matches pattern and has it.
func readFromJar(pattern, name string) string {
	jars, _ := filepath.Glob(pattern)
	for _, jar := range jars {
		archive, err := zip.OpenReader(jar)
		if err != nil {
			continue
		}
		content, err := fs.ReadFile(archive, name)
		archive.Close()
		if err == nil {
			return string(content)
		}
	}
	return ""
}
