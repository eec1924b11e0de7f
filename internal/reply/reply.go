// Package reply turns a model's answer into file changes. It reads whole files,
// unified diffs and search/replace blocks, and does no I/O of its own.
//
// Reading has three stages: scan cuts the text into prose and blocks, parse turns
// blocks into edits, and a tree applies the edits to a copy of the project.
// Whatever is uncertain at any stage refuses the whole reply.
package reply

// The size limits. Past one, a reply is refused as TooLarge.
const (
	maxReplyBytes = 8 << 20
	maxFileBytes  = 32 << 20
	maxFileLines  = 1 << 20
	maxBlocks     = 5000
	maxSteps      = 100_000_000 // about one step for each line that is compared or moved
)

// Source reads the project as it is. A missing file is fs.ErrNotExist; any other
// error refuses the edit to that path.
type Source interface {
	ReadFile(path string) ([]byte, error)
}

// Change is what becomes of one file.
type Change struct {
	Path    string
	Content []byte
	Delete  bool
	// RenamedFrom is the file's former path, whose Delete is a Change of its own.
	RenamedFrom string
	// Executable is set when a diff's mode line says so. False leaves the mode alone.
	Executable bool
}

// Read returns every change that the reply makes, sorted by path and without
// no-ops, or a *Refusal and no change. A reply that holds files or edits which
// change nothing gives (nil, nil).
func Read(text string, source Source) ([]Change, error) {
	if len(text) > maxReplyBytes {
		return nil, refuse(problem(TooLarge, "", "The reply is over %d MiB.", maxReplyBytes>>20))
	}
	scanned := scan(text)
	if len(scanned.blocks) > maxBlocks {
		return nil, refuse(problem(TooLarge, "", "The reply has over %d blocks.", maxBlocks))
	}
	project := newTree(source)
	edits := parse(scanned)
	for _, edit := range edits {
		project.report(edit.apply(project))
		if project.budget.spent() {
			return nil, refuse(problem(TooLarge, "", "The edits take too long to place. Send fewer, with more distinctive lines."))
		}
	}
	return project.finish()
}

// An edit is one thing that a reply asks for.
type edit interface {
	apply(*tree) *Problem
}

// budget bounds the work that one reply can cause.
type budget struct{ steps int }

func (b *budget) charge(steps int) { b.steps += steps }
func (b *budget) spent() bool      { return b.steps > maxSteps }
