package event

import (
	"drydock/internal/plan"
	"drydock/internal/policy"
)

// Question asks for the user's yes at one gate, or at run and packages together.
type Question struct {
	Gates []policy.Gate `json:"gates"`
	// Task is the one whose work asks, if any.
	Task string `json:"task,omitempty"`
	// Commit is the tree that would be run or written.
	Commit string `json:"commit,omitempty"`

	Plan     *plan.Plan `json:"plan,omitempty"`
	Commands []string   `json:"commands,omitempty"`
	// Workers are the outside workers that a yes would start.
	Workers []string `json:"workers,omitempty"`
	// Script is the text of the start script that a command names.
	Script string `json:"script,omitempty"`
	// Files are the model-written files that the commands could execute.
	Files []string `json:"files,omitempty"`

	Registries []string `json:"registries,omitempty"`
	// Packages are the dependencies that the project declares.
	Packages []Package `json:"packages,omitempty"`

	// Grants are those in force or, at the grant gate, those on offer.
	Grants policy.Grants `json:"grants,omitzero"`
	// MayRemember says that the yes can be remembered for the project.
	MayRemember bool `json:"may_remember,omitempty"`
}

// Kind implements Payload.
func (Question) Kind() string { return "gate.asked" }

// Choice is what the user chose at a gate.
type Choice string

// The choices.
const (
	No  Choice = "no"
	Yes Choice = "yes"
	// All is a yes to every sandboxed command of the run.
	All Choice = "all"
	// Remember is a yes that holds for the project for a time.
	Remember Choice = "remember"
	// Offline is a yes to running and a no to packages.
	Offline Choice = "offline"
	// Revise asks for a change to the result in place of writing it.
	Revise Choice = "revise"
	// Edit puts another plan in place of the one that was shown.
	Edit Choice = "edit"
)

// Source is who or what answered.
type Source string

// The sources of an answer.
const (
	ByUser   Source = "question"
	ByFlag   Source = "flag"
	ByMemory Source = "remembered"
	// ByDefault is the no that stands when there is nobody to ask.
	ByDefault Source = "default"
)

// Answer settles gates.
type Answer struct {
	Gates  []policy.Gate `json:"gates"`
	Choice Choice        `json:"choice"`
	By     Source        `json:"by"`
	// Subject identifies what a yes at the run gate covers.
	Subject string `json:"subject,omitempty"`
	// Workers are those of the question. Not even All starts any other.
	Workers []string `json:"workers,omitempty"`
	// Text is what to revise, or the edited plan.
	Text string `json:"text,omitempty"`
}

// Kind implements Payload.
func (Answer) Kind() string { return "gate.answered" }

// Allows reports whether the choice is a yes at the gate.
func (c Choice) Allows(gate policy.Gate) bool {
	return c == Yes || c == All || c == Remember || c == Offline && gate == policy.GateRun
}
