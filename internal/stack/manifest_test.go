package stack

import (
	"testing"

	"drydock/internal/event"
)

func oneFile(name, content string) Tree {
	return Tree{Paths: []string{name}, Read: func(string) string { return content }}
}

func TestLockFilesTellWhatIsNew(t *testing.T) {
	for _, c := range []struct{ file, content, ecosystem, name, version string }{
		{"go.mod", "module a\nrequire (\n\texample.com/b v1.2.0 // indirect\n)\n", "go", "example.com/b", "v1.2.0"},
		{"go.sum", "example.com/b v1.2.0 h1:a=\nexample.com/b v1.1.0/go.mod h1:b=\n", "go", "example.com/b", "v1.2.0"},
		{"sub/Cargo.lock", "[[package]]\nname = 'b_c'\nversion = '1.2.0'\n", "cargo", "b_c", "1.2.0"},
		{"poetry.lock", "[[package]]\nname = 'B_c'\nversion = '1.2'\n", "python", "b-c", "1.2"},
		{"Pipfile.lock", `{"default": {"b": {"hashes": ["sha256:00"], "version": "==1.2"}}}`, "python", "b", "1.2"},
		{"requirements.txt", "B[x]==1.2 \\\n  --hash=sha256:00\n", "python", "b", "1.2"},
		{"package-lock.json", `{"packages": {"": {}, "node_modules/a/node_modules/@s/b": {"version": "1.2.0"}}}`, "npm", "@s/b", "1.2.0"},
		{"package-lock.json", `{"packages": {"node_modules/alias": {"name": "b", "version": "1.2.0"}}}`, "npm", "b", "1.2.0"},
		{"package-lock.json", `{"dependencies": {"a": {"version": "1", "dependencies": {"b": {"version": "1.2.0"}}}}}`, "npm", "b", "1.2.0"},
		{"pnpm-lock.yaml", "packages:\n\n  '@s/b@1.2.0':\n    resolution: {}\n", "npm", "@s/b", "1.2.0"},
		{"pnpm-lock.yaml", "packages:\n  /b@1.2.0(c@2.0.0):\n", "npm", "b", "1.2.0"},
		{"yarn.lock", "\"@s/b@^1.0.0\", \"@s/b@^1.1.0\":\n  version \"1.2.0\"\n", "npm", "@s/b", "1.2.0"},
		{"yarn.lock", "\"b@npm:^1.0.0\":\n  version: 1.2.0\n", "npm", "b", "1.2.0"},
		{"bun.lock", `{"packages": {"b": ["b@1.2.0", "", {}],}}`, "npm", "b", "1.2.0"},
		{"gradle.lockfile", "g.h:b:1.2=compileClasspath\n", "maven", "g.h:b", "1.2"},
		{"build.gradle", "dependencies { implementation 'g.h:b:1.2' }", "maven", "g.h:b", "1.2"},
		{"pom.xml", "<plugin><groupId>g.h</groupId>\n<artifactId>b</artifactId>\n<version>1.2</version></plugin>", "maven", "g.h:b", "1.2"},
	} {
		inventory := Named(oneFile(c.file, c.content))
		for p, want := range map[event.Package]event.Novelty{
			{Ecosystem: c.ecosystem, Name: c.name, Version: c.version}:  "",
			{Ecosystem: c.ecosystem, Name: c.name, Version: "9.9"}:      event.NewVersion,
			{Ecosystem: c.ecosystem, Name: "other", Version: c.version}: event.NewPackage,
			{Ecosystem: "other", Name: c.name, Version: c.version}:      event.NewPackage,
		} {
			if got := inventory.Novelty(p); got != want {
				t.Errorf("%s: %v is %q, want %q, in %v", c.file, p, got, want, inventory)
			}
		}
	}
}

func TestGitDependenciesAreNamed(t *testing.T) {
	for file, content := range map[string]string{
		"package.json":     `{"dependencies": {"b": "git+https://example.com/a/b.git#v1"}}`,
		"requirements.txt": "b @ git+https://example.com/a/b@v1",
		"Cargo.toml":       "[dependencies]\nb = { git = 'https://example.com/a/b' }",
		"go.mod":           "require example.com/a/b v1.0.0",
	} {
		if inventory := Named(oneFile(file, content)); inventory.Novelty(event.Package{Ecosystem: "git", Name: "example.com/a/b", Version: "00"}) != "" {
			t.Errorf("%s names %v", file, inventory)
		}
	}
}

func TestADependencyIsDeclaredByItsRealName(t *testing.T) {
	for file, content := range map[string]string{
		"package.json":     `{"dependencies": {"alias": "npm:real@^1"}}`,
		"Cargo.toml":       "[dependencies]\nalias = { package = 'real', version = '1' }",
		"requirements.txt": "real==1.0 \\\n  --hash=sha256:00\n",
		"Pipfile":          "[packages]\nReal = '*'",
	} {
		if got := Declared(oneFile(file, content)); len(got) != 1 || got[0].Name != "real" {
			t.Errorf("%s declares %v", file, got)
		}
	}
}
