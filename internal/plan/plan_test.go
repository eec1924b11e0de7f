package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"drydock/internal/fault"
	"drydock/internal/text"
)

var workers = []string{"agent", "reply"}

const sample = `checks = ["go test ./..."]

[[task]]
id = "api"
goal = """
Add the export endpoint.
Keep the café open."""
paths = ["api/**"]
after = ["schema"]
worker = "agent"

[[task]]
id = "schema"
command = 'echo "x" > schema.sql'
`

func TestParseAndPrint(t *testing.T) {
	windows := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(sample, "\n", "\r\n"))) {
		windows = append(windows, byte(unit), byte(unit>>8))
	}
	for _, data := range [][]byte{[]byte(sample), windows} {
		p, err := Parse("plan.toml", data, workers)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(sample, p.TOML()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestBadPlansNameThePlace(t *testing.T) {
	task := func(id, rest string) string { return fmt.Sprintf("[[task]]\nid = %q\ngoal = \"g\"\n%s\n", id, rest) }
	cases := map[string]struct{ source, want string }{
		"empty":            {"# nothing\n", "p.toml: it has no task"},
		"syntax":           {"[[task]]\nid = api\n", "p.toml: line 2: "},
		"fence":            {"```toml\n" + task("a", ""), "line 1: a Markdown fence"},
		"no-break space":   {"[[task]]\nid =\u00a0\"a\"\n", "line 2: U+00A0 only looks like a space"},
		"curly quotes":     {"[[task]]\nid = “a”\n", "line 2: “ is a typographic quote"},
		"unknown key":      {task("a", `path = ["x"]`), `line 4: unknown key "path"; the nearest valid key is "paths"`},
		"wrong type":       {task("a", `after = "b"`), `line 4: "after" must be a list`},
		"no id":            {task("a", "") + "[[task]]\ngoal = \"g\"\n", "line 5: task 2: it has no id"},
		"duplicate":        {task("a", "") + task("A", ""), `line 6: task "A": duplicate id: task 1 is already called "a"`},
		"unknown id":       {task("schema", "") + task("ui", "") + task("b", `after = ["shema"]`), `line 12: task "b": it comes after the unknown id "shema"; the nearest is "schema"`},
		"cycle":            {task("z", `after = ["a"]`) + task("a", `after = ["b"]`) + task("b", `after = ["c"]`) + task("c", `after = ["a"]`), `line 8: task "a": it waits for itself, in a cycle: a after b after c after a`},
		"own dependency":   {task("a", `after = ["a"]`), "cycle: a after a"},
		"unknown worker":   {task("a", `worker = "agnet"`), `line 4: task "a": unknown worker "agnet"`},
		"worker, command":  {task("a", "worker = \"agent\"\ncommand = \"x\""), `line 4: task "a": it has both`},
		"nothing to do":    {"[[task]]\nid = \"a\"\ngoal = \" \"\n", `line 3: task "a": it has neither`},
		"blank command":    {task("a", `command = " "`), "line 4: task \"a\": its command is blank"},
		"blank check":      {"\nchecks = [\"\"]\n" + task("a", `checks = ["x"]`), "p.toml: line 2: check 1 is blank"},
		"blank task check": {task("a", `checks = ["x", " "]`), `line 4: task "a": check 2 is blank`},
		"inline tables":    {"task = [\n{id = \"a\", goal = \"g\"},\n{id = \"b\"},\n]\n", `line 3: task "b": it has neither`},
		"too many":         {strings.Repeat(task("a", ""), maxTasks+1), "line 20001: task \"a\": the plan has 5001 tasks"},
	}
	for _, id := range []string{"a b", "-a", "a/b", "a..b", "a.", "a.lock", "a\u202e", "a\n", strings.Repeat("a", 65)} {
		cases["id "+id] = struct{ source, want string }{task(id, ""), "line 2: task 1: the id "}
	}
	for _, pattern := range []string{"", "a[", "{a,b", "/etc", "~/x", "C:/x", "../x", "a/../../x", "{a,..}/x", "{a,}", ".git/hooks", `src\api`, `src\**`, "!a", "a ", "a[/]b", strings.Repeat("{a,b}", 9)} {
		cases["glob "+pattern] = struct{ source, want string }{task("a", fmt.Sprintf("paths = [%q]", pattern)), `line 4: task "a": bad glob `}
	}
	for name, c := range cases {
		_, err := Parse("p.toml", []byte(c.source), workers)
		if err == nil {
			t.Errorf("%s: accepted", name)
			continue
		}
		got := fault.Explain(err)
		if got.Code != "bad_plan" || !got.Usage || got.Fix == "" || !strings.Contains(got.Cause, c.want) || got.Cause != text.Line(got.Cause) {
			t.Errorf("%s: got %q (%s), want %q", name, got.Cause, got.Code, c.want)
		}
	}
}

func TestLongestChain(t *testing.T) {
	var p Plan
	for i := range maxTasks {
		p.Tasks = append(p.Tasks, Task{ID: fmt.Sprint("t", i), Goal: "g", After: []string{fmt.Sprint("t", (i+1)%maxTasks)}})
	}
	if err := p.Validate(nil); err == nil || len(err.Error()) > 400 || !strings.HasSuffix(err.Error(), "t4999 after t0") {
		t.Errorf("a long cycle gave %v", err)
	}
	p.Tasks[maxTasks-1].After = nil
	read, err := Parse("p", []byte(p.TOML()), nil)
	if err != nil {
		t.Fatal(err)
	}
	if order := read.Ordered(); len(order) != maxTasks || order[0].ID != "t4999" {
		t.Errorf("%d tasks, from %s", len(order), order[0].ID)
	}
}

func TestOrderedTakesTheFirstFreeTask(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var p Plan
		for i := range 1 + random.IntN(9) {
			task := Task{ID: fmt.Sprint(i)}
			for range min(i, random.IntN(3)) {
				task.After = append(task.After, fmt.Sprint(random.IntN(i)))
			}
			p.Tasks = slices.Insert(p.Tasks, random.IntN(i+1), task)
		}
		var want []Task
		done := map[string]bool{}
		for range p.Tasks {
			next := p.Tasks[slices.IndexFunc(p.Tasks, func(task Task) bool {
				return !done[task.ID] && !slices.ContainsFunc(task.After, func(id string) bool { return !done[id] })
			})]
			want, done[next.ID] = append(want, next), true
		}
		if diff := cmp.Diff(want, p.Ordered()); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestTOMLRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", " ", "\n", "\r\n", "\t", `"`, `"""`, "'", "'''", `\`, "é", "\x1b[2J", "\x7f", "\u202e", "\ufeff", "\U000E0041", "#", "[[task]]", strings.Repeat("x", 60)}
	word := func() string {
		parts := []string{"w"}
		for range random.IntN(5) {
			parts = slices.Insert(parts, random.IntN(len(parts)+1), pieces[random.IntN(len(pieces))])
		}
		return strings.Join(parts, "")
	}
	for range 3000 {
		p := Plan{Checks: []string{word()}, Tasks: []Task{{ID: "a", Goal: word(), Acceptance: []string{word(), word()}, Command: word()}}}
		printed := p.TOML()
		read, err := Parse("p", []byte(printed), nil)
		if diff := cmp.Diff(p, read); err != nil || diff != "" || printed != text.Visible(printed) {
			t.Fatalf("%q\n%v\n%s", printed, err, diff)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for _, count := range []int{500, 5000} {
		var p Plan
		for i := range count {
			p.Tasks = append(p.Tasks, Task{ID: fmt.Sprint("t", i), Goal: "g", Paths: []string{fmt.Sprintf("pkg/p%d/**", i)}, After: []string{fmt.Sprint("t", i/2)}})
		}
		p.Tasks[0].After = nil
		data := []byte(p.TOML())
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				if _, err := Parse("p", data, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
