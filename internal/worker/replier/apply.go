package replier

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"drydock/internal/event"
	"drydock/internal/fault"
	"drydock/internal/reply"
	"drydock/internal/repo"
	"drydock/internal/text"
)

// apply writes the reply's changes to the checkout, or says why it cannot.
func (j *job) apply(answer string) (*event.Unusable, error) {
	unusable := func(problem, feedback string) (*event.Unusable, error) {
		return &event.Unusable{Problem: problem, Reply: answer, Feedback: feedback}, nil
	}
	changes, err := reply.Read(answer, sourceFunc(j.readMasked))
	if refusal, ok := errors.AsType[*reply.Refusal](err); ok {
		if refusal.Has(reply.NoFiles) && !j.task.Create && isOnlyProse(answer) {
			return nil, nil
		}
		for _, problem := range refusal.Problems {
			j.asked = append(j.asked, problem.Path)
		}
		return unusable(strings.ReplaceAll(refusal.Error(), "\n", "; "), refusal.Feedback())
	}
	if err != nil {
		return nil, err
	}
	if hidden := j.secretFilesIn(changes); len(hidden) > 0 {
		names := text.List(hidden, 10)
		return unusable("the reply changes files that hold secrets: "+names,
			"Nothing was applied: these files hold secrets, so you can neither see, edit nor move them: "+names+". Leave them alone, and say what the user should change there.")
	}
	if blind := j.rewrittenUnseen(answer, changes); len(blind) > 0 {
		j.asked = append(j.asked, blind...)
		names := text.List(blind, 10)
		return unusable("the reply replaces files that the model has not seen: "+names,
			"Nothing was applied: you replaced files that exist and that you had not seen: "+names+". Edit them as they are, or leave them alone.")
	}
	if err = j.write(changes); err != nil && !fault.Is(err, "internal") && !fault.Is(err, "disk_full") {
		return unusable(err.Error(), "Nothing was applied: "+err.Error()+". Send the whole corrected reply again.")
	}
	return nil, err
}

// isOnlyProse tells "nothing needs changing" from a reply that failed to name its files.
func isOnlyProse(answer string) bool {
	return strings.TrimSpace(reply.Prose(answer)) != "" && len(reply.Requested(answer)) == 0 &&
		!strings.Contains(answer, "```") && !strings.Contains(answer, "~~~")
}

type sourceFunc func(path string) ([]byte, error)

func (f sourceFunc) ReadFile(path string) ([]byte, error) { return f(path) }

// rewrittenUnseen finds existing files that the reply overwrites whole although
// the model never saw them. Such a change comes out the same whatever the file
// holds, which an edit does not.
func (j *job) rewrittenUnseen(answer string, changes []reply.Change) []string {
	const extraLine = "\nline that only this probe adds\n"
	var unseen []string
	for _, change := range changes {
		if content, err := j.Checkout.ReadFile(change.Path); err == nil && len(content) > 0 && !change.Delete && !j.view.shown[change.Path] {
			unseen = append(unseen, change.Path)
		}
	}
	if len(unseen) == 0 {
		return nil
	}
	probed, _ := reply.Read(answer, sourceFunc(func(path string) ([]byte, error) {
		content, err := j.readMasked(path)
		if slices.Contains(unseen, path) {
			content = append(content, extraLine...)
		}
		return content, err
	}))
	return slices.DeleteFunc(unseen, func(path string) bool {
		i := slices.IndexFunc(probed, func(c reply.Change) bool { return c.Path == path })
		return i < 0 || bytes.Contains(probed[i].Content, []byte(strings.TrimSpace(extraLine)))
	})
}

func (j *job) write(changes []reply.Change) error {
	writes := make([]repo.Write, len(changes))
	for i, change := range changes {
		original, err := j.Checkout.ReadFile(cmp.Or(change.RenamedFrom, change.Path))
		isNewScript := err != nil && (bytes.HasPrefix(change.Content, []byte("#!")) || change.Path == startScript(j.task))
		content, err := j.unmask(change, original)
		if err != nil {
			return err
		}
		writes[i] = repo.Write{
			Path: change.Path, Content: content, Delete: change.Delete,
			RenamedFrom: change.RenamedFrom, Executable: change.Executable || isNewScript,
		}
	}
	return j.Checkout.Write(writes)
}
