package inference

import (
	"slices"
	"strings"
)

// clientTools are the types of tool that the worker runs itself, in its sandbox, or that
// only search the request's own tools. Anthropic's types end in a date, which is left off.
var clientTools = map[string][]string{
	"responses": {"function", "custom", "namespace", "local_shell", "shell", "apply_patch", "computer", "computer_use_preview", "tool_search"},
	"chat":      {"function", "custom"},
	"anthropic": {"", "custom", "bash", "text_editor", "computer", "memory", "tool_search_tool_regex", "tool_search_tool_bm25"},
	"gemini":    {"functiondeclarations", "computeruse"},
}

const runsAtProvider = "the tool %s runs at the provider, which can reach the web"

func (in *inspection) checkTool(tool object) *Refusal {
	if in.protocol == "gemini" { // A tool's kinds are the names of its fields.
		for _, f := range tool {
			if !slices.Contains(clientTools[in.protocol], f.folded) && string(f.value) != "null" {
				in.needsWeb(runsAtProvider, quote(f.name))
			}
		}
		return nil
	}
	kind := tool.get("type").text()
	environment, refusal := tool.get("environment").fields()
	if refusal != nil {
		return refusal
	}
	hosted := kind == "shell" && tool.get("environment").isSet() && environment.get("type").text() != "local"
	if hosted || !in.isClientTool(kind) {
		in.needsWeb(runsAtProvider, quote(kind))
	}
	if named := tool.get("model"); named.isSet() { // Some tools consult a second model.
		return in.checkModel(named.text())
	}
	return nil
}

func (in *inspection) isClientTool(kind string) bool {
	if i := strings.LastIndex(kind, "_20"); in.protocol == "anthropic" && i > 0 && strings.Trim(kind[i+1:], "0123456789") == "" {
		kind = kind[:i]
	}
	return slices.Contains(clientTools[in.protocol], kind)
}

// checkToolChoice is for Responses, where a choice can name a hosted tool.
func (in *inspection) checkToolChoice(choice value) *Refusal {
	if in.protocol != "responses" || !choice.is('{') {
		return nil
	}
	o, refusal := choice.fields()
	switch {
	case refusal != nil:
		return refusal
	case o.get("type").text() == "allowed_tools":
		return in.walk(field{"tools", "tools", o.get("tools")}, o, 1)
	}
	return in.checkTool(o)
}
