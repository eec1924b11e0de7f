// Package demo is the model of `drydock demo`: a loopback server with two
// replies, a program with a mistake in it and then the repair.
package demo

import (
	_ "embed"
	"net/http"
	"slices"
	"time"

	"drydock/internal/model/scripted"
)

// What the tour asks for, and what it admits.
const (
	Model      = "openai/" + scripted.Model
	Folder     = "wordchart"
	Prompt     = "A command that draws a bar chart of the most common words in a text"
	Disclosure = "This is a demo: the model's replies come from a script that ships with Drydock.\nThe sandbox, the check, the repair and the diff are real."
)

var (
	//go:embed script/program.md
	program string
	//go:embed script/repair.md
	repair string
)

// Server plays the script.
type Server struct{ *scripted.Server }

// Start serves the script, with a pause after each piece of a reply.
func Start(pace time.Duration) (Server, error) {
	server, err := scripted.Start(
		scripted.Step{Text: program, ChunkDelay: pace},
		scripted.Step{Text: repair, ChunkDelay: pace},
		scripted.Step{Status: http.StatusBadRequest, ErrorMessage: "the demo's script ends here; more changes need a real model"},
	)
	return Server{server}, err
}

// Environ points the user's environment at the script, and keeps their key from it.
func (s Server) Environ(user []string) []string {
	return append(slices.Clone(user), "OPENAI_BASE_URL="+s.URL()+"/v1", "OPENAI_API_KEY=")
}
