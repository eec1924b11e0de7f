package audit

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// Checkpoints and seals sign different texts. Otherwise whoever cut the log
// could make a checkpoint out of the seal on its new last record.
const (
	checkpointOrigin = "drydock-audit"
	sealOrigin       = "drydock-audit-seal"
)

// Key is the log's Ed25519 key.
type Key struct {
	// Public is the key that checks signatures, in the form of a signed note's verifier.
	Public   string
	signer   note.Signer
	verifier note.Verifier
}

func generateKey() ([]byte, error) {
	private, public, err := note.GenerateKey(rand.Reader, checkpointOrigin)
	return []byte(private + "\n" + public + "\n"), err
}

func parseKey(data []byte) (*Key, error) {
	private, public, _ := strings.Cut(strings.TrimSpace(string(data)), "\n")
	signer, signerErr := note.NewSigner(private)
	verifier, verifierErr := note.NewVerifier(public)
	if signerErr != nil || verifierErr != nil || signer.KeyHash() != verifier.KeyHash() {
		return nil, errors.New("it does not hold a pair of keys")
	}
	return &Key{public, signer, verifier}, nil
}

func signedText(origin string, size int64, root tlog.Hash) []byte {
	return fmt.Appendf(nil, "%s\n%d\n%s\n", origin, size, root)
}

// Checkpoint signs the tree.
func (k *Key) Checkpoint(tree Tree) (Checkpoint, error) {
	c := Checkpoint{Size: tree.Size(), Root: tree.Root()}
	signature, err := k.signer.Sign(signedText(checkpointOrigin, c.Size, c.Root))
	copy(c.Signature[:], signature)
	return c, err
}

// Signed reports whether this key made the checkpoint.
func (k *Key) Signed(c Checkpoint) bool {
	return k.verifier.Verify(signedText(checkpointOrigin, c.Size, c.Root), c.Signature[:])
}

// Seal returns the signature that is stored beside the tree's last record. Seals
// show where a log was changed even if its hashes were made to fit.
func (k *Key) Seal(tree Tree) ([]byte, error) {
	return k.signer.Sign(signedText(sealOrigin, tree.Size(), tree.Root()))
}

// Sealed reports whether this key made the seal for the tree.
func (k *Key) Sealed(tree Tree, seal []byte) bool {
	return k.verifier.Verify(signedText(sealOrigin, tree.Size(), tree.Root()), seal)
}
