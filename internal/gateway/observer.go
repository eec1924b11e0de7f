package gateway

import (
	"context"

	"drydock/internal/gateway/registry"
)

// Package is one version of a package: its Ecosystem, Name and Version.
type Package = registry.Package

// Download is the outcome of a request that was let through.
type Download struct {
	// URL has no credentials and no query.
	URL string
	// Package is set when the URL is a package's archive, and the answer was that
	// archive, whole or from the cache. A Git fetch has its repository.
	Package *Package
	// Registry is the URL of the registry that an archive came from, if it came from one.
	Registry string
	Status   int
	Bytes    int64
	// SHA256 is the hash of the body, if all of it was passed on.
	SHA256 string
	// Verified is the algorithm of the published hash that the archive matched, if any.
	Verified string
	Cached   bool
	// Failure says why the server could not be reached. Status is then 502.
	Failure string
}

// DenialKind says what a denial is about.
type DenialKind int

// The kinds of denial.
const (
	// NotAllowed is a request that the rules or the user do not let out.
	NotAllowed DenialKind = iota
	// HashMismatch is an archive that is not the one that its registry published.
	HashMismatch
	// NoSuchPackage is a search, on a host that is not granted, for a package that
	// its registry does not have. The client gets a 404.
	NoSuchPackage
)

// Denial is a request that was refused.
type Denial struct {
	Kind         DenialKind
	Host, Method string
	// Reason is a short sentence.
	Reason string
	// Grant is the flag that would allow the request, or empty when nothing can.
	Grant string
}

// Recorder puts requests on record.
type Recorder interface {
	// Requesting is called before anything leaves. An error refuses the request.
	Requesting(ctx context.Context, method, url string, withCredential bool) error
}

// Observer decides on packages and keeps the record. Its methods are called
// concurrently, and must return soon after their context ends.
type Observer interface {
	Recorder
	// PermitPackages is the packages gate. It is called once, before a session's
	// first download from a registry, and may block on a question.
	PermitPackages(ctx context.Context, registries []Registry) (bool, error)
	// Downloaded is called after each answer, even while the session is closing.
	Downloaded(ctx context.Context, download Download)
	// Denied is called before the client gets its answer: once for each distinct
	// denial, up to a bound.
	Denied(ctx context.Context, denial Denial)
}

// refusal is a Denial on its way to the client.
type refusal struct{ Denial }

func refuse(to endpoint, reason, grant string) *refusal {
	return &refusal{Denial{Host: to.String(), Reason: reason, Grant: grant}}
}

func (r *refusal) Error() string {
	text := "Drydock denied " + r.Method + " " + r.Host + ". " + r.Reason
	if r.Grant != "" {
		text += " To allow it, add " + r.Grant
	}
	return text
}
