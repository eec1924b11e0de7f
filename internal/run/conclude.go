package run

import (
	"slices"

	"drydock/internal/event"
	"drydock/internal/text"
)

// A lane's standing when it has ended. A race goes to the best, and then to the worker named first.
const (
	unfit = iota
	failsRunsChecks
	unchanged
	blocked
	sound
)

// conclude ends a round whose lanes have all ended.
func (s *State) conclude(t *Task) event.Payload {
	round := t.round()
	best, standing, why := round.Lanes[0], -1, event.Reason{}
	for _, l := range round.Lanes {
		if its, problem := s.standing(l); its > standing {
			best, standing, why = l, its, problem
		}
	}
	switch repair := round.Repair; {
	case standing > unfit:
		return event.TaskDone{Lane: best.index, Commit: best.head()}
	case repair == nil || repair.Outdated != "":
		why.Message = "task " + t.ID + " did not land: " + why.Message
	case repair.Keep:
		return event.TaskDone{Commit: round.From}
	case repair.Check != nil:
		why = reason("breaks_check", "task %s did not land: with its change to %s, `%s` fails, and the repair failed too: %s",
			t.ID, text.List(repair.Paths, 10), repair.Check.Text, why.Message)
	default:
		why = reason("conflict", "task %s did not land: it conflicts with an earlier task in %s, and the repair failed: %s", t.ID, text.List(repair.Paths, 10), why.Message)
	}
	return event.TaskFailed{Reason: why}
}

// standing also says why a lane is unfit.
func (s *State) standing(l *Lane) (int, event.Reason) {
	last, changed := l.latest(), l.head() != l.round.From
	failure, failed := failureIn(l.verified())
	_, onlyChoose := s.laneChecks(l)
	switch {
	case last.Result.Blocked != nil:
		why := reason(codeTaskBlocked, "`%s` %s", last.Result.Blocked.Command, last.Result.Blocked.Detail)
		for _, obstacle := range last.Result.Blocked.Obstacles {
			why.Message += "; " + WithGrant(obstacle).Message
		}
		return unfit, why
	case failure.Outcome == event.Failed && !onlyChoose:
		return unfit, reason("task_failed", "`%s` %s", failure.Command, failure.Detail)
	case !changed && last.Breach != nil:
		return unfit, reason("lease_breach", "it changed %s, outside its lease", text.List(last.Breach.Paths, 10))
	case !changed && last.Result.Unusable != nil:
		return unfit, reason("task_failed", "%s", last.Result.Unusable.Problem)
	case !changed && (last.Result.GaveUp || l.round.Repair != nil && l.task.Command == ""):
		return unfit, reason("task_failed", "its worker changed nothing")
	case failure.Outcome == event.Failed:
		return failsRunsChecks, event.Reason{}
	case !changed:
		return unchanged, event.Reason{}
	case failed:
		return blocked, event.Reason{}
	}
	return sound, event.Reason{}
}

// taskReasons are what the verdict says of the tasks. Those that are flagged
// keep it from being ready; notes tell of trouble that was mended.
func (s *State) taskReasons() (flagged, notes []event.Reason) {
	flagged = slices.Clone(s.Spec.Unfinished)
	for _, t := range s.Tasks {
		account := t.account()
		switch {
		case t.Failed != nil:
			flagged = append(flagged, t.Failed.Reason)
		case account == nil || account.Result == nil:
		case t.Integrated != nil && t.changesNothing() && s.Head() != s.Spec.From:
			flagged = append(flagged, reason("no_change", "task %s ended as if it had succeeded, but changes nothing", t.ID))
		case account.Result.GaveUp || slices.ContainsFunc(t.Rounds, (*Round).leftUnfinished):
			flagged = append(flagged, reason("unfinished", "the worker of task %s says that it did not finish", t.ID))
		}
		notes = append(notes, t.notes()...)
	}
	return flagged, notes
}

// leftUnfinished holds if the round's result is a change that its worker gave up on.
func (r *Round) leftUnfinished() bool {
	return r.Done != nil && slices.ContainsFunc(r.Lanes[r.Done.Lane].Attempts, func(a *Attempt) bool {
		return a.usable() && a.Result.GaveUp && a.Result.Commit == r.Done.Commit && a.Result.Commit != a.From
	})
}

func (t *Task) notes() (notes []event.Reason) {
	add := func(code, format string, args ...any) {
		if !slices.ContainsFunc(notes, func(note event.Reason) bool { return note.Code == code }) && (t.Failed == nil || t.Failed.Code != code) {
			notes = append(notes, reason(code, format, args...))
		}
	}
	for _, round := range t.Rounds {
		repair := round.Repair
		if repair == nil || repair.Outdated != "" {
			continue
		}
		if repair.Check != nil && t.account().Result.ClaimsChecksPass {
			add("false_claim", "the worker of task %s said that the checks pass, but `%s` failed with its change", t.ID, repair.Check.Text)
		}
		switch {
		case t.Failed != nil || round.Done.Commit == round.From:
		case repair.Check != nil:
			add("check_repaired", "task %s made `%s` fail, and was repaired", t.ID, repair.Check.Text)
		default:
			add("conflict_repaired", "task %s conflicted with an earlier task in %s, and was repaired", t.ID, text.List(repair.Paths, 10))
		}
	}
	for _, a := range t.Attempts {
		if a.Breach != nil {
			add("lease_breach", "attempt %d of task %s was thrown away: it changed %s, outside its lease", a.Number, t.ID, text.List(a.Breach.Paths, 10))
		}
		if failure, _ := failureIn(a.Verified); failure.Outcome == event.Failed && a.Result.ClaimsChecksPass {
			add("false_claim", "the worker of task %s said that the checks pass, but `%s` %s", t.ID, failure.Command, failure.Detail)
		}
	}
	return notes
}
