package wire

import (
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func newPair(t *testing.T) (ours *Conn, theirs *os.File) {
	t.Helper()
	ours, theirs, err := Pair()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = ours.Close(), theirs.Close() })
	return ours, theirs
}

func TestOrderKeepsItsBytesAndFile(t *testing.T) {
	manager, theirs := newPair(t)
	fd, err := syscall.Dup(int(theirs.Fd()))
	if err != nil {
		t.Fatal(err)
	}
	guest := NewConn(Adopt(fd))
	defer guest.Close()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	sent := Request{Argv: []string{"\xff\xfe", "", strings.Repeat("larger than a socket's buffer", 1<<16)}}
	go func() { _, _ = manager.SendOrder(sent, writer), writer.Close() }()

	var got Request
	files, err := guest.ReceiveOrder(&got)
	if err != nil || len(files) != 1 || !slices.Equal(got.Argv, sent.Argv) {
		t.Fatalf("got %d arguments, %d files and %v", len(got.Argv), len(files), err)
	}
	_, _ = files[0].WriteString("through")
	CloseAll(files)
	if text, _ := io.ReadAll(reader); string(text) != "through" {
		t.Errorf("the file carried %q", text)
	}
}

func TestBrokenRepliesAreErrors(t *testing.T) {
	for frame, want := range map[string]string{
		"":                               "EOF",
		"\x00\x00":                       "EOF",
		"\x00\x00\x00\x09{}":             "EOF",
		"\x00\x10\x00\x00":               "over the limit",
		"\x00\x00\x00\x01?":              "invalid character",
		"\x00\x00\x00\x0c{\"Code\":999}": "cannot unmarshal",
	} {
		manager, theirs := newPair(t)
		_, _ = theirs.WriteString(frame)
		theirs.Close()
		if _, _, err := manager.ReceiveReply(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", frame, err, want)
		}
	}
}
