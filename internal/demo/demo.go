// Package demo is the model of `drydock demo`: a loopback server whose replies
// are a program with a mistake in it, its repair, a plan, and the plan's tasks.
package demo

import (
	"embed"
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
	Objective  = "Leave out small words, and add tests and a manual"
	Disclosure = "This is a demo: the model's replies come from a script that ships with Drydock.\nThe sandbox, the checks, the repair, the merging and the diffs are real."
)

//go:embed script
var script embed.FS

// Server plays the script.
type Server struct{ *scripted.Server }

// Start serves the script, with a pause after each piece of a reply.
func Start(pace time.Duration) (Server, error) {
	// Tasks ask in any order, so their replies wait for words of their goals.
	step := func(name, when string) scripted.Step {
		reply, _ := script.ReadFile("script/" + name + ".md")
		return scripted.Step{Text: string(reply), When: when, ChunkDelay: pace}
	}
	server, err := scripted.Start(
		step("program", ""), step("repair", ""), step("plan", Objective),
		step("stop-words", "out of the chart"), step("tests", "test of counting"), step("manual", "covers the options"),
		scripted.Step{Status: http.StatusBadRequest, ErrorMessage: "the demo's script ends here; more changes need a real model"},
	)
	return Server{server}, err
}

// Environ points the user's environment at the script, and keeps their key from it.
func (s Server) Environ(user []string) []string {
	return append(slices.Clone(user), "OPENAI_BASE_URL="+s.URL()+"/v1", "OPENAI_API_KEY=")
}
