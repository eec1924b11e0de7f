package event

// The events in this file belong to no run: they change what the user has set up.

// KeyStored comes before a provider's key is stored. It never holds the key.
type KeyStored struct {
	Provider string `json:"provider"`
	// Endpoint is the one address that the key may be sent to.
	Endpoint string `json:"endpoint,omitempty"`
}

// Kind implements Payload.
func (KeyStored) Kind() string { return "auth.stored" }

// KeyRemoved comes before a stored key is removed.
type KeyRemoved struct {
	Provider string `json:"provider"`
}

// Kind implements Payload.
func (KeyRemoved) Kind() string { return "auth.removed" }

// Trusted comes before the user's trust in a project's files is stored.
type Trusted struct {
	Project string        `json:"project"`
	Files   []TrustedFile `json:"files"`
	By      Source        `json:"by"`
}

// Kind implements Payload.
func (Trusted) Kind() string { return "trust.given" }

// TrustedFile is one exact content of a file.
type TrustedFile struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	// Content is masked.
	Content string `json:"content"`
}

// Revoked comes before a project's trust or remembered answers are forgotten.
type Revoked struct {
	// Project is empty for all projects.
	Project string `json:"project,omitempty"`
	// What is "trust" or "approvals".
	What string `json:"what"`
}

// Kind implements Payload.
func (Revoked) Kind() string { return "revoked" }
