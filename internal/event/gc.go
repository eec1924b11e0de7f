package event

// RunRemoved comes before gc takes a run's output, commits and undo data. Its
// records stay, so that the audit log still verifies.
type RunRemoved struct {
	// Branch names the run's branch if that is to be deleted too.
	Branch string `json:"branch,omitempty"`
}

// Kind implements Payload.
func (RunRemoved) Kind() string { return "run.removed" }
