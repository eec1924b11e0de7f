package outside

import (
	"cmp"

	"drydock/internal/attempt"
)

func gemini() adapter {
	return adapter{family: familyGemini, oldest: "0.72.0", npm: "@google/gemini-cli", launch: launchGemini, read: readGemini,
		env: []string{"GEMINI_CLI_NO_RELAUNCH=true"}} // saves a second start of Node
}

func launchGemini(l line) attempt.Program {
	// Every side model is one of these, or extends "base".
	var pins []object
	for _, alias := range []string{
		"base", "codebase_investigator-config", "cli_help-config", "agent-history-provider-summarizer",
		"chat-compression-default", "chat-compression-3-pro", "chat-compression-3-flash",
		"chat-compression-3.1-flash-lite", "chat-compression-2.5-pro", "chat-compression-2.5-flash", "chat-compression-2.5-flash-lite",
	} {
		pins = append(pins, object{"match": object{"model": alias}, "modelConfig": object{"model": l.target.Name}})
	}
	webTools := []string{"web_fetch", "google_web_search"}
	if l.web {
		webTools = webTools[:1]
	}
	settings := object{
		"security":     object{"auth": object{"selectedType": "gemini-api-key"}},
		"privacy":      object{"usageStatisticsEnabled": false},
		"telemetry":    object{"enabled": false},
		"general":      object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"hooksConfig":  object{"enabled": false},
		"advanced":     object{"ignoreLocalEnv": true},
		"modelConfigs": object{"customOverrides": pins},
	}
	return attempt.Program{
		// Not GEMINI_CLI_TRUST_WORKSPACE, with which it would obey the project's settings.
		Argv:    []string{"-o", "stream-json", "--approval-mode", "yolo", "--skip-trust", "-m", l.target.Name},
		Env:     []string{"GOOGLE_GEMINI_BASE_URL=" + l.url, "GEMINI_API_KEY=" + l.token},
		Private: []string{".gemini"},
		Files: map[string]string{
			".gemini/settings.json":         encode(settings),
			".gemini/policies/drydock.toml": "[[rule]]\ntoolName = " + encode(webTools) + "\ndecision = \"deny\"\npriority = 999\n",
		},
	}
}

func readGemini(s *session, line []byte) error {
	var e struct {
		Type, Role, Content, Status, Output, Message string
		Tool                                         string `json:"tool_name"`
		ID                                           string `json:"tool_id"`
		Parameters                                   arguments
		Error                                        struct{ Message string }
	}
	err := decode(line, &e)
	switch {
	case e.Type == "message" && e.Role == "assistant":
		s.saysPart(e.Content)
	case e.Type == "tool_use" && e.Tool == "run_shell_command":
		s.commandStarts(e.ID, e.Parameters.Command)
	case e.Type == "tool_use":
		s.uses(e.Tool, e.Parameters.target())
	case e.Type == "tool_result":
		s.commandEnds(e.ID, cmp.Or(e.Output, e.Error.Message), nil, e.Status != "success")
	case e.Type == "error":
		s.ends(false, e.Message)
	case e.Type == "result": // It exits 0 after a broken stream.
		s.ends(e.Status == "success", cmp.Or(e.Error.Message, s.failure, e.Status))
	}
	return err
}
