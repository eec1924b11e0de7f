package replier

import (
	"cmp"
	"slices"

	"drydock/internal/fault"
	"drydock/internal/reply"
	"drydock/internal/repo"
	"drydock/internal/secret"
)

const codeMisplacedSecret = "misplaced_secret"

// readMasked gives a file as the model saw it, which is what its edits quote.
// A secret file gives nothing away, since a refused edit quotes the nearest lines.
func (j *job) readMasked(path string) ([]byte, error) {
	content, err := j.Checkout.ReadFile(path)
	if err == nil && secret.IsSecretFile(path) {
		return []byte("This file holds secrets, and cannot be shown or edited.\n"), nil
	}
	return j.Masker.Veil(content).Content, err
}

// secretFilesIn finds the tracked secret files that the reply edits or moves.
// Under another name, the next prompt would show one.
func (j *job) secretFilesIn(changes []reply.Change) (paths []string) {
	for _, change := range changes {
		source := cmp.Or(change.RenamedFrom, change.Path)
		tracked := slices.ContainsFunc(j.Files, func(f repo.File) bool { return f.Path == source })
		if tracked && !change.Delete && secret.IsSecretFile(source) {
			paths = append(paths, source)
		}
	}
	return paths
}

// unmask returns a change's content with the secrets that its file held.
func (j *job) unmask(change reply.Change, original []byte) ([]byte, error) {
	content, err := j.Masker.Veil(original).Restore(change.Content)
	if err != nil {
		return nil, fault.New(codeMisplacedSecret, "in %s, %w: leave it on its line, or read the value from the environment", change.Path, err)
	}
	return content, nil
}
