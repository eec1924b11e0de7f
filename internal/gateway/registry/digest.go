package registry

import (
	"crypto"
	_ "crypto/md5" // Old registries publish nothing better.
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"strings"
)

// Digest is a hash that a registry publishes for an archive. The zero value is none.
type Digest struct {
	// Algorithm is a name such as "sha256".
	Algorithm string
	function  crypto.Hash
	// sum is in hex. One that is malformed is kept, and matches no file.
	sum string
}

// New starts a hash of the digest's kind.
func (d Digest) New() hash.Hash { return d.function.New() }

// Matches reports whether h has read the archive that was published.
func (d Digest) Matches(h hash.Hash) bool {
	return strings.EqualFold(d.sum, hex.EncodeToString(h.Sum(nil)))
}

// strongest picks from sums, which are keyed by algorithm.
func strongest(sums map[string]string) Digest {
	for _, function := range []crypto.Hash{crypto.SHA512, crypto.SHA384, crypto.SHA256, crypto.SHA224, crypto.SHA1, crypto.MD5} {
		if name := strings.ToLower(strings.ReplaceAll(function.String(), "-", "")); sums[name] != "" {
			return Digest{name, function, sums[name]}
		}
	}
	return Digest{}
}

// npmDigest reads "integrity", a list of ALGORITHM-BASE64, and the older "shasum".
func npmDigest(integrity, shasum string) Digest {
	sums := map[string]string{"sha1": shasum}
	for item := range strings.FieldsSeq(integrity) {
		item, _, _ = strings.Cut(item, "?")
		algorithm, encoded, _ := strings.Cut(item, "-")
		sums[algorithm] = encoded
		if sum, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=")); err == nil {
			sums[algorithm] = hex.EncodeToString(sum)
		}
	}
	return strongest(sums)
}

// mavenDigest reads a checksum file. Some name the archive before or after the sum.
func mavenDigest(algorithm, text string) Digest {
	for word := range strings.FieldsSeq(text) {
		digest := strongest(map[string]string{algorithm: word})
		if sum, err := hex.DecodeString(word); err == nil && len(sum) == digest.function.Size() {
			return digest
		}
	}
	return Digest{}
}
