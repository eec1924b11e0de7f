package audit

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
)

// Checkpoint is a signed statement that the log's first Size records have this Root.
type Checkpoint struct {
	Size      int64
	Root      tlog.Hash
	Signature [ed25519.SignatureSize]byte
}

// String is the checkpoint as one word, which needs no quotes in a shell.
func (c Checkpoint) String() string {
	return fmt.Sprintf("v1:%d:%s:%s", c.Size, c.Root, base64.StdEncoding.EncodeToString(c.Signature[:]))
}

// MarshalText implements encoding.TextMarshaler.
func (c Checkpoint) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler. It takes only what String gives.
func (c *Checkpoint) UnmarshalText(line []byte) error {
	var parsed Checkpoint
	if fields := strings.Split(string(line), ":"); len(fields) == 4 {
		// Whatever fails to parse here also fails to read the same below.
		parsed.Size, _ = strconv.ParseInt(fields[1], 10, 64)
		parsed.Root, _ = tlog.ParseHash(fields[2])
		signature, _ := base64.StdEncoding.DecodeString(fields[3])
		copy(parsed.Signature[:], signature)
	}
	if parsed.Size < 0 || parsed.String() != string(line) {
		return errors.New("it does not have the form v1:SIZE:ROOT:SIGNATURE")
	}
	*c = parsed
	return nil
}

// ParseCheckpoint reads a checkpoint, alone or as the whole trailer line of a commit.
func ParseCheckpoint(line string) (c Checkpoint, err error) {
	line = strings.TrimPrefix(strings.TrimSpace(line), "Drydock-Checkpoint:")
	err = c.UnmarshalText([]byte(strings.TrimSpace(line)))
	return c, err
}
