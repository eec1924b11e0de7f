package stack

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

type files map[string]string

func (f files) tree() Tree {
	return Tree{Paths: slices.Sorted(maps.Keys(f)), Read: func(path string) string { return f[path] }}
}

func TestDetect(t *testing.T) {
	const venv = "python3 -m venv --clear .venv && .venv/bin/pip install -q "
	for name, c := range map[string]struct {
		files        files
		installed    string
		setup, check string
	}{
		"go":             {files{"go.mod": "", "Makefile": "test:\n"}, "", "", "go test -mod=mod ./..."},
		"go, vendored":   {files{"go.mod": "", "vendor/modules.txt": ""}, "", "", "go test ./..."},
		"go workspace":   {files{"go.work": ""}, "", "", "go test $(go list -m -f '{{.Path}}/...')"},
		"rust":           {files{"Cargo.toml": "", "ci/test_x.py": ""}, "", "", "cargo test --workspace"},
		"maven":          {files{"pom.xml": "", "mvnw": ""}, "mvn", "", "mvn -B -ntp test"},
		"gradle wrapper": {files{"build.gradle.kts": "", "gradlew": ""}, "", "", "sh ./gradlew --no-daemon test"},
		"make":           {files{"Makefile": "test := x\nall check: a\n"}, "", "", "make check"},
		"make, no tests": {files{"Makefile": "all:\n\techo test: x\n"}, "", "", "make"},
		"npm":            {files{"package.json": `{"scripts":{"test":"jest"},"devDependencies":{"jest":"1"}}`}, "", "npm install", "npm run test"},
		"npm, bare":      {files{"package.json": `{"scripts":{"test":"echo \"Error: no test specified\""}}`}, "", "", ""},
		"yarn":           {files{"package.json": `{"scripts":{"build":"x"}}`, "yarn.lock": ""}, "yarn corepack", "yarn install", "yarn run build"},
		"corepack": {
			files{"package.json": `{"packageManager":"pnpm@9.0.0"}`}, "pnpm corepack",
			"mkdir -p ~/.corepack/bin && corepack enable --install-directory ~/.corepack/bin && pnpm install", "",
		},
		"requirements": {files{"requirements.txt": "", "tests/test_a.py": ""}, "", venv + "-r requirements.txt pytest", "python3 -m pytest"},
		"pyproject": {
			files{"test_a.py": "", "pyproject.toml": "[build-system]\nrequires=[]\n[project.optional-dependencies]\ntests=['a']\n" +
				"[dependency-groups]\nbase=['b>1']\ndev=[{include-group='base'}]"},
			"", venv + "-e '.[tests]' 'b>1' pytest", "python3 -m pytest",
		},
		"uv": {files{"pyproject.toml": "[dependency-groups]\ntest=[]", "uv.lock": "pytest", "test_a.py": ""}, "uv", "uv sync --group test", "python3 -m pytest"},
		"poetry, not installed": {
			files{"pyproject.toml": "[tool.poetry.group.dev.dependencies]\npytest='*'", "test_a.py": ""}, "",
			"python3 -m venv ~/.poetry && ~/.poetry/bin/pip install -q poetry && POETRY_VIRTUALENVS_IN_PROJECT=true ~/.poetry/bin/poetry install --no-interaction",
			"python3 -m pytest",
		},
		"unittest": {files{"tests/test_a.py": "class A(unittest.TestCase)"}, "", "", "python3 -m unittest discover -p '*test*.py' -s tests"},
		"no tests": {files{"requirements.txt": ""}, "", venv + "-r requirements.txt", ""},
	} {
		got := Detect(c.files.tree(), func(program string) bool { return slices.Contains(strings.Fields(c.installed), program) })
		if len(got) != 1 || got[0].Setup != c.setup || got[0].Check != c.check {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestDeclared(t *testing.T) {
	got := fmt.Sprint(Declared(files{
		"go.mod":           "module example.com/m\ngo 1.22\nrequire example.com/a v1.0.0\nrequire (\n\texample.com/b v1.0.0 // indirect\n)\n",
		"Cargo.toml":       "[dependencies]\nitoa = '1'\n[target.x.dev-dependencies]\nryu = { version = '1' }",
		"web/package.json": `{"dependencies":{"left":"1"}}`,
		"pom.xml":          "<project><dependencies><dependency><groupId>g</groupId><artifactId>a</artifactId></dependency></dependencies></project>",
		"requirements.txt": "# note\n-r other.txt\nPy_Thing[x]>=1 ; python_version>'3'\r\n",
	}.tree()))
	if want := "[{cargo itoa } {cargo ryu } {go example.com/a } {maven g:a } {npm left } {python py-thing }]"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestPinRequirements(t *testing.T) {
	installed := map[string]string{"web-kit": "3.1", "six": "1.17.0", "helper": "2.0", "pip": "24.0"}
	const want = "# app\nWeb_Kit[async]==3.1 ; os_name=='posix'\nsix==1.17  # old\nabsent>1\nhelper==2.0\n"
	got := PinRequirements("# app\nWeb_Kit[async] >=2,<4 ; os_name=='posix'\nsix==1.17  # old\nabsent>1", installed)
	if got != want || PinRequirements(got, installed) != want {
		t.Errorf("got %q", got)
	}
}

func TestUsesNoPackages(t *testing.T) {
	for command, want := range map[string]bool{
		"true": true, "/bin/ls|-l": true, "sh|-c|echo a > b && cat b": true,
		"pytest": false, "./test.sh": false, "env|A=1|jest": false, "sh|-c|echo $(npm test)": false, "bash": false,
	} {
		if UsesNoPackages(strings.Split(command, "|")) != want {
			t.Errorf("%s: want %v", command, want)
		}
	}
}
