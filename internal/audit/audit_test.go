package audit

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"drydock/internal/event"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheTreeIsThatOfTlog(t *testing.T) {
	var reference []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, reference[i])
		}
		return hashes, nil
	})
	var tree Tree
	stored := map[int64][]byte{}
	for size := range int64(300) {
		var peaks [][]byte
		for _, number := range Peaks(size) {
			peaks = append(peaks, stored[number])
		}
		restored, ok := RestoreTree(size, peaks)
		if want := must(tlog.TreeHash(size, reader)); !ok || tree.Root() != want || restored.Root() != want {
			t.Fatalf("size %d: the root is %v, restored %v, and should be %v", size, tree.Root(), restored.Root(), want)
		}
		record := fmt.Append(nil, size)
		reference = append(reference, must(tlog.StoredHashes(size, record, reader))...)
		tree, stored[size+1] = tree.Add(record)
	}
}

func TestACheckpointIsASignedNoteAndASealIsNoCheckpoint(t *testing.T) {
	key := must(Folder(t.TempDir()).NewKey())
	tree, _ := Tree{}.Add([]byte("record"))
	c := must(ParseCheckpoint("Drydock-Checkpoint: " + must(key.Checkpoint(tree)).String() + "\n"))
	verifier := must(note.NewVerifier(key.Public))
	signature := append(binary.BigEndian.AppendUint32(nil, verifier.KeyHash()), c.Signature[:]...)
	signed := fmt.Appendf(nil, "drydock-audit\n1\n%s\n\n— drydock-audit %s\n", tree.Root(), base64.StdEncoding.EncodeToString(signature))
	if _, err := note.Open(signed, note.VerifierList(verifier)); err != nil {
		t.Error(err)
	}
	if copy(c.Signature[:], must(key.Seal(tree))); key.Signed(c) {
		t.Error("a seal passes for a checkpoint")
	}
}

func FuzzACheckpointHasOneSpelling(f *testing.F) {
	good := Checkpoint{Size: 12}.String()
	for _, seed := range []string{good, "", "v1:::", good + "A", strings.Replace(good, "12", "+12", 1), strings.Replace(good, "12", "-1", 1)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		var c Checkpoint
		if err := c.UnmarshalText([]byte(line)); err == nil && (c.String() != line || c.Size < 0) || err != nil && line == good {
			t.Errorf("%q reads as %v, %v", line, c, err)
		}
	})
}

func TestTheFilesArePrivateAndTheAnchorIsOneSector(t *testing.T) {
	folder := Folder(t.TempDir())
	must(folder.NewKey())
	largest := Anchor{Flushed: Checkpoint{Size: math.MaxInt64}, Latest: Checkpoint{Size: math.MaxInt64}, Boot: Boot()}
	if err := errors.Join(folder.NewAnchor(largest), folder.MoveAnchor(Anchor{Boot: "short"})); err != nil {
		t.Fatal(err)
	}
	key, anchor := must(os.Stat(folder.KeyPath())), must(os.Stat(folder.AnchorPath()))
	if key.Mode() != 0o600 || anchor.Mode() != 0o600 || anchor.Size() != 512 || must(folder.Anchor()).Boot != "short" {
		t.Errorf("the key has mode %v; the anchor %v and %d bytes", key.Mode(), anchor.Mode(), anchor.Size())
	}
}

func TestTheLockHasOneHolder(t *testing.T) {
	folder := Folder(t.TempDir())
	unlock := must(folder.Lock(0))
	if _, err := folder.Lock(time.Millisecond); !errors.Is(err, syscall.EWOULDBLOCK) {
		t.Errorf("a second holder: %v", err)
	}
	unlock()
	must(folder.Lock(0))()
}

func repeat(count int, entry Entry, before func(int)) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for i := range count {
			if before(i); !yield(entry, nil) {
				return
			}
		}
	}
}

func TestOTLPFollowsItsJSONEncoding(t *testing.T) {
	entry := Entry{Expired: true, Leaf: "leaf", Record: Record{
		Number: 7, Actor: Actor{User: "ada"}, Data: json.RawMessage(`{"code":"denied"}`),
		Header: event.Header{Run: "abc", Seq: 2, Time: time.Unix(1800000000, 5), Kind: "network.denied", Scope: event.Scope{Task: "main", Attempt: 1}},
	}}
	const wanted = `{"resourceLogs": [{
		"resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "drydock"}}]},
		"scopeLogs": [{"scope": {"name": "drydock.audit"}, "logRecords": [{
			"timeUnixNano": "1800000000000000005", "observedTimeUnixNano": "1800000000000000005",
			"severityNumber": 13, "severityText": "WARN", "eventName": "drydock.network.denied",
			"traceId": "ba7816bf8f01cfea414140de5dae2223", "spanId": "1b23fe40ab28a52e",
			"body": {"stringValue": "{\"code\":\"denied\"}"},
			"attributes": [
				{"key": "drydock.number", "value": {"intValue": "7"}},
				{"key": "drydock.kind", "value": {"stringValue": "network.denied"}},
				{"key": "drydock.run", "value": {"stringValue": "abc"}},
				{"key": "drydock.seq", "value": {"intValue": "2"}},
				{"key": "drydock.task", "value": {"stringValue": "main"}},
				{"key": "drydock.attempt", "value": {"intValue": "1"}},
				{"key": "drydock.expired", "value": {"boolValue": true}},
				{"key": "drydock.leaf", "value": {"stringValue": "leaf"}},
				{"key": "user.name", "value": {"stringValue": "ada"}},
				{"key": "user.id", "value": {"stringValue": "0"}}]}]}]}]}`
	var out bytes.Buffer
	var got, want any
	if err := errors.Join(OTLP(json.NewEncoder(&out), repeat(1, entry, func(int) {})),
		json.Unmarshal(out.Bytes(), &got), json.Unmarshal([]byte(wanted), &want)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestExportsWriteAsTheyRead(t *testing.T) {
	entry := Entry{Record: Record{Data: json.RawMessage(`"marker` + strings.Repeat("x", 100_000) + `"`)}}
	for name, format := range map[string]Format{"jsonl": JSONLines, "otlp": OTLP} {
		var out bytes.Buffer
		written := func() int { return bytes.Count(out.Bytes(), []byte("marker")) }
		err := format(json.NewEncoder(&out), repeat(40, entry, func(read int) {
			if read-written() > 5 {
				t.Fatalf("%s holds %d entries back", name, read-written())
			}
		}))
		if err != nil || written() != 40 {
			t.Errorf("%s wrote %d entries, %v", name, written(), err)
		}
	}
}
