package outside

import (
	"path"
	"slices"
	"strings"

	"drydock/internal/policy"
	"drydock/internal/secret"
)

// agentSettings are where agents look for settings, hooks, plugins and skills.
// They read each other's, so all are hidden from all.
var agentSettings = []string{
	".agents", ".claude", ".claude.json", ".codex", ".cursor", ".gemini", ".mcp.json", ".opencode", "opencode.json", "opencode.jsonc",
}

// hiddenFrom says what of the project an agent must not find. As with the
// built-in agent, a request that names an instruction file shows it.
func hiddenFrom(goal string) func(file string, isDir bool) bool {
	return func(file string, isDir bool) bool {
		name := strings.ToLower(path.Base(file))
		switch {
		case slices.Contains(agentSettings, name) || strings.HasPrefix(name, ".aider"):
			return true
		case policy.InstructsAgents(file):
			return !strings.Contains(goal, path.Base(file))
		}
		return !isDir && strings.HasPrefix(name, ".env") && secret.IsSecretFile(name)
	}
}
