package attempt

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"drydock/internal/event"
	"drydock/internal/gateway"
	"drydock/internal/policy"
)

// network puts what the gateway does for one sandbox before the manager.
type network struct {
	box *box
	// asking is set while the packages question waits for the user.
	asking atomic.Bool
	// unreachable is set once a server's failure has been reported; clients retry many times.
	unreachable atomic.Bool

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
		_ = n.record(event.Downloaded{Package: event.Package(*d.Package), URL: d.URL, SHA256: d.SHA256, Bytes: d.Bytes, Cached: d.Cached})
	}
}

func (n *network) Denied(_ context.Context, d gateway.Denial) {
	obstacle := event.Obstacle{Reason: event.Reason{Code: "denied", Message: d.Method + " to " + d.Host + " was denied: " + d.Reason}}
	switch flag, host, _ := strings.Cut(d.Grant, " "); flag {
	case "--allow-host":
		obstacle.Grants.AllowHosts = []string{host}
	case "--allow-post":
		obstacle.Grants.AllowPost = []string{host}
	case "--auto-approve=packages":
		obstacle.Packages = true
	}
	n.mu.Lock()
	n.denied = append(n.denied, obstacle)
	n.mu.Unlock()
	_ = n.record(event.Denied(obstacle))
}

func (n *network) denials() []event.Obstacle {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.denied[:len(n.denied):len(n.denied)]
}
