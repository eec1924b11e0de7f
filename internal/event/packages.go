package event

// Package names a dependency. Version is empty where it is not known yet.
type Package struct {
	Ecosystem string `json:"ecosystem"`
	Name      string `json:"name"`
	Version   string `json:"version,omitempty"`
}

// Novelty says how a package is new to a project. It is empty for one that is not.
type Novelty string

// The novelties.
const (
	// NewPackage is one that no manifest or lock file of the base names.
	NewPackage Novelty = "package"
	// NewVersion is one that the base pins at another version.
	NewVersion Novelty = "version"
)

// CodeHashMismatch is the code of a Denied for an archive that is not the one
// that its registry published.
const CodeHashMismatch = "hash_mismatch"

// Downloaded is a package that a sandbox fetched.
type Downloaded struct {
	Package
	URL string `json:"url"`
	// Registry is empty for a package from a granted host.
	Registry string `json:"registry,omitempty"`
	SHA256   string `json:"sha256"`
	Bytes    int64  `json:"bytes"`
	// Verified says that it matched the hash that its registry publishes, which
	// is of the kind VerifiedBy.
	Verified   bool   `json:"verified"`
	VerifiedBy string `json:"verified_by,omitempty"`
	// Cached says that it came from the gateway's cache, not the network.
	Cached bool    `json:"cached,omitempty"`
	New    Novelty `json:"new,omitempty"`
	// Direct says that a manifest of the commit that fetched it declares it.
	Direct bool `json:"direct,omitempty"`
}

// Kind implements Payload.
func (Downloaded) Kind() string { return "network.downloaded" }
