package attempt

import (
	"context"

	"drydock/internal/environment"
	"drydock/internal/gateway"
	"drydock/internal/repo"
	"drydock/internal/sandbox"
	"drydock/internal/secret"
	"drydock/internal/stack"
)

// Site is the machine's side of one run: where its work takes place.
type Site struct {
	Repo         *repo.Repo
	Environments environment.Store
	Gateway      *gateway.Gateway
	Masker       *secret.Masker
	Toolchain    sandbox.Toolchain
	Launcher     string
	// Workdir is the project's path inside a sandbox.
	Workdir   string
	Installed stack.Installed
	Access    Access
	// Withheld describes the project's secret files, so that a failure for want
	// of one can be explained. It is only called after a failure.
	Withheld func() []Withheld
	// Trees reads the project's commits.
	Trees *Trees

	builds builds
}

// Access is what the user's grants give a sandbox, apart from hosts.
type Access struct {
	// Env holds NAME=value pairs.
	Env []string
	// Files are by slash-separated path in the project.
	Files    map[string][]byte
	Services []int
	Mounts   []string
}

// Withheld is a secret file that no sandbox sees. It holds no value.
type Withheld struct {
	Path      string
	Variables []string
	// Ports are those on the loopback that its values mention.
	Ports []int
}

// SandboxFacts say how sandboxes work on a machine.
type SandboxFacts struct {
	Launcher string `json:"launcher"`
	// Limiter is "cgroup" or "watchdog".
	Limiter string `json:"limiter"`
}

// TrySandbox starts and stops an empty sandbox, so that a machine that cannot
// have one is known before anything is paid for.
func (s *Site) TrySandbox(ctx context.Context) (*SandboxFacts, error) {
	slot, err := s.Environments.Acquire("trial")
	if err != nil {
		return nil, err
	}
	defer slot.Release()
	box, err := sandbox.Open(ctx, sandbox.Spec{Dir: slot.Home(), Home: slot.Home(), Workdir: s.Workdir, Launcher: s.Launcher})
	if err != nil {
		return nil, err
	}
	return &SandboxFacts{Launcher: box.Launcher(), Limiter: box.Enforcement()}, box.Close()
}
