package plan

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func lease(patterns ...string) Task { return Task{Paths: patterns} }

func TestAllows(t *testing.T) {
	for _, c := range []struct{ pattern, allowed, refused string }{
		{"api", "api api/a api/a/.b", "apis x/api"},
		{"./api/", "api/a/b", "api.go"},
		{".", "a a/b", ""},
		{"api/**", "api/a api/a/b", "apix/a"},
		{"*.go", "a.go .a.go", "a/b.go a.go/b"},
		{"**/*_test.go", "a_test.go a/b/c_test.go", "a/b.go"},
		{"pkg/*/", "pkg/a/b/c", "pkgs/a"},
		{"{api,web/{a,b}}", "api/x web/b/x", "web/c"},
		{"app/[id]", "app/[id]/page.tsx app/i", "app/x"},
		{`a\[b\].txt`, "a[b].txt", "ab.txt"},
		{"a[", "", "a[ a"},
	} {
		for _, path := range strings.Fields(c.allowed) {
			if !lease(c.pattern).Allows(path) {
				t.Errorf("%s refuses %s", c.pattern, path)
			}
		}
		for _, path := range strings.Fields(c.refused) {
			if lease(c.pattern).Allows(path) {
				t.Errorf("%s allows %s", c.pattern, path)
			}
		}
	}
	if !lease().Allows("any/thing") {
		t.Error("no lease must mean everything")
	}
}

func TestOverlapTellsLeasesApart(t *testing.T) {
	for _, pair := range [][2]string{{"api", "apis"}, {"a/b/**", "a/c/**"}, {"**/*.go", "**/*.md"}, {"*.go", "docs"}, {"{a,b}/**", "c/**"}, {"a/*/x", "a/*/y"}, {"t/a*", "t/b*"}} {
		if Overlap(lease(pair[0]), lease(pair[1])) {
			t.Errorf("%s overlaps %s", pair[0], pair[1])
		}
	}
	if Overlap(lease(), lease("**")) || Overlap(lease("**"), lease()) {
		t.Error("a lease that was not declared overlaps")
	}
}

func TestOverlapNeverMissesASharedPath(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	names := []string{"a", "b", "ab", "a.go", "[a]"}
	paths := names
	for _, first := range names {
		for _, second := range names {
			paths = append(paths, first+"/"+second)
			for _, third := range names {
				paths = append(paths, first+"/"+second+"/"+third)
			}
		}
	}
	pieces := []string{"a", "a", "b", "/", "/", "/", "*", "**", "**/", "?", ".go", "./", "[a]", "[!a]", "[a-b]", `\[a\]`, "{a,b}", "{a/b,*}", "{,a}"}
	var tasks []Task
	var allowed [][]bool
	for len(tasks) < 400 {
		var pattern string
		for range 1 + random.IntN(5) {
			pattern += pieces[random.IntN(len(pieces))]
		}
		if _, err := compile(pattern); err != nil {
			continue
		}
		row := make([]bool, len(paths))
		for i, path := range paths {
			row[i] = lease(pattern).Allows(path)
		}
		tasks, allowed = append(tasks, lease("elsewhere", pattern)), append(allowed, row)
	}
	for a := range tasks {
		for b := range tasks {
			for i, path := range paths {
				if allowed[a][i] && allowed[b][i] {
					if !Overlap(tasks[a], lease(tasks[b].Paths[1])) {
						t.Fatalf("%q and %q both allow %s", tasks[a].Paths, tasks[b].Paths[1], path)
					}
					break
				}
			}
		}
	}
}

func BenchmarkOverlap(b *testing.B) {
	left, right := lease("internal/api/**"), lease("internal/web/**")
	for b.Loop() {
		if Overlap(left, right) {
			b.Fatal("they overlap")
		}
	}
}
