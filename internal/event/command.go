package event

import "drydock/internal/policy"

// Role is why a command runs.
type Role string

// The roles.
const (
	RoleSetup Role = "setup"
	RoleCheck Role = "check"
	// RoleBaseline is a check on the base, before the change.
	RoleBaseline Role = "baseline"
	// RoleConfirm is a check run again after versions were pinned.
	RoleConfirm Role = "confirm"
	// RoleWork is a worker's own command. It names no commit, since the worker
	// may have changed all around it: its result proves nothing.
	RoleWork Role = "work"
)

// CommandStarted comes just before a command runs in a sandbox.
type CommandStarted struct {
	Role    Role   `json:"role"`
	Command string `json:"command"`
	Commit  string `json:"commit"`
	// Direct says that the output goes straight to the user, so displays skip it.
	Direct bool `json:"direct,omitempty"`
}

// Kind implements Payload.
func (CommandStarted) Kind() string { return "command.started" }

// Output is a piece of a command's output, as plain text.
type Output struct {
	Stream string `json:"stream"`
	Text   string `json:"text"`
}

// Kind implements Payload.
func (Output) Kind() string { return "command.output" }

// ProgramStarted says that the project's program serves on Port or, with no
// port, waits for input. Address is where the user can reach it.
type ProgramStarted struct {
	Port    int    `json:"port,omitempty"`
	Address string `json:"address,omitempty"`
}

// Kind implements Payload.
func (ProgramStarted) Kind() string { return "command.ready" }

// Outcome is how a command ended.
type Outcome string

// The outcomes.
const (
	Passed Outcome = "passed"
	// Failed is a failure on the command's own merits.
	Failed Outcome = "failed"
	// Blocked is a failure for want of something that the sandbox lacks or
	// denies. It is never sent back for healing.
	Blocked Outcome = "blocked"
)

// CommandFinished is a command's result, with the end of each stream.
type CommandFinished struct {
	Role     Role    `json:"role"`
	Command  string  `json:"command"`
	Commit   string  `json:"commit"`
	Outcome  Outcome `json:"outcome"`
	ExitCode int     `json:"exit_code"`
	// Limit is the flag of the limit that ended it, if one did.
	Limit string `json:"limit,omitempty"`
	// Detail completes a sentence about the command: "exited with code 2".
	Detail    string     `json:"detail"`
	Seconds   float64    `json:"seconds"`
	Stdout    string     `json:"stdout"`
	Stderr    string     `json:"stderr"`
	Obstacles []Obstacle `json:"obstacles,omitempty"`
}

// Kind implements Payload.
func (CommandFinished) Kind() string { return "command.finished" }

// Obstacle is something that a command wanted and did not get.
type Obstacle struct {
	Reason
	// Grants would remove it, if any can.
	Grants policy.Grants `json:"grants,omitzero"`
	// Packages says that a yes at the packages gate would.
	Packages bool `json:"packages,omitempty"`
}

// Denied is an obstacle that the gateway put up.
type Denied Obstacle

// Kind implements Payload.
func (Denied) Kind() string { return "network.denied" }

// Requesting comes before a request leaves the gateway.
type Requesting struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	// Credential says that the user's login for the registry is attached.
	Credential bool `json:"credential,omitempty"`
}

// Kind implements Payload.
func (Requesting) Kind() string { return "network.requesting" }

// Verified is what the checks found on Commit, which includes any lock files
// that they left. Results end at the first command that did not pass.
type Verified struct {
	Commit  string            `json:"commit"`
	Results []CommandFinished `json:"results"`
	// Declined says that the user did not let the checks run.
	Declined bool `json:"declined,omitempty"`
}

// Kind implements Payload.
func (Verified) Kind() string { return "verified" }

// Failure is the command that did not pass, if there is one.
func (v Verified) Failure() (CommandFinished, bool) {
	for _, result := range v.Results {
		if result.Outcome != Passed {
			return result, true
		}
	}
	return CommandFinished{}, false
}
