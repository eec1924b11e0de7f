package model

import "encoding/json"

// Tool is a function that the model may call.
type Tool struct {
	Name, Description string
	// Parameters is the JSON Schema of an object; empty for a tool that takes none.
	Parameters json.RawMessage
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	ID, Name string
	// Arguments is JSON text as the model wrote it, so it may be malformed.
	Arguments string
}

// ToolResult answers the call with the same ID.
type ToolResult struct {
	ID, Name, Text string
	Failed         bool
}
