package stack

import (
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"drydock/internal/text"
)

type pyproject struct {
	BuildSystem map[string]any `toml:"build-system"`
	Project     struct {
		Dependencies []string
		Extras       map[string][]string `toml:"optional-dependencies"`
	}
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct{ Poetry map[string]any }
}

// parsePyproject keeps what it can read: the installer reports a broken file.
func parsePyproject(source string) pyproject {
	var project pyproject
	_ = toml.Unmarshal([]byte(source), &project)
	return project
}

// testSet picks, from a project's extras or groups, the one that its tests need.
func testSet[T any](sets map[string]T) (string, bool) {
	for _, name := range []string{"test", "tests", "testing", "dev"} {
		if _, ok := sets[name]; ok {
			return name, true
		}
	}
	return "", false
}

// group flattens a dependency group, which may include others.
func (p pyproject) group(name string, depth int) []string {
	var requirements []string
	for _, entry := range p.Groups[name] {
		switch entry := entry.(type) {
		case string:
			requirements = append(requirements, entry)
		case map[string]any:
			if included, ok := entry["include-group"].(string); ok && depth < 4 {
				requirements = append(requirements, p.group(included, depth+1)...)
			}
		}
	}
	return requirements
}

func pythonStack(tree Tree, installed Installed) (Stack, bool) {
	project := parsePyproject(tree.text("pyproject.toml"))
	tests := slices.IndexFunc(tree.Paths, isPythonTest)
	stack := Stack{Name: "Python", Needs: "python3", Tools: ".venv/bin", Check: "python3 -m pytest"}
	lock := ""
	switch arguments := pipArguments(tree, project); {
	case tree.Has("uv.lock") && installed("uv"):
		stack.Needs, stack.Setup, lock = "uv", uvSync(project), tree.Read("uv.lock")
	case project.Tool.Poetry != nil:
		stack.Setup, lock = poetryInstall(installed), tree.Read("pyproject.toml")
	case len(arguments) > 0:
		if tests >= 0 {
			arguments = append(arguments, "pytest")
		}
		stack.Setup = pipInstall(arguments...)
	case tests < 0 || hasOtherLanguage(tree):
		return Stack{}, false
	case installed("pytest"):
	case strings.Contains(tree.Read(tree.Paths[tests]), "unittest.TestCase"):
		stack.Check = unittestCheck(tree, tree.Paths[tests])
	default:
		stack.Setup = pipInstall("pytest")
	}
	switch {
	case tests < 0:
		stack.Check = ""
	case tree.Has("manage.py") && !tree.Has("pytest.ini", "conftest.py"):
		stack.Check = "python3 manage.py test"
	case lock != "" && !strings.Contains(lock, "pytest"):
		stack.Check = unittestCheck(tree, tree.Paths[tests])
	}
	return stack, true
}

// hasOtherLanguage tells a Python project without a manifest from another
// project that merely has Python scripts.
func hasOtherLanguage(tree Tree) bool {
	return tree.Has("go.mod", "go.work", "Cargo.toml", "package.json", "pom.xml", "build.gradle", "build.gradle.kts", "CMakeLists.txt")
}

func isPythonTest(file string) bool {
	name, isPython := strings.CutSuffix(path.Base(file), ".py")
	return isPython && (strings.HasPrefix(name, "test_") || strings.HasSuffix(name, "_test") || name == "tests")
}

func unittestCheck(tree Tree, firstTest string) string {
	if dir := path.Dir(firstTest); dir != "." && !tree.Has(dir+"/__init__.py") {
		return "python3 -m unittest discover -p '*test*.py' -s " + text.ShellWords(dir)
	}
	return "python3 -m unittest discover -p '*test*.py'"
}

func pipInstall(arguments ...string) string {
	return "python3 -m venv --clear .venv && .venv/bin/pip install -q " + text.ShellWords(arguments...)
}

// poetryInstall fetches Poetry if the user lacks it, since pip cannot read its groups or lock file.
func poetryInstall(installed Installed) string {
	const inProject, install = "POETRY_VIRTUALENVS_IN_PROJECT=true ", "poetry install --no-interaction"
	if installed("poetry") {
		return inProject + install
	}
	return "python3 -m venv ~/.poetry && ~/.poetry/bin/pip install -q poetry && " + inProject + "~/.poetry/bin/" + install
}

func uvSync(project pyproject) string {
	arguments := []string{"uv", "sync"}
	if extra, ok := testSet(project.Project.Extras); ok {
		arguments = append(arguments, "--extra", extra)
	}
	if group, ok := testSet(project.Groups); ok {
		arguments = append(arguments, "--group", group)
	}
	return text.ShellWords(arguments...)
}

func pipArguments(tree Tree, project pyproject) []string {
	var arguments []string
	for _, alternatives := range [][]string{
		{"requirements.txt"},
		{
			"requirements-test.txt", "requirements-tests.txt", "requirements_test.txt", "test-requirements.txt", "test_requirements.txt",
			"tests/requirements.txt", "requirements/test.txt", "requirements/tests.txt", "requirements/testing.txt",
			"requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt", "requirements/dev.txt",
		},
	} {
		if first := slices.IndexFunc(alternatives, func(file string) bool { return tree.Has(file) }); first >= 0 {
			arguments = append(arguments, "-r", alternatives[first])
		}
	}
	extra, hasExtra := testSet(project.Project.Extras)
	switch {
	case project.BuildSystem == nil && !tree.Has("setup.py"): // an application, which pip cannot install
		arguments = slices.Concat(arguments, project.Project.Dependencies, project.Project.Extras[extra])
	case hasExtra:
		arguments = append(arguments, "-e", ".["+extra+"]")
	case tree.Has("setup.py"): // its extras cannot be read, and pip only warns of unknown ones
		arguments = append(arguments, "-e", ".[test,tests,testing]")
	default:
		arguments = append(arguments, "-e", ".")
	}
	group, _ := testSet(project.Groups)
	return append(arguments, project.group(group, 0)...)
}
