package outside

import (
	"cmp"
	"encoding/json"

	"drydock/internal/attempt"
)

func claude() adapter {
	return adapter{family: familyAnthropic, oldest: "2.1.358", npm: "@anthropic-ai/claude-code", launch: launchClaude, read: readClaude}
}

func launchClaude(l line) attempt.Program {
	env := []string{
		"ANTHROPIC_BASE_URL=" + l.url, "ANTHROPIC_API_KEY=" + l.token, "CLAUDE_CONFIG_DIR=" + attempt.InHome(".claude"),
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1",
	}
	for _, side := range []string{"ANTHROPIC_DEFAULT_HAIKU_MODEL", "ANTHROPIC_DEFAULT_SONNET_MODEL", "ANTHROPIC_DEFAULT_OPUS_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL"} {
		env = append(env, side+"="+l.target.Name)
	}
	webTools := "WebFetch,WebSearch"
	if l.web {
		webTools = "WebFetch"
	}
	return attempt.Program{
		Argv: []string{"-p", "--output-format", "stream-json", "--verbose", "--dangerously-skip-permissions", "--setting-sources", "user",
			"--strict-mcp-config", "--no-session-persistence", "--disallowedTools", webTools, "--model", l.target.Name},
		Env:     env,
		Private: []string{".claude"},
	}
}

func readClaude(s *session, line []byte) error {
	var e struct {
		Type, Subtype, Result string
		IsError               bool `json:"is_error"`
		Message               struct {
			Content []struct {
				Type, Text, ID, Name string
				Input                arguments
				ToolUseID            string `json:"tool_use_id"`
				IsError              bool   `json:"is_error"`
				Content              json.RawMessage
			}
		}
	}
	err := decode(line, &e)
	for _, block := range e.Message.Content {
		switch {
		case block.Type == "text" && e.Type == "assistant":
			s.says(block.Text)
		case block.Type == "tool_use" && block.Name == "Bash":
			s.commandStarts(block.ID, block.Input.Command)
		case block.Type == "tool_use":
			s.uses(block.Name, block.Input.target())
		case block.Type == "tool_result":
			var output string
			_ = json.Unmarshal(block.Content, &output) // a command's is a string
			s.commandEnds(block.ToolUseID, output, nil, block.IsError)
		}
	}
	if e.Type == "result" { // A failed request has the subtype "success" too.
		s.ends(e.Subtype == "success" && !e.IsError, cmp.Or(e.Result, e.Subtype))
	}
	return err
}
