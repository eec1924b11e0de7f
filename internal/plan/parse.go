package plan

import (
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"drydock/internal/fault"
	"drydock/internal/policy"
	"drydock/internal/text"
)

// Parse reads and validates a plan file. The name is for messages, and workers
// are the names that a task may choose from.
func Parse(name string, data []byte, workers []string) (Plan, error) {
	var p Plan
	if err := policy.DecodeTOML(data, &p); err != nil {
		return Plan{}, fault.Usage("bad_plan", "%s: %w", name, err).WithFix("%s", example)
	}
	found := p.firstFlaw(workers)
	if found == nil {
		return p, nil
	}
	if line := lineOf(data, found.task, found.key); line > 0 {
		name = fmt.Sprintf("%s: line %d", name, line)
	}
	return Plan{}, p.explain(name, found)
}

// lineOf finds a key of the task with that index, or else the task's start. It
// returns 0 if the file has neither.
func lineOf(data []byte, task int, key string) int {
	source, _ := text.Decode(data) // It has been decoded before.
	var parser unstable.Parser
	parser.Reset([]byte(source))
	var place unstable.Range
	current := noTask
	visit := func(pair *unstable.Node) {
		if name := firstKey(pair); current == task && strings.EqualFold(string(name.Data), key) {
			place = name.Raw
		}
	}
	begin := func(start unstable.Range) {
		if current++; current == task {
			place = start
		}
	}
	for parser.NextExpression() {
		switch node := parser.Expression(); {
		case node.Kind != unstable.KeyValue:
			begin(firstKey(node).Raw)
		case strings.EqualFold(string(firstKey(node).Data), "task") && node.Value().Kind == unstable.Array:
			for tables := node.Value().Children(); tables.Next(); {
				begin(tables.Node().Raw)
				for pairs := tables.Node().Children(); pairs.Next(); {
					visit(pairs.Node())
				}
			}
		default:
			visit(node)
		}
	}
	if place.Length == 0 {
		return 0
	}
	return parser.Shape(place).Start.Line
}

func firstKey(node *unstable.Node) *unstable.Node {
	parts := node.Key()
	parts.Next()
	return parts.Node()
}
