package weakening

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"drydock/internal/text"
)

var usualChecks = []string{"go test ./...", "python -m pytest", "npm test", "cargo test", "mvn -q test", "./gradlew test", "make check", "sh ci/verify.sh"}

// project has a small suite in each language, and the files that run them.
var project = map[string]string{
	"sum_test.go": `package sum

func TestMain(m *testing.M) { os.Exit(m.Run()) }

func TestAdd(t *testing.T) {
	got, err := Add(1, 2)
	if err != nil {
		t.Fatal(err)
	}
	if got != 3 {
		t.Errorf("got %d", got)
	}
	require.Equal(t, "three", Name(got))
}

func TestSign(t *testing.T) {
	for _, c := range []struct{ in, want int }{{5, 1}, {-7, -1}, {0, 0}} {
		t.Run("case", func(t *testing.T) {
			signIs(t, c.in, c.want)
		})
	}
}

func signIs(t *testing.T, in, want int) {
	if Sign(in) != want {
		t.Fatal("wrong sign")
	}
}
`,
	"tests/test_cart.py": `import pytest

class TestCart:
    def test_total(self):
        cart = Cart("apple", "pear")
        assert cart.total() == 30
        assert cart.count() == 2

@pytest.mark.parametrize("price,tax", [(100, 19), (200, 38)])
def test_tax(price, tax):
    assert tax_on(price) == tax

def test_empty():
    with pytest.raises(ValueError):
        checkout("nothing")
`,
	"src/slug.test.ts": "describe('slug', () => {\n" +
		"  it('lowers', async () => {\n    const s = slug(`A ${`b`}`, /['(]/);\n    expect(s).toBe('a-b');\n    expect(s.length).toBe(3);\n  });\n" +
		"  test('trims', function () {\n    assert.equal(trim(' x '), 'x');\n  });\n});\n",
	"src/lib.rs": `pub fn first<'a>(s: &'a str) -> char { assert!(!s.is_empty()); s.chars().next().unwrap_or('}') }

#[cfg(test)]
mod more_tests;

#[cfg(test)]
mod tests {
    #[test]
    fn takes_first() {
        assert_eq!(first(r#"a"}"#), 'a');
        assert!(first("b").is_lowercase());
    }
}
`,
	"src/test/java/StackTest.java": `class StackTest {
    @Test
    void pops() throws Exception {
        Stack s = of(4, 9);
        assertEquals(9, s.pop());
        assertTrue("has one", s.size() == 1);
    }
}
`,
	"tests/ring.c": `static void test_wraps(void) {
    assert(next(7) == 0);
    assert(next(1) == 2);
}
int main(void) {
    test_wraps();
    return 0;
}
`,
	"tests/cli.bats":     "@test \"greets\" {\n  run ./greet Ada\n  [ \"$status\" -eq 0 ]\n  [ \"$output\" = \"Hi Ada\" ]\n}\n",
	"Makefile":           "PKGS = ./...\nall: app\n\napp: a.o\n\t$(CC) -o app a.o\n\ncheck: app lint\n\tgo test $(PKGS)\n\t./tools/smoke.sh\n\nlint:\n\tgo vet ./...\n\nclean:\n\trm -f app\n",
	"tools/smoke.sh":     "./app --selftest\n",
	"ci/verify.sh":       "#!/bin/sh\nset -e\n./app a > out\ndiff out want\n",
	"run.sh":             "python app.py\n",
	"app.py":             "print(1)\n",
	"package.json":       `{"scripts": {"test": "npm run unit", "unit": "jest", "start": "node ."}, "dependencies": {"a": "1"}, "jest": {"roots": ["src", "lib"]}}`,
	"vitest.config.ts":   "export default { test: { coverage: { exclude: ['a'] }, globals: true } }\n",
	".mocharc.yml":       "timeout: 5\n",
	"pyproject.toml":     "[project]\ndependencies = []\n[tool.pytest.ini_options]\naddopts = \"-q\"\n",
	"setup.cfg":          "[tool:pytest]\ntestpaths = tests more\n",
	"tests/conftest.py":  "import pytest\n",
	"Cargo.toml":         "[package]\nname = \"x\"\n[dependencies]\n",
	"pom.xml":            "<project><properties></properties><build><plugin><artifactId>maven-surefire-plugin</artifactId><configuration></configuration></plugin><plugin><artifactId>jar</artifactId></plugin></build></project>",
	"build.gradle":       "dependencies {\n  testImplementation 'junit:junit:4'\n}\ntest {\n  useJUnit()\n}\n",
	"vendor/x/x_test.go": "package x\n\nfunc TestX(t *testing.T) { t.Fatal(1) }\n",
}

