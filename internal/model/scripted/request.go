package scripted

import (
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
	wantsUsage bool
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
}

type turn struct {
	Role           string
	Content, Parts content
}

type part struct {
	Text       string
	ImageURL   any `json:"image_url"`
	Source     any
	InlineData any
}

// content is a list of parts, which may be written as one string.
type content []part

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]part)(c))
}

func (t turn) seen() SeenMessage {
	m := SeenMessage{Role: t.Role}
	if t.Role == "model" {
		m.Role = "assistant"
	}
	for _, p := range slices.Concat(t.Content, t.Parts) {
		m.Text += p.Text
		if p.ImageURL != nil || p.Source != nil || p.InlineData != nil {
			m.Images++
		}
	}
	return m
}

func parseRequest(p protocol, r *http.Request, body []byte) (request, error) {
	var wire wireRequest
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
		System:   turn{Content: slices.Concat(wire.System, wire.Instructions, wire.SystemInstruction.Parts)}.seen().Text,
		Body:     body, URL: r.URL.RequestURI(), Header: r.Header,
	}
	for _, t := range slices.Concat(wire.Messages, wire.Input, wire.Contents) {
		switch m := t.seen(); {
		case m.Role == "system" || m.Role == "developer":
			seen.System += m.Text
		case m.Text == "" && m.Images == 0:
			return request{}, errors.New("a message is empty")
		default:
			seen.Messages = append(seen.Messages, m)
		}
	}
	if len(seen.Messages) == 0 {
		return request{}, errors.New("there are no messages")
	}
	return request{seen, wire.StreamOptions.IncludeUsage}, nil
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
