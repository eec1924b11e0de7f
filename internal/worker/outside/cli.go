// Package outside runs other makers' coding agents as workers, inside the
// sandbox and without a key. One driver serves them all; each has a small adapter.
package outside

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drydock/internal/attempt"
	"drydock/internal/fault"
	"drydock/internal/model"
	"drydock/internal/policy"
)

// The families of protocols. Each is named after the provider that defined it.
const (
	familyOpenAI    = "openai"
	familyAnthropic = "anthropic"
	familyGemini    = "gemini"
)

// CLI is an agent that the user has installed.
type CLI struct {
	Name string
	// Argv is the program, and any arguments from the user's config.
	Argv []string
	// Model is the one that the user's config names for it, if any.
	Model string
	adapter
}

// adapter is all that differs between agents.
type adapter struct {
	// family is empty for an agent that speaks them all.
	family string
	// oldest is the first version whose switches are known to hold, and npm the package that has it.
	oldest, npm string
	// env is for every start, even the one that asks for the version.
	env []string
	// launch gives the arguments that follow Argv, the variables and the settings.
	launch func(line) attempt.Program
	// read takes one line of its events. It is nil for an agent that prints plain text.
	read func(*session, []byte) error
}

// line is how an agent reaches its model. The token is no key, and ends with the agent.
type line struct {
	url, token string
	target     model.Target
	// web says that the user lets the provider search the web.
	web bool
}

// All lists the agents that Drydock knows, and then those of the user's config.
func All(config map[string]policy.WorkerConfig) []CLI {
	known := map[string]adapter{"codex": codex(), "claude": claude(), "gemini": gemini(), "opencode": opencode()}
	names := slices.Clone(policy.KnownWorkers)
	for _, name := range slices.Sorted(maps.Keys(config)) {
		if !slices.Contains(names, name) {
			names, known[name] = append(names, name), custom(config[name].Protocol)
		}
	}
	var all []CLI
	for _, name := range names {
		cli := CLI{Name: name, Argv: config[name].Argv, Model: config[name].Model, adapter: known[name]}
		if len(cli.Argv) == 0 {
			cli.Argv = []string{name}
		}
		all = append(all, cli)
	}
	return all
}

func familyOf(protocol model.Protocol) string {
	if protocol == model.Responses || protocol == model.ChatCompletions {
		return familyOpenAI
	}
	return string(protocol)
}

// Speaks reports whether the agent can use a model of that protocol.
func (c CLI) Speaks(protocol model.Protocol) bool {
	return c.family == "" || c.family == familyOf(protocol)
}

// DefaultModel names the default of the agent's own provider, or of any.
func (c CLI) DefaultModel() string {
	if c.family == "" {
		return ""
	}
	return c.family + "/"
}

// Missing is the fault of an agent whose program was not found.
func (c CLI) Missing() error {
	missing := fault.Usage("no_worker", "%s is not installed where a sandbox can see it", c.Argv[0])
	if c.npm == "" {
		return missing.WithFix("Put it on your PATH, or correct argv under [worker.%s] in your config.", c.Name)
	}
	return missing.WithFix("Install it with: npm install -g %s", c.npm)
}

// Version asks the agent, inside a sandbox. One that is too old gives its version and an error.
// An agent of the user's own is not asked, since it may take --version for a task.
func (c CLI) Version(ctx context.Context, site *attempt.Site) (string, error) {
	if c.oldest == "" {
		return "", nil
	}
	said, err := site.AskVersion(ctx, c.Argv, c.env)
	version := regexp.MustCompile(`\d+\.\d+\.\d+`).FindString(said)
	switch {
	case fault.Is(err, "command_not_found"):
		return "", c.Missing()
	case fault.Is(err, "no_version") || fault.Is(err, "command_not_executable"):
		err = fault.Usage("broken_worker", "%s does not start: %w", c.Name, err).WithFix("Install it again with: npm install -g %s", c.npm)
	case err != nil:
	case version == "":
		err = fault.Usage("broken_worker", "%s does not say which version it is", c.Name).WithFix("Install it again with: npm install -g %s", c.npm)
	case slices.Compare(numbers(version), numbers(c.oldest)) < 0:
		err = fault.Usage("old_worker", "%s %s is too old: Drydock needs %s or later", c.Name, version, c.oldest).WithFix("Update it with: npm install -g %s", c.npm)
	}
	return version, err
}

func numbers(version string) (parts []int) {
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part)
		parts = append(parts, n)
	}
	return parts
}

type object = map[string]any

// encode is JSON, whose strings TOML reads too.
func encode(value any) string {
	encoded, _ := json.Marshal(value) // only strings, numbers and their collections get here
	return string(encoded)
}
