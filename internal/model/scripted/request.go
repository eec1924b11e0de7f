package scripted

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"drydock/internal/model"
)

// Seen is a request as the server understood it.
type Seen struct {
	Protocol, Model, Key, System string
	Messages                     []SeenMessage
	// Tools has the names of the tools on offer.
	Tools []string
	Body  []byte
	// URL is the path and query.
	URL    string
	Header http.Header
}

// SeenMessage is one turn. Role is "user" or "assistant" in every protocol.
type SeenMessage struct {
	Role, Text string
	Images     int
	Calls      []model.ToolCall
	// Results of one turn are in one user message, with any text that follows them.
	Results []model.ToolResult
}

type request struct {
	Seen
	wantsUsage, wantsReasoning bool
}

// wireRequest has the fields of all four protocols, whose names do not clash.
type wireRequest struct {
	Model         string
	Stream        bool
	MaxTokens     int `json:"max_tokens"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`

	System, Instructions      content
	SystemInstruction         turn
	Messages, Input, Contents []turn
	Tools                     []wireTool
	Include                   []string

	cacheMarks int
}

type wireTool struct {
	Name                 string
	Function             struct{ Name string }
	FunctionDeclarations []struct{ Name string }
}

func (w wireRequest) toolNames() (names []string) {
	for _, tool := range w.Tools {
		if name := cmp.Or(tool.Name, tool.Function.Name); name != "" {
			names = append(names, name)
		}
		for _, function := range tool.FunctionDeclarations {
			names = append(names, function.Name)
		}
	}
	return names
}

func parseRequest(p protocol, r *http.Request, body []byte) (request, error) {
	wire := wireRequest{cacheMarks: bytes.Count(body, []byte(`"cache_control":`))}
	if err := json.Unmarshal(body, &wire); err != nil {
		return request{}, err
	}
	if err := p.check(r, wire); err != nil {
		return request{}, err
	}
	seen := Seen{
		Protocol: p.name(),
		Model:    cmp.Or(strings.TrimSuffix(r.PathValue("model"), geminiMethod), wire.Model),
		Key:      p.key(r),
		System:   slices.Concat(wire.System, wire.Instructions, wire.SystemInstruction.Parts).text(),
		Tools:    wire.toolNames(),
		Body:     body, URL: r.URL.RequestURI(), Header: r.Header,
	}
	for _, t := range slices.Concat(wire.Messages, wire.Input, wire.Contents) {
		if err := seen.add(t); err != nil {
			return request{}, err
		}
	}
	if len(seen.Messages) == 0 {
		return request{}, errors.New("there are no messages")
	}
	if p == (gemini{}) {
		numberCalls(seen.Messages)
	}
	if err := pairCalls(seen.Messages); err != nil {
		return request{}, err
	}
	return request{seen, wire.StreamOptions.IncludeUsage, slices.Contains(wire.Include, "reasoning.encrypted_content")}, nil
}

func requireStream(asked bool) error {
	if !asked {
		return errors.New("this server only streams")
	}
	return nil
}

func bearerToken(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}
