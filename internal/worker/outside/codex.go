package outside

import (
	"fmt"

	"drydock/internal/attempt"
)

const codexConfig = `model_provider = "drydock"
review_model = %s
check_for_update_on_startup = false
web_search = %s

[model_providers.drydock]
name = "drydock"
base_url = %s
env_key = "DRYDOCK_TOKEN"
wire_api = "responses"

[analytics]
enabled = false

[feedback]
enabled = false

[features]
plugins = false
apps = false
hooks = false
unbounded_connection_retries = false
`

func codex() adapter {
	return adapter{family: familyOpenAI, oldest: "0.177.0", npm: "@openai/codex", launch: launchCodex, read: readCodex}
}

func launchCodex(l line) attempt.Program {
	search := "disabled"
	if l.web {
		search = "live"
	}
	return attempt.Program{
		// Its own sandbox cannot start inside ours.
		Argv: []string{"exec", "--json", "--strict-config", "--dangerously-bypass-approvals-and-sandbox", "--skip-git-repo-check",
			"--ephemeral", "--ignore-rules", "-m", l.target.Name, "-"},
		Env:     []string{"DRYDOCK_TOKEN=" + l.token, "CODEX_HOME=" + attempt.InHome(".codex")},
		Private: []string{".codex"},
		Files:   map[string]string{".codex/config.toml": fmt.Sprintf(codexConfig, encode(l.target.Name), encode(search), encode(l.url+"/v1"))},
	}
}

func readCodex(s *session, line []byte) error {
	var e struct {
		Type  string
		Error struct{ Message string }
		Item  struct {
			ID, Type, Text, Command, Tool string
			Output                        string `json:"aggregated_output"`
			ExitCode                      *int   `json:"exit_code"`
			Changes                       []struct{ Path, Kind string }
		}
	}
	err := decode(line, &e)
	switch item := e.Item; e.Type + " " + item.Type {
	case "item.started command_execution":
		s.commandStarts(item.ID, item.Command)
	case "item.completed command_execution":
		s.commandEnds(item.ID, item.Output, item.ExitCode, false)
	case "item.completed file_change":
		for _, change := range item.Changes {
			s.uses(change.Kind, change.Path)
		}
	case "item.started mcp_tool_call", "item.started collab_tool_call":
		s.uses(item.Tool, "")
	case "item.completed agent_message":
		s.says(item.Text)
	case "turn.completed ":
		s.ends(true, "")
	case "turn.failed ": // Plain error events also come in turns that succeed.
		s.ends(false, e.Error.Message)
	}
	return err
}
