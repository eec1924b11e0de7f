package run

import (
	"time"

	"drydock/internal/event"
	"drydock/internal/policy"
)

// taskID names the one task of new, edit and exec.
const taskID = "main"

// Report is a run's JSON object. Its keys are a promise to other programs.
type Report struct {
	Run      string             `json:"run"`
	State    Phase              `json:"state"`
	Verdict  *policy.Verdict    `json:"verdict"`
	Applied  bool               `json:"applied"`
	Reasons  []event.Reason     `json:"reasons"`
	Base     string             `json:"base"`
	Commit   *string            `json:"commit"`
	Branch   *string            `json:"branch"`
	Files    []event.File       `json:"files"`
	Tasks    []TaskReport       `json:"tasks"`
	Checks   []CheckReport      `json:"checks"`
	Usage    Usage              `json:"usage"`
	Command  event.Job          `json:"command"`
	Goal     string             `json:"goal"`
	Project  string             `json:"project"`
	Started  time.Time          `json:"started"`
	Model    *string            `json:"model"`
	Revises  *string            `json:"revises"`
	Grants   policy.Grants      `json:"grants"`
	Packages []event.Downloaded `json:"packages"`
	Denials  []event.Denied     `json:"denials"`
}

// TaskReport is one task of a Report. Summary is the worker's own, and advisory.
type TaskReport struct {
	ID       string `json:"id"`
	State    string `json:"state"`
	Attempts int    `json:"attempts"`
	Summary  string `json:"summary"`
}

// CheckReport is one check of a Report, as it went on the final tree.
type CheckReport struct {
	Command  string        `json:"command"`
	ExitCode int           `json:"exit_code"`
	Stdout   string        `json:"stdout"`
	Stderr   string        `json:"stderr"`
	Outcome  event.Outcome `json:"outcome"`
	Detail   string        `json:"detail"`
	Seconds  float64       `json:"seconds"`
}

// Report describes the run. Lists are empty, never null.
func (s *State) Report() Report {
	report := Report{
		Run: s.ID, State: s.Phase(), Applied: s.Applied, Base: s.Spec.Base, Usage: s.Usage, Grants: s.Spec.Grants,
		Command: s.Spec.Job, Goal: s.Spec.Goal, Project: s.Spec.Project, Started: s.Started,
		Model: orNull(s.Spec.Model), Revises: orNull(s.Spec.Revises),
		Reasons: s.reasons(), Files: []event.File{}, Tasks: []TaskReport{s.taskReport()}, Checks: []CheckReport{},
		Packages: append([]event.Downloaded{}, s.Packages...), Denials: append([]event.Denied{}, s.Denials...),
	}
	if s.Judged != nil {
		report.Verdict, report.Commit = &s.Judged.Verdict, orNull(s.Judged.Commit)
		report.Files = append(report.Files, s.Judged.Files...)
	}
	if verified := s.verified(); verified != nil {
		for _, r := range verified.Results {
			if r.Role != event.RoleSetup || r.Outcome != event.Passed {
				report.Checks = append(report.Checks, CheckReport{r.Command, r.ExitCode, r.Stdout, r.Stderr, r.Outcome, r.Detail, r.Seconds})
			}
		}
	}
	return report
}

func orNull(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func (s *State) reasons() []event.Reason {
	reasons := []event.Reason{}
	if s.Judged != nil {
		reasons = append(reasons, s.Judged.Reasons...)
	}
	switch {
	case s.Phase() == Waiting:
		reasons = append(reasons, reason("waiting", "the %s question has no answer yet", s.Parked.Gates[0]))
	case s.Phase() == Interrupted && s.Interrupted != nil:
		reasons = append(reasons, s.Interrupted.Reason)
	case s.Phase() == Interrupted:
		reasons = append(reasons, reason("interrupted", "its process ended before the run did"))
	}
	return reasons
}

func (s *State) taskReport() TaskReport {
	task := TaskReport{ID: taskID, State: "running", Attempts: len(s.Attempts)}
	for _, a := range s.Attempts {
		if a.Result != nil && task.Summary == "" {
			task.Summary = a.Result.Summary
		}
	}
	switch {
	case len(s.Attempts) == 0:
		task.State = "queued"
	case s.Judged == nil:
	case s.Judged.Verdict == policy.Rejected:
		task.State = "failed"
	default:
		task.State = "landed"
	}
	return task
}