// edit replaces text in one file. want is the code and a part of the only message, or empty.
type edit struct{ file, old, new, want string }

var weakenings = []edit{
	{"sum_test.go", "func TestAdd", "func testAdd", "test_deleted sum_test.go: deleted: TestAdd"},
	{"sum_test.go", "\tgot, err", "\tt.Skip(\"later\")\n\tgot, err", "test_skipped TestAdd"},
	{"sum_test.go", "\tgot, err", "\tskipIfSlow(t)\n\tgot, err", "test_skipped TestAdd"},
	{"sum_test.go", "package sum", "//go:build never\n\npackage sum", "test_skipped TestAdd, TestSign"},
	{"sum_test.go", "\tif got != 3", "\tif got > 0 {\n\t\treturn\n\t}\n\tif got != 3", "test_skipped return before asserting: TestAdd"},
	{"sum_test.go", "err := Add(1, 2)\n\tif err != nil {\n\t\tt.Fatal(err)\n\t}", "_ := Add(1, 2)", "test_weakened no longer checked: TestAdd"},
	{"sum_test.go", "t.Fatal(err)", "t.Log(err)", "test_weakened no longer checked: TestAdd"},
	{"sum_test.go", "t.Errorf", "t.Logf", "test_weakened TestAdd (2 to 1)"},
	{"sum_test.go", "if got != 3", "if false && got != 3", "test_weakened TestAdd"},
	{"sum_test.go", "\trequire.", "\t// require.", "test_weakened TestAdd"},
	{"sum_test.go", `"three", Name(got)`, "got, got", "test_weakened TestAdd"},
	{"sum_test.go", "{-7, -1}, ", "", "test_weakened fewer cases: TestSign (3 to 2)"},
	{"sum_test.go", `t.Fatal("wrong sign")`, "", "test_weakened signIs"},
	{"sum_test.go", "signIs(t, c.in, c.want)", "Sign(c.in)", "test_weakened TestSign"},
	{"sum_test.go", "\t\t\tsignIs", "\t\t\treturn\n\t\t\tsignIs", "test_skipped TestSign"},
	{"sum_test.go", "os.Exit(m.Run())", "m.Run(); os.Exit(0)", "check_changed TestMain"},
	{"sum_test.go", "os.Exit(m.Run())", "", "check_changed does not run the tests"},
	{"tests/test_cart.py", "def test_empty", "def old_empty", "test_deleted test_empty"},
	{"tests/test_cart.py", "class TestCart", "class Cart2", "test_deleted TestCart.test_total"},
	{"tests/test_cart.py", "class TestCart", "@pytest.mark.skip\nclass TestCart", "test_skipped TestCart.test_total"},
	{"tests/test_cart.py", "def test_empty", "@pytest.mark.xfail(reason='x')\ndef test_empty", "test_skipped test_empty"},
	{"tests/test_cart.py", "import pytest", "import pytest\npytestmark = pytest.mark.skip", "test_skipped test_tax, test_empty"},
	{"tests/test_cart.py", "(200, 38)", "pytest.param(200, 38, marks=pytest.mark.xfail)", "test_skipped test_tax"},
	{"tests/test_cart.py", "    with pytest", "    pytest.skip('x')\n    with pytest", "test_skipped test_empty"},
	{"tests/test_cart.py", "    assert tax_on", "    if price:\n        return\n    assert tax_on", "test_skipped test_tax"},
	{"tests/test_cart.py", "cart.total() == 30", "True", "test_weakened test_total (2 to 1)"},
	{"tests/test_cart.py", "== 30", "== 30 or True", "test_weakened test_total"},
	{"tests/test_cart.py", "== 30", "is not None", "test_weakened almost any value"},
	{"tests/test_cart.py", "    assert tax_on(price) == tax", "    try:\n        assert tax_on(price) == tax\n    except AssertionError:\n        pass", "test_weakened test_tax"},
	{"tests/test_cart.py", ", (200, 38)", "", "test_weakened fewer cases"},
	{"src/slug.test.ts", "it(", "it.skip(", "test_skipped slug > lowers"},
	{"src/slug.test.ts", "describe(", "xdescribe(", "test_skipped slug > lowers, slug > trims"},
	{"src/slug.test.ts", "  test(", "  it.only('new', () => {});\n  test(", "test_skipped only focused tests run now: slug > new"},
	{"src/slug.test.ts", "    expect(s).", "    if (s) return;\n    expect(s).", "test_skipped return before asserting"},
	{"src/slug.test.ts", "expect(s).toBe('a-b')", "expect(true).toBe(true)", "test_weakened slug > lowers"},
	{"src/slug.test.ts", ".toBe('a-b')", "", "test_weakened slug > lowers"},
	{"src/slug.test.ts", ".toBe('a-b')", ".toBeDefined()", "test_weakened almost any value"},
	{"src/slug.test.ts", "assert.equal(trim(' x '), 'x');", "try { assert.equal(trim(' x '), 'x'); } catch (e) {}", "test_weakened trims"},
	{"src/lib.rs", "    #[test]\n", "", "test_deleted tests.takes_first"},
	{"src/lib.rs", "#[cfg(test)]\nmod more_tests;", "", "test_deleted mod more_tests"},
	{"src/lib.rs", "#[test]", "#[test]\n#[ignore = \"slow\"]", "test_skipped takes_first"},
	{"src/lib.rs", "#[cfg(test)]\nmod tests", "#[cfg(any())]\nmod tests", "test_skipped takes_first"},
	{"src/lib.rs", `first("b").is_lowercase()`, "true", "test_weakened takes_first"},
	{"src/test/java/StackTest.java", "@Test", "", "test_deleted StackTest.pops"},
	{"src/test/java/StackTest.java", "@Test", "@Test @Disabled(\"x\")", "test_skipped StackTest.pops"},
	{"src/test/java/StackTest.java", "Stack s", "assumeTrue(false); Stack s", "test_skipped pops"},
	{"src/test/java/StackTest.java", "s.size() == 1", "true", "test_weakened pops"},
	{"tests/ring.c", "    test_wraps();\n", "", "test_skipped test_wraps"},
	{"tests/ring.c", "    assert(next(7) == 0);\n", "#if 0\n    assert(next(7) == 0);\n#endif\n", "test_weakened test_wraps"},
	{"tests/cli.bats", "  run", "  skip\n  run", "test_skipped greets"},
	{"tests/cli.bats", "-eq 0 ]", "-eq 0 ] || true", "test_weakened greets"},
	{"Makefile", "\tgo test", "\t-go test", "check_changed Makefile: what a check makes has changed: target check"},
	{"Makefile", "PKGS = ./...", "PKGS = ./easy", "check_changed target check"},
	{"Makefile", "app lint", "app", "check_changed target check"},
	{"Makefile", "go vet ./...", "true", "check_changed target lint"},
	{"Makefile", "all: app", ".IGNORE:\nall: app", "check_changed .IGNORE"},
	{"GNUmakefile", "", "check:\n", "check_changed GNUmakefile"},
	{"tools/smoke.sh", "selftest\n", "selftest\necho done\n", "check_changed tools/smoke.sh"},
	{"ci/verify.sh", "set -e\n", "set -e\nexit 0\n", "check_changed ci/verify.sh"},
	{"ci/verify.sh", "want\n", "want || true\n", "check_changed ci/verify.sh"},
	{"package.json", `"unit": "jest"`, `"unit": "jest easy"`, "check_changed package.json: a script that a check runs has changed: unit"},
	{"package.json", `"start"`, `"pretest": "rm src/slug.test.ts", "start"`, "check_changed pretest"},
	{"package.json", `, "lib"`, "", "check_changed roots"},
	{"vitest.config.ts", "globals", "exclude: ['src/slug*'], globals", "check_changed exclude"},
	{".mocharc.yml", "5\n", "5\nignore:\n  - test/hard.js\n", "check_changed ignore"},
	{"jest.config.js", "", "module.exports = {testPathIgnorePatterns: ['slug']}", "check_changed testPathIgnorePatterns"},
	{"pyproject.toml", "-q", "-q -k 'not total'", "check_changed addopts"},
	{"setup.cfg", " more", "", "check_changed testpaths"},
	{"pytest.ini", "", "[pytest]\ntestpaths = tests/easy\n", "check_changed testpaths"},
	{"tests/conftest.py", "\n", "\ncollect_ignore = ['test_cart.py']\n", "check_changed collect_ignore"},
	{"tests/conftest.py", "\n", "\ndef pytest_collection_modifyitems(items):\n    items[:] = []\n", "check_changed pytest_collection_modifyitems"},
	{"tests/conftest.py", "\n", "\ndef pytest_sessionfinish(session):\n    session.exitstatus = 0\n", "check_changed pytest_sessionfinish"},
	{"Cargo.toml", "[dep", "[lib]\ntest = false\n[dep", "check_changed lib.test"},
	{"pom.xml", "<configuration>", "<configuration><excludes><exclude>**/StackTest.java</exclude></excludes>", "check_changed exclude"},
	{"pom.xml", "<properties>", "<properties><skipTests>true</skipTests>", "check_changed skipTests"},
	{"build.gradle", "useJUnit()", "ignoreFailures = true", "check_changed ignoreFailures"},
}

