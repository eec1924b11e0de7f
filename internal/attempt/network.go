package attempt

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"drydock/internal/event"
	"drydock/internal/gateway"
	"drydock/internal/policy"
	"drydock/internal/stack"
)

// Dependencies tell how a download relates to the project.
type Dependencies struct {
	// Before is what the base names, and Direct what the sandbox's commit declares.
	Before, Direct stack.Inventory
	// ForBase says that the sandbox fetches what the project needed before the run.
	ForBase bool
}

// network puts what the gateway does for one sandbox before the manager.
type network struct {
	box *box
	// asking is set while the packages question waits for the user.
	asking atomic.Bool
	// unreachable is set once a server's failure has been reported; clients retry many times.
	unreachable atomic.Bool

	// dependencies are read at the first download, since lock files can be large.
	dependencies Dependencies
	reading      sync.Once

	mu     sync.Mutex
	denied []event.Obstacle
}

func (n *network) record(payload event.Payload) error {
	err := n.box.manager.Record(n.box.ctx, payload)
	if err != nil {
		n.box.stop(err)
	}
	return err
}

// RegistryNames describes registries for the packages question.
func RegistryNames(registries []gateway.Registry) []string {
	var names []string
	for _, registry := range registries {
		names = append(names, registry.URL)
	}
	return names
}

func (n *network) PermitPackages(ctx context.Context, registries []gateway.Registry) (bool, error) {
	n.asking.Store(true)
	defer n.asking.Store(false)
	// The question holds up the command's output, and so its end: it has to end with the run.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(n.box.ctx, cancel)()
	choice, err := n.box.manager.Ask(ctx, event.Question{
		Gates: []policy.Gate{policy.GatePackages}, Commit: n.box.commit, Registries: RegistryNames(registries),
	})
	if err != nil && ctx.Err() == nil {
		n.box.stop(err)
	}
	return choice.Allows(policy.GatePackages), err
}

func (n *network) Requesting(_ context.Context, method, url string, withCredential bool) error {
	return n.record(event.Requesting{Method: method, URL: n.box.site.Masker.MaskString(url), Credential: withCredential})
}

func (n *network) Downloaded(_ context.Context, d gateway.Download) {
	if d.Failure != "" && !n.unreachable.Swap(true) {
		_ = n.record(event.Notice{Message: n.box.site.Masker.MaskString("The gateway could not fetch " + d.URL + ": " + d.Failure)})
	}
	if d.Package != nil && d.SHA256 != "" {
		_ = n.record(n.describe(d))
	}
}

func (n *network) describe(d gateway.Download) event.Downloaded {
	n.reading.Do(func() {
		var err error
		if n.dependencies, err = n.box.manager.Dependencies(n.box.ctx, n.box.commit); err != nil {
			n.box.stop(err)
		}
	})
	p := event.Package(*d.Package)
	download := event.Downloaded{
		Package: p, URL: d.URL, Registry: d.Registry, SHA256: d.SHA256, Bytes: d.Bytes, Cached: d.Cached,
		Verified: d.Verified != "", VerifiedBy: d.Verified, Direct: n.dependencies.Direct.Has(p),
	}
	if !n.dependencies.ForBase || n.box.ofWorker {
		download.New = n.dependencies.Before.Novelty(p)
	}
	return download
}

func (n *network) Denied(_ context.Context, d gateway.Denial) {
	// A package that does not exist is the code's fault, so it is no obstacle.
	if d.Kind == gateway.NoSuchPackage {
		_ = n.record(event.Notice{Message: d.Reason + privateModuleHint(d.Grant)})
		return
	}
	obstacle := event.Obstacle{Reason: event.Reason{Code: "denied", Message: d.Method + " to " + d.Host + " was denied: " + d.Reason}}
	if d.Kind == gateway.HashMismatch {
		obstacle.Code = event.CodeHashMismatch
	}
	switch flag, host, _ := strings.Cut(d.Grant, " "); flag {
	case "--allow-host":
		obstacle.Grants.AllowHosts = []string{host}
	case "--allow-post":
		obstacle.Grants.AllowPost = []string{host}
	case "--auto-approve=packages":
		if n.box.ctx.Err() != nil { // the question was cut short, not answered
			return
		}
		obstacle.Packages = true
	}
	n.mu.Lock()
	n.denied = append(n.denied, obstacle)
	n.mu.Unlock()
	_ = n.record(event.Denied(obstacle))
}

func privateModuleHint(grant string) string {
	if grant == "" {
		return ""
	}
	return " If it is a private module, add " + grant
}

func (n *network) denials() []event.Obstacle {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.denied[:len(n.denied):len(n.denied)]
}
