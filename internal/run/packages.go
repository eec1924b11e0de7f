package run

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"drydock/internal/attempt"
	"drydock/internal/event"
	"drydock/internal/gateway"
	"drydock/internal/stack"
)

// The reasons that flag a new dependency.
const (
	CodeYoungPackage = "young_package"
	CodeAgeUnknown   = "package_age_unknown"
)

const (
	// youngAge is about how long registries take to find and remove a malicious release.
	youngAge        = 7 * 24 * time.Hour
	parallelLookups = 8
)

func (s *seam) Dependencies(ctx context.Context, commit string) (attempt.Dependencies, error) {
	spec := s.state.Spec
	base, err := s.site.Trees.At(ctx, spec.Base)
	if err != nil {
		return attempt.Dependencies{}, err
	}
	tree, err := s.site.Trees.At(ctx, commit)
	if err != nil {
		return attempt.Dependencies{}, err
	}
	return attempt.Dependencies{
		Before: stack.Named(base), Direct: stack.NewInventory(stack.Declared(tree)),
		// An exec runs on the base too, but its command may install anything.
		ForBase: commit == spec.Base && spec.Job != event.JobExec,
	}, nil
}

// reviewPackages returns what flags the result among the run's downloads.
func (r *run) reviewPackages(ctx context.Context, _ []event.File) ([]event.Reason, error) {
	added, err := r.addedDependencies(ctx)
	if err != nil {
		return nil, err
	}
	flags := make([]event.Reason, len(added))
	var lookups errgroup.Group
	lookups.SetLimit(parallelLookups)
	for i, download := range added {
		lookups.Go(func() error {
			flags[i] = r.flagAge(ctx, download)
			return ctx.Err()
		})
	}
	if err := lookups.Wait(); err != nil {
		return nil, err
	}
	return append(slices.DeleteFunc(flags, func(flag event.Reason) bool { return flag.Code == "" }), r.state.survivedMismatches()...), nil
}

func (r *run) flagAge(ctx context.Context, d event.Downloaded) event.Reason {
	published, err := r.site.Gateway.Published(ctx, requestRecorder{r.current()}, gateway.Package(d.Package), d.Registry, d.URL)
	switch {
	case err != nil:
		return reason(CodeAgeUnknown, "%s %s is a new dependency, and its age could not be checked: %v", d.Name, d.Version, err)
	case time.Since(published) < youngAge:
		return reason(CodeYoungPackage, "%s %s is a new dependency that was published less than a week ago, on %s",
			d.Name, d.Version, published.UTC().Format(time.DateOnly))
	}
	return event.Reason{}
}

// addedDependencies returns the downloads from registries that the result declares
// and the base does not.
func (r *run) addedDependencies(ctx context.Context) ([]event.Downloaded, error) {
	s := r.state
	if len(s.Packages) == 0 || s.Head() == s.Spec.Base {
		return nil, nil
	}
	base, err := r.site.Trees.At(ctx, s.Spec.Base)
	if err != nil {
		return nil, err
	}
	result, err := r.site.Trees.At(ctx, s.Head())
	if err != nil {
		return nil, err
	}
	direct, err := r.directDependencies(ctx, result)
	if err != nil {
		return nil, err
	}
	before, pinned := stack.NewInventory(stack.Declared(base)), stack.Named(result)
	return slices.DeleteFunc(slices.Clone(s.Packages), func(d event.Downloaded) bool {
		return d.Registry == "" || !direct.Has(d.Package) || before.Has(d.Package) || s.superseded(d.Package, pinned)
	}), nil
}

// directDependencies are those that the result declares. Pinning lists indirect Python
// packages in requirements.txt as well, so there the worker's own list counts, if it has one.
func (r *run) directDependencies(ctx context.Context, result stack.Tree) (stack.Inventory, error) {
	direct := stack.Declared(result)
	written, _ := r.state.line()
	if !r.state.hasPlan() {
		written = r.state.soleLane().latest().Result.Commit
	}
	if r.state.Spec.Job == event.JobExec || written == "" {
		return stack.NewInventory(direct), nil
	}
	tree, err := r.site.Trees.At(ctx, written)
	if err != nil {
		return nil, err
	}
	chosen, isPython := stack.Declared(tree), func(p event.Package) bool { return p.Ecosystem == "python" }
	if slices.ContainsFunc(chosen, isPython) {
		direct = append(slices.DeleteFunc(direct, isPython), chosen...)
	}
	return stack.NewInventory(direct), nil
}

// superseded reports whether the result settled on another version that the run fetched.
func (s *State) superseded(p event.Package, pinned stack.Inventory) bool {
	return !pinned.Pins(p) && slices.ContainsFunc(s.Packages, func(other event.Downloaded) bool {
		return other.Ecosystem == p.Ecosystem && other.Name == p.Name && pinned.Pins(other.Package)
	})
}

// survivedMismatches are the wrong hashes that did not stop the last check, and so
// would be in no other reason.
func (s *State) survivedMismatches() []event.Reason {
	var reasons []event.Reason
	for _, denial := range s.Denials {
		if denial.Code == event.CodeHashMismatch && !slices.ContainsFunc(s.Obstacles(), func(o event.Obstacle) bool { return o.Reason == denial.Reason }) {
			reasons = append(reasons, denial.Reason)
		}
	}
	return reasons
}

// requestRecorder puts the review's own requests on record.
type requestRecorder struct{ manager attempt.Manager }

func (r requestRecorder) Requesting(ctx context.Context, method, url string, withCredential bool) error {
	return r.manager.Record(ctx, event.Requesting{Method: method, URL: url, Credential: withCredential})
}