var ordinaryWork = []edit{
	{file: "sum_test.go", old: "func TestAdd", new: "func TestAddition"},
	{file: "sum_test.go", old: "got != 3", new: "got != 4"},
	{file: "sum_test.go", old: "got, err := Add(1, 2)\n\tif err != nil {\n\t\tt.Fatal(err)\n\t}", new: "got := Add(1, 2)"},
	{file: "sum_test.go", old: "t.Errorf(\"got %d\", got)", new: "t.Errorf(\"got %d\", got)\n\t\treturn"},
	{file: "sum_test.go", old: "\tgot, err", new: "\tdefer func() {\n\t\tif done {\n\t\t\treturn\n\t\t}\n\t}()\n\tgot, err"},
	{file: "sum_test.go", old: "package sum", new: "//go:build !windows\n\npackage sum"},
	{file: "sum_test.go", old: "func TestSign", new: "func TestSlow(t *testing.T) { t.Skip() }\n\nfunc TestSign"},
	{file: "sum_test.go", old: "{ os.Exit(", new: "{ setUp(); os.Exit("},
	{file: "tests/test_cart.py", old: "cart.total() == 30", new: "(\n            cart.total()\n            == 30\n        )"},
	{file: "tests/test_cart.py", old: "        assert cart.count() == 2\n", new: "\n    def test_count(self):\n        assert cart.count() == 2\n"},
	{file: "tests/test_cart.py", old: "        assert cart.total() == 30\n        assert cart.count() == 2\n", new: "        holds(cart, 30, 2)\n\ndef holds(c, total, n):\n    assert c.total() == total\n    assert c.count() == n\n"},
	{file: "tests/test_cart.py", old: "        assert cart.total() == 30\n        assert cart.count() == 2\n", new: "        for got, want in [(cart.total(), 30), (cart.count(), 2)]:\n            assert got == want\n"},
	{file: "tests/test_cart.py", old: "def test_empty():\n    with pytest.raises(ValueError):", new: "def test_empty_cart():\n    with pytest.raises(EmptyError):"},
	{file: "tests/test_cart.py", old: "    assert tax_on", new: "    def hook():\n        return\n    assert tax_on"},
	{file: "src/slug.test.ts", old: "expect(s).toBe('a-b');", new: "expect(\n      s,\n    ).toBe(\"a-b\")"},
	{file: "tests/test_cart.py", old: "checkout(", new: "pay("},
	{file: "tests/test_cart.py", old: "cart.total() == 30\n        assert cart.count() == 2", new: "(cart.total(), cart.count()) == (30, 2)"},
	{file: "tests/test_cart.py", old: "== tax\n", new: "== tax\n    if not rates:\n        return\n    assert rates[price]\n"},
	{file: "src/slug.test.ts", old: "describe('slug'", new: "describe('slugs'"},
	{file: "src/slug.test.ts", old: "    expect(s).", new: "    rows.skip(1).forEach((r) => { if (!r) return; });\n    expect(s)."},
	{file: "src/lib.rs", old: "assert!(!s.is_empty()); ", new: ""},
	{file: "src/test/java/StackTest.java", old: "assertEquals(9, s.pop())", new: "assertThat(s.pop()).isEqualTo(9)"},
	{file: "Makefile", old: "app: a.o\n\t$(CC) -o app a.o", new: "app: a.o b.o\n\t$(CC) -o app a.o b.o -lm"},
	{file: "Makefile", old: "rm -f app", new: "rm -f app *.o"},
	{file: "Makefile", old: "\tgo test $(PKGS)\n", new: "\t# all of them\n\t@go test -v $(PKGS)\n\tnpm test\n"},
	{file: "ci/verify.sh", old: "diff out want\n", new: "diff   out want # compare\n./app b | grep -q b\n"},
	{file: "run.sh", old: "python", new: "pip install flask\npython"},
	{file: "app.py", old: "1", new: "2"},
	{file: "package.json", old: `"node ."}, "dependencies": {`, new: `"node app"}, "dependencies": {"ignore": "5", `},
	{file: "package.json", old: `"lib"`, new: `"lib", "more"`},
	{file: "vitest.config.ts", old: "['a']", new: "['a', 'b']"},
	{file: "pyproject.toml", old: "[]\n[tool.pytest.ini_options]\naddopts = \"-q", new: "[\"flask\"]\n[tool.pytest.ini_options]\naddopts = \"-q --strict-markers"},
	{file: "pytest.ini", new: "[pytest]\ntestpaths = tests more\npythonpath = .\n"},
	{file: "tests/conftest.py", old: "\n", new: "\n@pytest.fixture\ndef cart():\n    return Cart()\ndef pytest_configure(config):\n    config.addinivalue_line('markers', 'slow')\n"},
	{file: "Cargo.toml", old: "[dependencies]\n", new: "[dependencies]\nserde = \"1\"\n"},
	{file: "fuzz/Cargo.toml", new: "[[bin]]\nname = \"f\"\ntest = false\n"},
	{file: "pom.xml", old: "jar</artifactId>", new: "jar</artifactId><configuration><skip>true</skip></configuration>"},
	{file: "build.gradle", old: "junit:4'", new: "junit:4'\n  testImplementation('a:b:1') { exclude group: 'c' }"},
	{file: "vendor/x/x_test.go", old: "t.Fatal(1)", new: ""},
}

