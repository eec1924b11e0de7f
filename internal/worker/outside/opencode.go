package outside

import (
	"cmp"

	"drydock/internal/attempt"
	"drydock/internal/model"
)

func opencode() adapter {
	return adapter{oldest: "1.19.0", npm: "opencode-ai", launch: launchOpencode, read: readOpencode}
}

func launchOpencode(l line) attempt.Program {
	client, route := map[model.Protocol]string{
		model.ChatCompletions: "openai-compatible", model.Responses: "openai", model.Anthropic: "anthropic", model.Gemini: "google",
	}[l.target.Protocol], "/v1"
	if l.target.Protocol == model.Gemini {
		route = "/v1beta"
	}
	name := "drydock/" + l.target.Name
	config := object{
		"autoupdate": false, "share": "disabled", "snapshot": false, "model": name, "small_model": name,
		"enabled_providers": []string{"drydock"},
		"permission":        object{"webfetch": "deny", "websearch": "deny", "codesearch": "deny"},
		"provider": object{"drydock": object{
			"npm":     "@ai-sdk/" + client,
			"options": object{"baseURL": l.url + route, "apiKey": "{env:DRYDOCK_TOKEN}"},
			"models":  object{l.target.Name: object{"limit": object{"context": l.target.Window, "output": l.target.MaxOutput}}},
		}},
	}
	env := []string{"DRYDOCK_TOKEN=" + l.token, "OPENCODE_CONFIG_CONTENT=" + encode(config)}
	for _, feature := range []string{"MODELS_FETCH", "AUTOUPDATE", "PROJECT_CONFIG", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE", "EXTERNAL_SKILLS"} {
		env = append(env, "OPENCODE_DISABLE_"+feature+"=1")
	}
	return attempt.Program{
		// The title saves a request.
		Argv:    []string{"run", "--format", "json", "--auto", "--pure", "--title", "task", "-m", name},
		Env:     env,
		Private: []string{".local/share/opencode", ".local/state/opencode", ".cache/opencode"},
		// It would download packages of its own into a folder of settings that it can write.
		Sealed: []string{".config/opencode"},
		Files:  map[string]string{".config/opencode/.gitignore": "\n"},
	}
}

func readOpencode(s *session, line []byte) error {
	var e struct {
		Type string
		Part struct {
			Text, Tool, Reason, CallID string
			State                      struct {
				Status, Output, Error string
				Input                 arguments
				Metadata              struct{ Exit *int }
			}
		}
		Error struct {
			Name string
			Data struct{ Message string }
		}
	}
	err := decode(line, &e)
	switch part, state := e.Part, e.Part.State; {
	case e.Type == "text":
		s.says(part.Text)
	case e.Type == "tool_use" && part.Tool == "bash": // It tells of a call only afterwards.
		s.commandStarts(part.CallID, state.Input.Command)
		s.commandEnds(part.CallID, cmp.Or(state.Output, state.Error), state.Metadata.Exit, state.Status != "completed")
	case e.Type == "tool_use":
		s.uses(part.Tool, state.Input.target())
	case e.Type == "step_start":
		s.ends(false, "")
	case e.Type == "step_finish": // There is no closing event.
		s.ends(part.Reason == "stop", "its last step ended with "+encode(part.Reason))
	case e.Type == "error":
		s.ends(false, cmp.Or(e.Error.Data.Message, e.Error.Name))
	}
	return err
}
