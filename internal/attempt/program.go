package attempt

import (
	"cmp"
	"context"
	"io"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"drydock/internal/event"
	"drydock/internal/sandbox"
)

// modelPort is where a program finds the model, on its sandbox's loopback.
const modelPort = 3129

// ModelURL is the origin of the model as a program sees it.
var ModelURL = "http://127.0.0.1:" + strconv.Itoa(modelPort)

// Program is a worker that is a program of its own. It is started without a shell.
type Program struct {
	// Text stands for it in the record.
	Text      string
	Argv, Env []string
	Stdin     string
	// Stdout is nil to have it recorded as any command's is.
	Stdout io.Writer
	// Private folders of the home start empty and end with the program, whatever
	// the project's set-up left there. Sealed ones are read-only too.
	Private, Sealed []string
	// Files are read-only, by their path in the home.
	Files map[string]string
	// Hides says which paths of the checkout, and names in the home, it must not find.
	Hides func(path string, isDir bool) bool
	// Serve begins to answer its model requests.
	Serve func(net.Listener)
	// Ended is called when it has printed its last, before its result is recorded.
	Ended func(killed bool)
	// Halt ends it at once, when closed.
	Halt <-chan struct{}
	// Progress is set by the caller to start the time limit afresh.
	Progress *atomic.Bool
}

// Advice returns the user's guidance that has arrived since the last call.
func (w *Workspace) Advice(ctx context.Context) ([]string, error) { return w.advice.take(ctx) }

// RunProgram is Run for a program. Advice ends it. The result's obstacles are
// the denials that it met, even if it passed.
func (w *Workspace) RunProgram(ctx context.Context, program Program) (result event.CommandFinished, err error) {
	if blocked, err := w.ready(ctx, Command{}); err != nil || blocked.Outcome == event.Blocked {
		return blocked, err
	}
	if err := clearHome(w.at.slot.Home(), program.Hides); err != nil {
		return result, err
	}
	hidden, err := hide(w.at.checkout.Dir(), program.Hides)
	if err != nil {
		return result, err
	}
	_, err = w.advice.during(ctx, func(wanted context.Context) (err error) {
		result, err = w.inWorkersBox(ctx, func(b *box) (event.CommandFinished, error) {
			return b.runProgram(step{
				Command: event.Command{Text: program.Text, Argv: program.Argv}, role: event.RoleWork, limits: w.task.Limits.InForce(),
				env: append(slices.Clone(program.Env), artifactsSetting), unwanted: func() bool { return wanted.Err() != nil }, program: &program,
			})
		})
		return err
	})
	dropped, restoreErr := hidden.restore()
	if err = cmp.Or(err, restoreErr); err != nil || len(dropped) == 0 {
		return result, err
	}
	w.dropped = append(w.dropped, dropped...)
	return result, Notify(ctx, w.manager, "%s", describeDropped(dropped))
}

func (b *box) runProgram(s step) (event.CommandFinished, error) {
	b.mounts = s.program.mounts()
	if err := b.open(s.limits); err != nil {
		return event.CommandFinished{}, err
	}
	listener, err := b.Listen(modelPort)
	if err != nil {
		return event.CommandFinished{}, err
	}
	defer listener.Close()
	s.program.Serve(listener)
	result, err := b.run(s)
	result.Obstacles = compactObstacles(b.network.denials())
	return result, err
}

// InHome is the path inside a sandbox of a file of its home.
func InHome(name string) string { return path.Join(sandbox.HomeDir, name) }

func (p *Program) mounts() (mounts []sandbox.Mount) {
	for _, dir := range slices.Concat(p.Private, p.Sealed) {
		mounts = append(mounts, sandbox.Mount{Target: InHome(dir), Writable: slices.Contains(p.Private, dir)})
	}
	for name, content := range p.Files {
		mounts = append(mounts, sandbox.Mount{Target: InHome(name), Content: content})
	}
	return mounts
}

func (p *Program) connect(command *sandbox.Command, t *transcript) {
	if command.Stdin = strings.NewReader(p.Stdin); p.Stdout != nil {
		command.Stdout = t.counted(p.Stdout)
	}
}

func (p *Program) halted() <-chan struct{} {
	if p == nil {
		return nil
	}
	return p.Halt
}

func (p *Program) progressed() bool { return p != nil && p.Progress.Swap(false) }