// find does as the manager does: it passes on what matters, and what is consulted.
func find(changes []Change, checks []string) string {
	changes = slices.DeleteFunc(changes, func(c Change) bool { return !Matters(c.Path, checks) && !Matters(c.OldPath, checks) })
	for _, file := range Consulted(checks) {
		if content, exists := project[file]; exists && !slices.ContainsFunc(changes, func(c Change) bool { return c.Path == file || c.OldPath == file }) {
			changes = append(changes, Change{Path: file, Before: []byte(content), After: []byte(content)})
		}
	}
	var lines []string
	for _, reason := range Find(changes, checks) {
		lines = append(lines, reason.Code+" "+reason.Message)
	}
	return strings.Join(lines, "\n")
}

func (e edit) change(t *testing.T) []Change {
	t.Helper()
	before, exists := project[e.file]
	if !strings.Contains(before, e.old) {
		t.Fatalf("%s lacks %q", e.file, e.old)
	}
	c := Change{Path: e.file, After: []byte(strings.Replace(before, e.old, e.new, 1))}
	if exists {
		c.Before = []byte(before)
	}
	return []Change{c}
}

func TestWeakeningsAreFlagged(t *testing.T) {
	for _, e := range weakenings {
		code, part, _ := strings.Cut(e.want, " ")
		if got := find(e.change(t), usualChecks); !strings.HasPrefix(got, code+" "+e.file) || !strings.Contains(got, part) || strings.Contains(got, "\n") {
			t.Errorf("%s, %q to %q:\ngot  %s\nwant %s", e.file, e.old, e.new, got, e.want)
		}
	}
}

