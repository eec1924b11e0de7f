package run

import (
	"slices"
	"time"

	"drydock/internal/event"
	"drydock/internal/policy"
)

// State is a run as its events leave it. Nothing else is kept of a run, so a
// resumed run and one that never stopped take the same next step.
type State struct {
	ID      string
	Started time.Time
	// Spec is how the run was started, with later grants and limits folded in.
	Spec     event.RunStarted
	Attempts []*Attempt
	Answers  []event.Answer
	// OnBase holds what commands did on the base, by their text.
	OnBase   map[string]event.CommandFinished
	Usage    Usage
	Packages []event.Downloaded
	Denials  []event.Denied
	Judged   *event.RunJudged
	Finished bool
	Applied  bool
	// Parked and Interrupted say why an unfinished run stopped.
	Parked      *event.RunParked
	Interrupted *event.RunInterrupted
	// Live says that a process owns the run.
	Live bool

	clock clock
	// seq is the number of the last event that was folded in.
	seq int64
	// applyInDoubt is set between the start and the end of an apply or undo.
	applyInDoubt bool
}

// Attempt is one try at the run's task.
type Attempt struct {
	From     string
	Paid     []event.ModelReplied
	Result   *event.AttemptFinished
	Verified *event.Verified
}

// Usage is what a run's model calls used.
type Usage struct {
	InputTokens  int64 `json:"input_tokens"`
	OutputTokens int64 `json:"output_tokens"`
	CachedTokens int64 `json:"cached_tokens"`
	// Cost is nil when a price is unknown, or nothing was called.
	Cost *float64 `json:"cost_usd"`
	// KnownCost leaves out the calls whose price is unknown.
	KnownCost float64 `json:"-"`
	// Estimated says that a server left out some counts.
	Estimated bool `json:"estimated"`
	Calls     int  `json:"calls"`
}

func (u *Usage) add(call event.ModelMetered) {
	if call.Input+call.Output == 0 {
		return
	}
	switch {
	case u.Calls == 0 || call.Cost == nil:
		u.Cost = call.Cost
	case u.Cost != nil:
		u.Cost = new(*u.Cost + *call.Cost)
	}
	if call.Cost != nil {
		u.KnownCost += *call.Cost
	}
	u.Calls++
	u.InputTokens += call.Input
	u.OutputTokens += call.Output
	u.CachedTokens += call.CacheRead
	u.Estimated = u.Estimated || call.Estimated
}

// Fold takes the run's next event into the state.
func (s *State) Fold(e event.Event) {
	s.seq = e.Seq
	s.clock.fold(e)
	switch data := e.Data.(type) {
	case event.RunStarted:
		s.ID, s.Started, s.Spec, s.OnBase = e.Run, e.Time, data, map[string]event.CommandFinished{}
	case event.RunResumed:
		s.resume(data)
	case event.RunParked:
		s.Parked = &data
	case event.RunInterrupted:
		s.Interrupted, s.Parked = &data, nil
	case event.RunJudged:
		s.Judged = &data
	case event.RunFinished:
		s.Finished = true
	case event.Granted:
		s.Spec.Grants = s.Spec.Grants.With(data.Grants)
		if _, blocked := s.blocked(); blocked {
			s.latest().Verified = nil
		}
	case event.Answer:
		s.Answers = append(s.Answers, data)
	case event.Applying, event.Undoing:
		s.applyInDoubt = true
	case event.Applied:
		s.Applied, s.applyInDoubt = true, false
	case event.Undone:
		s.Applied, s.applyInDoubt = false, false
	default:
		s.foldWork(e.Data)
	}
}

func (s *State) resume(data event.RunResumed) {
	// Another model starts the attempt afresh: the old replies answer other prompts.
	if last := s.latest(); last != nil && last.Result == nil && data.Model != s.Spec.Model {
		last.Paid = nil
	}
	s.Spec.Model, s.Spec.Limits, s.Parked, s.Interrupted = data.Model, data.Limits, nil, nil
}

func (s *State) foldWork(payload event.Payload) {
	switch data := payload.(type) {
	case event.AttemptStarted:
		s.Attempts = append(s.Attempts, &Attempt{From: data.From})
	case event.ModelReplied:
		s.latest().Paid = append(s.latest().Paid, data)
	case event.ModelMetered:
		s.Usage.add(data)
	case event.AttemptFinished:
		s.latest().Result, s.latest().Paid = &data, nil
	case event.Verified:
		s.latest().Verified = &data
	case event.CommandFinished:
		if data.Commit == s.Spec.Base {
			s.OnBase[data.Command] = data
		}
	case event.Downloaded:
		if !slices.ContainsFunc(s.Packages, func(d event.Downloaded) bool { return d.Package == data.Package }) {
			s.Packages = append(s.Packages, data)
		}
	case event.Denied:
		if !slices.ContainsFunc(s.Denials, func(d event.Denied) bool { return d.Reason == data.Reason }) {
			s.Denials = append(s.Denials, data)
		}
	}
}

func (s *State) latest() *Attempt {
	if len(s.Attempts) == 0 {
		return nil
	}
	return s.Attempts[len(s.Attempts)-1]
}

// Head is the newest commit of the run: its result so far, or where it started.
func (s *State) Head() string {
	for _, a := range slices.Backward(s.Attempts) {
		switch {
		case a.Verified != nil:
			return a.Verified.Commit
		case a.Result != nil && a.Result.Commit != "":
			return a.Result.Commit
		}
	}
	return s.Spec.From
}

// verified is what the checks found on Head, or nil.
func (s *State) verified() *event.Verified {
	for _, a := range slices.Backward(s.Attempts) {
		if a.Verified != nil && a.Verified.Commit == s.Head() {
			return a.Verified
		}
	}
	return nil
}

// failure is the command that did not pass on Head.
func (s *State) failure() (event.CommandFinished, bool) {
	if verified := s.verified(); verified != nil {
		return verified.Failure()
	}
	return event.CommandFinished{}, false
}

// LastCommand is how the last command went on Head: the one that did not pass, if any.
func (s *State) LastCommand() event.CommandFinished {
	if verified := s.verified(); verified != nil && len(verified.Results) > 0 {
		return verified.Results[len(verified.Results)-1]
	}
	return event.CommandFinished{}
}

func (s *State) blocked() (event.CommandFinished, bool) {
	failure, failed := s.failure()
	return failure, failed && failure.Outcome == event.Blocked
}

// answerAt is the latest answer at a gate.
func (s *State) answerAt(gate policy.Gate) (event.Answer, bool) {
	for _, answer := range slices.Backward(s.Answers) {
		if slices.Contains(answer.Gates, gate) {
			return answer, true
		}
	}
	return event.Answer{}, false
}

// Revision is what the user asked to have changed at the write gate, if anything.
func (s *State) Revision() string {
	answer, _ := s.answerAt(policy.GateWrite)
	return answer.Text
}

// Phase is where a run stands.
type Phase string

// The phases.
const (
	Running     Phase = "running"
	Waiting     Phase = "waiting"
	Interrupted Phase = "interrupted"
	Finished    Phase = "finished"
)

// Phase says where the run stands.
func (s *State) Phase() Phase {
	switch {
	case s.Finished:
		return Finished
	case s.Parked != nil:
		return Waiting
	case s.Live && s.Interrupted == nil:
		return Running
	}
	return Interrupted
}
