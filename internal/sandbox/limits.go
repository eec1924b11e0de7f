package sandbox

import (
	"drydock/internal/fault"
	"drydock/internal/policy"
	"drydock/internal/sandbox/limit"
	"drydock/internal/sandbox/wire"
)

// The values of Sandbox.Enforcement.
const (
	Cgroup   = "cgroup"
	Watchdog = "watchdog"
)

// maxFileSize holds unless the limit on disk is higher. A lower one would break sparse files.
const maxFileSize = 64 << 30

// Breach is a limit that was reached. The zero value is none.
type Breach = limit.Breach

// Enforcement says what holds the sandbox to its memory and processes: Cgroup or
// Watchdog. The disk is always the watchdog's.
func (s *Sandbox) Enforcement() string {
	if s.watchdog.HasCgroup() {
		return Cgroup
	}
	return Watchdog
}

// Limits returns the limits in force, with the defaults filled in.
func (s *Sandbox) Limits() policy.Limits { return s.limits }

// Breach returns the limit at which everything in the sandbox was killed, if it
// was. The error is for one that was killed because it could not be measured.
// After Close, the answer is final.
func (s *Sandbox) Breach() (Breach, error) {
	breach, err := s.watchdog.Verdict()
	return breach, cannotWatch(err)
}

func (s *Sandbox) watch(tree layout) (err error) {
	files, process := s.init.files, s.init.process
	subject := limit.Subject{
		// Init's death ends the rest at once, and needs no help from inside.
		Init: process.Pid, Kill: func() { _ = process.Kill() },
		Root: files[wire.RootFile], Segments: files[wire.SegmentsFile], Traffic: files[wire.TrafficFile],
		OnDisk: map[string]string{},
	}
	for _, path := range tree.writable() {
		if step := tree[path]; step.Kind == wire.Tmpfs {
			subject.InMemory = append(subject.InMemory, path)
		} else {
			subject.OnDisk[path] = step.Source
		}
	}
	s.watchdog, err = limit.Watch(subject, s.limits)
	return cannotWatch(err)
}

func cannotWatch(err error) error {
	if err == nil {
		return nil
	}
	return fault.New("limits_unenforced", "the sandbox was ended, since its limits cannot be enforced: %w", err).
		WithFix("Check that `ulimit -n` is not low and that nothing removes Drydock's cache while it runs, then try again.")
}