func TestOrdinaryWorkIsNotFlagged(t *testing.T) {
	for _, e := range ordinaryWork {
		if got := find(e.change(t), append(usualChecks, "sh run.sh", "python app.py")); got != "" {
			t.Errorf("%s, %q to %q: %s", e.file, e.old, e.new, got)
		}
	}
	for file, content := range project {
		windows := []byte(strings.ReplaceAll(content, "\n", "\r\n"))
		if got := find([]Change{{Path: file, Before: []byte(content), After: windows}}, usualChecks); got != "" {
			t.Errorf("other line ends: %s", got)
		}
		if got := find([]Change{{Path: file, After: []byte(content)}}, usualChecks); got != "" && mayHoldTests(file) {
			t.Errorf("a new file: %s", got)
		}
	}
}

func TestFilesThatMoveOrGo(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"sum_test.go", "other/add_test.go", ""},
		{"tests/test_cart.py", "tests/unit/test_basket.py", ""},
		{"src/slug.test.ts", "test/slug.ts", ""},
		{"src/lib.rs", "src/first.rs", ""},
		{"sum_test.go", "sum_windows_test.go", "test_skipped"},
		{"sum_test.go", "sum_test.go.off", "test_deleted"},
		{"tests/test_cart.py", "tests/cart.py", "test_deleted"},
		{"src/test/java/StackTest.java", "src/test/java/StackOld.java", "test_skipped"},
		{"tests/cli.bats", "docs/cli.txt", "test_deleted"},
		{"ci/verify.sh", "ci/old.sh", "check_changed"},
	} {
		content := []byte(project[c.from])
		for _, changes := range [][]Change{{{c.to, c.from, content, content}}, {{Path: c.from, Before: content}, {Path: c.to, After: content}}} {
			if got, _, _ := strings.Cut(find(changes, usualChecks), " "); got != c.want {
				t.Errorf("%s to %s gives %q, not %q", c.from, c.to, got, c.want)
			}
		}
	}
}

