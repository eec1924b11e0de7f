package gateway

import (
	"bufio"
	"errors"
	"hash"
	"io"

	"drydock/internal/gateway/registry"
)

// heldBackBytes is how much of an archive's end waits for its hash. Holding back
// all of it would make clients time out on large ones.
const heldBackBytes = 64 << 10

var errMismatch = errors.New("the archive is not the one that was published")

// verifiedBody passes an archive on, but its end only if the whole has the published
// hash. Otherwise it fails with errMismatch.
type verifiedBody struct {
	io.Closer
	digest registry.Digest
	hash   hash.Hash
	ahead  *bufio.Reader
	// free is how many buffered bytes may be passed on, and end is what follows them.
	free int
	end  error
}

func newVerifiedBody(body io.ReadCloser, digest registry.Digest) *verifiedBody {
	b := &verifiedBody{Closer: body, digest: digest, hash: digest.New()}
	b.ahead = bufio.NewReaderSize(io.TeeReader(body, b.hash), 2*heldBackBytes)
	b.readAhead()
	return b
}

func (b *verifiedBody) readAhead() {
	switch _, b.end = b.ahead.Peek(heldBackBytes + 1); {
	case b.end == nil:
		b.free = b.ahead.Buffered() - heldBackBytes
	case !errors.Is(b.end, io.EOF):
	case b.digest.Matches(b.hash):
		b.free = b.ahead.Buffered()
	default:
		b.end = errMismatch
	}
}

func (b *verifiedBody) Read(p []byte) (int, error) {
	if b.free == 0 && b.end == nil {
		b.readAhead()
	}
	if b.free == 0 {
		return 0, b.end
	}
	n, err := b.ahead.Read(p[:min(len(p), b.free)])
	b.free -= n
	return n, err
}

func (b *verifiedBody) mismatched() bool { return errors.Is(b.end, errMismatch) }
