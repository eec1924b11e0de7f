package run

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"drydock/internal/attempt"
	"drydock/internal/event"
	"drydock/internal/policy"
	"drydock/internal/stack"
)

// subject identifies what a yes at the run gate covers: the commands, the text
// of the script that they start, and what the sandbox is granted.
func subject(q event.Question) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", q.Commands, q.Script, q.Grants))
	return hex.EncodeToString(sum[:])
}

// decided returns this run's standing answer at a gate.
func (r *run) decided(gate policy.Gate, q event.Question) (event.Choice, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, answer := range slices.Backward(r.state.Answers) {
		if slices.Contains(answer.Gates, gate) && covers(answer, gate, q) {
			return answer.Choice, true
		}
	}
	return event.No, false
}

func covers(answer event.Answer, gate policy.Gate, q event.Question) bool {
	if gate == policy.GateRun {
		return answer.Choice == event.All || answer.Subject == subject(q)
	}
	// A remembered yes is looked up each time, since a repair may add a dependency.
	return answer.By != event.ByMemory
}

// settle answers a gate without the user where it can: by an earlier answer, a
// flag or a remembered yes.
func (r *run) settle(gate policy.Gate, q event.Question) (choice event.Choice, settled bool, err error) {
	if choice, ok := r.decided(gate, q); ok {
		return choice, true, nil
	}
	by := event.ByFlag
	if !slices.Contains(r.user.AutoApprove, gate) {
		if remembered, err := r.remembers(gate, q); err != nil || !remembered {
			return event.No, false, err
		}
		by = event.ByMemory
	}
	q.Gates = []policy.Gate{gate}
	if err := r.record(q); err != nil {
		return event.No, false, err
	}
	return event.Yes, true, r.recordAnswer(q, event.Answer{Choice: event.Yes, By: by})
}

func (r *run) recordAnswer(q event.Question, answer event.Answer) error {
	if answer.Gates = q.Gates; slices.Contains(q.Gates, policy.GateRun) {
		answer.Subject = subject(q)
	}
	return r.record(answer)
}

// ask puts a question to the user. With nobody to answer, a run that cannot go
// on is parked, and any other takes the answer as no.
func (r *run) ask(ctx context.Context, q event.Question) (event.Choice, error) {
	if err := r.record(q); err != nil {
		return event.No, err
	}
	answer := event.Answer{By: event.ByUser}
	var err error
	answer.Choice, answer.Text, err = r.user.Ask(ctx, q, r.state)
	if errors.Is(err, ErrNoAnswer) {
		if gate := q.Gates[0]; r.state.Spec.Job != event.JobExec && (gate == policy.GateRun || gate == policy.GatePackages) {
			return event.No, cmp.Or(r.record(event.RunParked{Gates: q.Gates}), ErrParked)
		}
		answer, err = event.Answer{Choice: event.No, By: event.ByDefault}, nil
	}
	if err == nil {
		err = r.recordAnswer(q, answer)
	}
	if err == nil && answer.Choice == event.Remember {
		err = r.remember(q)
	}
	if err != nil {
		return event.No, err
	}
	return answer.Choice, nil
}

// Ask serves the packages question, which work puts at its first download.
func (s seam) Ask(ctx context.Context, q event.Question) (event.Choice, error) {
	tree, err := s.site.Trees.At(ctx, s.state.Head())
	if err != nil {
		return event.No, err
	}
	q.Packages, q.Grants, q.MayRemember = stack.Declared(tree), s.state.Spec.Grants, s.mayRemember()
	if choice, settled, err := s.settle(q.Gates[0], q); settled || err != nil {
		return choice, err
	}
	return s.ask(ctx, q)
}

// askToRun is the run gate. It takes in the packages gate if that is still open.
func (r *run) askToRun(ctx context.Context) (bool, error) {
	q, err := r.runQuestion(ctx)
	if err != nil || len(q.Commands) == 0 {
		return err == nil, err
	}
	if choice, settled, err := r.settle(policy.GateRun, q); settled || err != nil {
		return choice.Allows(policy.GateRun), err
	}
	_, decided := r.decided(policy.GatePackages, q)
	remembered, err := r.remembers(policy.GatePackages, q)
	if err != nil {
		return false, err
	}
	if !decided && !remembered && !slices.Contains(r.user.AutoApprove, policy.GatePackages) {
		registries, err := r.site.Gateway.Registries(ctx)
		if err != nil {
			return false, err
		}
		q.Gates, q.Registries = append(q.Gates, policy.GatePackages), attempt.RegistryNames(registries)
	}
	choice, err := r.ask(ctx, q)
	return choice.Allows(policy.GateRun), err
}

// runQuestion has no commands if the user typed them all.
func (r *run) runQuestion(ctx context.Context) (event.Question, error) {
	spec := r.state.Spec
	q := event.Question{Gates: []policy.Gate{policy.GateRun}, Commit: r.state.Head(), Grants: spec.Grants, MayRemember: r.mayRemember()}
	commands := slices.Concat(spec.Recipe.Setup, spec.Recipe.Checks)
	// Set-up only serves the checks, so it needs no question of its own.
	if !slices.ContainsFunc(spec.Recipe.Checks, func(c event.Command) bool { return !c.Typed }) {
		return q, nil
	}
	tree, err := r.site.Trees.At(ctx, q.Commit)
	if err != nil {
		return q, err
	}
	for _, command := range commands {
		if q.Commands = append(q.Commands, command.Text); command.Script == "" {
			continue
		}
		// The bytes that the shell reads: decoding could make a command look like a comment.
		script, err := r.site.Repo.ReadFile(ctx, q.Commit, command.Script)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return q, err
		}
		q.Script = r.site.Masker.MaskString(string(script))
	}
	q.Packages = stack.Declared(tree)
	files, err := r.changedFiles(ctx)
	for _, file := range files {
		if file.Status != "deleted" {
			q.Files = append(q.Files, file.Path)
		}
	}
	return q, err
}

// askToWrite is the write gate. No answer here writes a result that calls for caution.
func (r *run) askToWrite(ctx context.Context) (bool, error) {
	q := event.Question{Gates: []policy.Gate{policy.GateWrite}, Commit: r.state.Judged.Commit}
	caution := r.state.Caution()
	if caution != "" && slices.Contains(r.user.AutoApprove, policy.GateWrite) {
		return false, r.record(event.Notice{Message: "--auto-approve does not write this result: " + caution + "."})
	}
	choice, settled, err := r.settle(policy.GateWrite, q)
	if !settled && err == nil {
		choice, err = r.ask(ctx, q)
	}
	return err == nil && caution == "" && choice.Allows(policy.GateWrite), err
}