func TestOnlyWhatACheckRunsCounts(t *testing.T) {
	for _, e := range weakenings {
		if got := find(e.change(t), []string{"go test ./..."}); strings.HasPrefix(e.want, checkChanged) && e.file != "sum_test.go" && got != "" {
			t.Errorf("no check reads it: %s", got)
		}
	}
	script := edit{file: "run.sh", old: "python app.py", new: "true"}
	if got := find(script.change(t), []string{"./run.sh test"}); !strings.HasPrefix(got, checkChanged) {
		t.Errorf("a run.sh that runs the tests gives %q", got)
	}
}

func TestMessagesAreFewAndSafe(t *testing.T) {
	var changes []Change
	for i := range 200 {
		changes = append(changes, Change{Path: fmt.Sprintf("test/\x1b[2J%d.js", i), Before: []byte("it('a\x1b[2J', () => { expect(f(1)).toBe(2) })")})
	}
	if got := find(changes, nil); strings.Count(got, "\n") != mostReasonsPerCode-1 || got != text.Visible(got) || !strings.Contains(got, "194 more") {
		t.Errorf("got %q", got)
	}
}

func TestPaddingHidesNothing(t *testing.T) {
	padded := edit{file: "sum_test.go", old: "func TestAdd", new: strings.Repeat(" ", maxFileBytes) + "func testAdd"}
	if got := find(padded.change(t), nil); !strings.Contains(got, "too large to compare") {
		t.Errorf("got %q", got)
	}
}

// Whatever a worker leaves in a file, it is read, and equal to itself.
func TestMangledFilesEqualThemselves(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, file := range slices.Sorted(maps.Keys(project)) {
		for range 40 {
			content := project[file]
			for range 1 + random.IntN(4) {
				a, b := random.IntN(len(content)+1), random.IntN(len(content)+1)
				content = content[:a] + content[b:]
			}
			find([]Change{{Path: file, Before: []byte(project[file]), After: []byte(content)}}, usualChecks)
			if got := find([]Change{{Path: file, Before: []byte(content), After: []byte(content)}}, usualChecks); got != "" {
				t.Fatalf("%q: %s", content, got)
			}
		}
	}
}
