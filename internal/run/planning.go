package run

import (
	"context"
	"slices"

	"drydock/internal/event"
	"drydock/internal/fault"
	"drydock/internal/plan"
	"drydock/internal/policy"
	"drydock/internal/text"
)

// DefaultJobs is how many tasks run at once.
const DefaultJobs = 4

// hasPlan holds for a run of several tasks. Any other has one, whose checks are the run's.
func (s *State) hasPlan() bool { return s.Spec.Job == event.JobRun }

func (s *State) soleLane() *Lane { return s.Tasks[0].Rounds[0].Lanes[0] }

func needsModel(p *plan.Plan) bool {
	return p == nil || slices.ContainsFunc(p.Tasks, func(t plan.Task) bool { return t.Command == "" })
}

// goalOf stands for the objective of a plan that came without one.
func goalOf(p plan.Plan) string {
	var ids []string
	for _, t := range p.Tasks {
		ids = append(ids, t.ID)
	}
	return "Carry out the tasks " + text.List(ids, 20)
}

// PlanFile is the plan as a file that would run the same checks. A file's checks
// replace the project's own, so those are written into it.
func (s *State) PlanFile() string {
	file := *s.Plan
	if len(file.Checks) > 0 {
		file.Checks = nil
		for _, check := range s.recipe().Checks {
			if !check.Starts { // as a plain check, a server would never end
				file.Checks = append(file.Checks, check.Text)
			}
		}
	}
	return file.TOML()
}

// checkPlan refuses a plan that this run could not carry out as it is written.
func (r *run) checkPlan(p plan.Plan, noRun bool) error {
	texts := slices.Clone(p.Checks)
	for _, t := range p.Tasks {
		if texts = append(append(texts, t.Command), t.Checks...); noRun && t.Command != "" {
			return fault.Usage("bad_plan", "task %s is a command, and --no-run runs nothing", t.ID).WithFix("Leave out one of them.")
		}
	}
	for _, command := range texts {
		if masked := r.masker.MaskString(command); masked != command {
			return fault.Usage("bad_plan", "`%s` holds a secret, which would not be stored", masked).WithFix("Grant it with --env NAME, and write $NAME in the plan.")
		}
	}
	return nil
}

func (r *run) takePlan(context.Context) error {
	return r.recordPlan("the planner's plan", last(r.state.planner.Attempts).Result.Plan)
}

func (r *run) recordPlan(name, source string) error {
	parsed, err := plan.Parse(name, []byte(source), r.manager.WorkerNames())
	if err == nil {
		err = r.checkPlan(parsed, r.state.Spec.NoRun)
	}
	if err == nil {
		err = checkOutside(r.state.Spec, &parsed)
	}
	if err != nil {
		return err
	}
	return r.record(event.Planned{Plan: parsed})
}

// approvePlan is the run gate for a plan. A yes covers its commands and checks.
func (r *run) approvePlan(ctx context.Context) error {
	s := r.state
	q, err := r.question(ctx, s.Spec.From)
	if err != nil {
		return err
	}
	if q.Plan, q.Workers = s.Plan, outsideWorkers(s.Spec, s.Plan); !s.Spec.NoRun {
		for _, command := range slices.Concat(s.Spec.Recipe.Setup, s.recipe().Checks) {
			q.Commands = append(q.Commands, command.Text)
		}
	}
	answer, err := r.passRunGate(ctx, q)
	switch {
	case err != nil:
		return err
	case answer.Choice == event.Edit:
		if err = r.recordPlan("the edited plan", answer.Text); fault.Is(err, "bad_plan") {
			return r.record(event.Notice{Message: "The edit was not taken: " + err.Error() + ". " + fault.Explain(err).Fix})
		}
		return err
	case answer.Choice.Allows(policy.GateRun):
		return r.record(event.PlanApproved{})
	}
	return r.record(event.RunJudged{Verdict: policy.Rejected, Reasons: []event.Reason{reason("plan_declined", "you declined the plan, so nothing was done")}})
}
