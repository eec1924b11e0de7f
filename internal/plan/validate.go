package plan

import (
	"fmt"
	"slices"
	"strings"

	"drydock/internal/fault"
	"drydock/internal/text"
)

const (
	maxTasks   = 5000
	maxIDBytes = 64
	// noTask is the index of what stands above the first task.
	noTask = -1

	example = "A plan is TOML, with a table for each task:\n  [[task]]\n  id = \"api\"\n  goal = \"Add the export endpoint.\""
)

// flaw is what is wrong with one key of one task.
type flaw struct {
	task       int
	key        string
	cause, fix string
}

// Validate reports the first thing that keeps the plan from running.
func (p Plan) Validate(workers []string) error {
	if found := p.firstFlaw(workers); found != nil {
		return p.explain("the plan", found)
	}
	return nil
}

func (p Plan) explain(place string, f *flaw) error {
	switch {
	case f.task == noTask:
	case fitID(p.Tasks[f.task].ID):
		place += fmt.Sprintf(": task %q", p.Tasks[f.task].ID)
	default:
		place += fmt.Sprintf(": task %d", f.task+1)
	}
	return fault.Usage("bad_plan", "%s: %s", place, f.cause).WithFix("%s", f.fix)
}

func (p Plan) firstFlaw(workers []string) *flaw {
	switch {
	case len(p.Tasks) == 0:
		return &flaw{noTask, "task", "it has no task", example}
	case len(p.Tasks) > maxTasks:
		return &flaw{maxTasks, "", fmt.Sprintf("the plan has %d tasks, and the most is %d", len(p.Tasks), maxTasks), "Merge small tasks, or split the plan into several runs."}
	}
	if found := checksFlaw(p.Checks); found != nil {
		found.task = noTask
		return found
	}
	// Ids become file names, and many file systems ignore case.
	taken := make(map[string]int, len(p.Tasks))
	for i, task := range p.Tasks {
		if found := task.firstFlaw(workers); found != nil {
			found.task = i
			return found
		}
		if first, duplicate := taken[strings.ToLower(task.ID)]; duplicate {
			return &flaw{i, "id", fmt.Sprintf("duplicate id: task %d is already called %q", first+1, p.Tasks[first].ID), "Give each task an id of its own. Case does not tell ids apart."}
		}
		taken[strings.ToLower(task.ID)] = i
	}
	return p.orderFlaw()
}

func (t Task) firstFlaw(workers []string) *flaw {
	switch {
	case t.ID == "":
		return &flaw{key: "id", cause: "it has no id", fix: `Add a short name, such as id = "api".`}
	case !fitID(t.ID):
		return &flaw{key: "id", cause: fmt.Sprintf("the id %.80q cannot name a task", t.ID),
			fix: fmt.Sprintf(`Use up to %d of A-Z, a-z, 0-9, "-", "_" and ".". Start with a letter or digit, and avoid ".." and a final "." or ".lock".`, maxIDBytes)}
	case t.Worker != "" && t.Command != "":
		return &flaw{key: "worker", cause: "it has both a worker and a command", fix: "A command needs no worker. Remove one of the two."}
	case blank(t.Goal) && blank(t.Command):
		return &flaw{key: "goal", cause: "it has neither a goal nor a command", fix: `Add goal = "what to do" for a model, or command = "shell text".`}
	case t.Command != "" && !runnable(t.Command):
		return &flaw{key: "command", cause: "its command is blank or holds a NUL character", fix: "Write the shell text, or remove the key."}
	case t.Worker != "" && !slices.Contains(workers, t.Worker):
		return &flaw{key: "worker", cause: fmt.Sprintf("unknown worker %.80q", t.Worker),
			fix: fmt.Sprintf("Use one of these, or leave the key out: %s.", strings.Join(text.Nearest(t.Worker, workers), ", "))}
	}
	for _, pattern := range t.Paths {
		if _, err := compile(pattern); err != nil {
			return &flaw{key: "paths", cause: fmt.Sprintf("bad glob %.200q: %v", pattern, err),
				fix: `Name files or folders relative to the project, such as "api", "docs/*.md" or "**/*_test.go".`}
		}
	}
	return checksFlaw(t.Checks)
}

// checksFlaw refuses an empty check, which would pass and so prove nothing.
func checksFlaw(checks []string) *flaw {
	for i, check := range checks {
		if !runnable(check) {
			return &flaw{key: "checks", cause: fmt.Sprintf("check %d is blank or holds a NUL character", i+1), fix: "Write the command that must pass, or remove it."}
		}
	}
	return nil
}

func (p Plan) orderFlaw() *flaw {
	index := p.index()
	for i, task := range p.Tasks {
		for _, id := range task.After {
			if _, known := index[id]; !known {
				return &flaw{i, "after", fmt.Sprintf("it comes after the unknown id %.80q%s", id, p.nearestID(id, i)), `List only ids of this plan's tasks in "after".`}
			}
		}
	}
	cycle := p.cycle()
	if cycle == nil {
		return nil
	}
	var ids []string
	for _, i := range append(cycle, cycle[0]) {
		ids = append(ids, p.Tasks[i].ID)
	}
	if len(ids) > 20 {
		ids = slices.Concat(ids[:10], []string{fmt.Sprintf("(%d more)", len(ids)-15)}, ids[len(ids)-5:])
	}
	return &flaw{cycle[0], "after", "it waits for itself, in a cycle: " + strings.Join(ids, " after "), `Remove one of these from its task's "after".`}
}

func (p Plan) nearestID(id string, asker int) string {
	var others []string
	for i, task := range p.Tasks {
		if i != asker {
			others = append(others, task.ID)
		}
	}
	if len(others) == 0 {
		return ""
	}
	return fmt.Sprintf("; the nearest is %q", text.Nearest(id[:min(len(id), maxIDBytes)], others)[0])
}

// fitID reports whether an id is safe on a terminal, as an argument and in a Git ref.
func fitID(id string) bool {
	for i, c := range []byte(id) {
		alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if !alphanumeric && (i == 0 || c != '-' && c != '_' && c != '.') {
			return false
		}
	}
	return id != "" && len(id) <= maxIDBytes && !strings.Contains(id, "..") && !strings.HasSuffix(id, ".") && !strings.HasSuffix(id, ".lock")
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }

func runnable(command string) bool { return !blank(command) && !strings.ContainsRune(command, 0) }
