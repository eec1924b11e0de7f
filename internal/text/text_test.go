package text

import (
	"errors"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestDecodeReadsWhatEditorsSave(t *testing.T) {
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		s, _ := unicode.UTF16(order, bom).NewEncoder().String("café\r\nmenu\r\n")
		return s
	}
	for name, data := range map[string]string{
		"plain":          "café\nmenu\n",
		"bom":            "\xef\xbb\xbfcafé\r\nmenu\r\n",
		"cr":             "café\rmenu\r",
		"windows-1252":   "caf\xe9\r\nmenu\r\n",
		"utf-16le":       utf16(unicode.LittleEndian, unicode.UseBOM),
		"utf-16be":       utf16(unicode.BigEndian, unicode.UseBOM),
		"utf-16le, bare": utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"utf-16be, bare": utf16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		if got, err := Decode([]byte(data)); got != "café\nmenu\n" || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if _, err := Decode([]byte("\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR")); !errors.Is(err, ErrBinary) {
		t.Errorf("a picture: got %v", err)
	}
}

func TestVisibleSpellsOutWhatHides(t *testing.T) {
	got := Visible("a\x1b[2Kb\r\u202ec\u200b\xff\u009b\tné\n")
	if want := "a^[[2Kb^M<U+202E>c<U+200B><FF><U+009B>\tné\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFiltersGiveTheSameResultForAnySplit(t *testing.T) {
	const output = "\x1b[31mré\x1b[0m\r\n\x1b]52;c;ZGVjb3k=\x07a\x1b[6n\x1bP$qm\x1b\\\u009bb\x1b[?1049h\x1b[?1000h\x1b[21t\x1b]0;open\nc\x05"
	for name, c := range map[string]struct {
		filter func(io.Writer) *EscapeFilter
		want   string
	}{
		"plain":  {NewPlainFilter, "ré\nab\nc"},
		"screen": {NewScreenFilter, "\x1b[31mré\x1b[0m\r\nab\x1b[?1049h\nc"},
	} {
		for cut := range len(output) {
			var got strings.Builder
			filter := c.filter(&got)
			_, _ = io.WriteString(filter, output[:cut])
			_, _ = io.WriteString(filter, output[cut:])
			if got.String() != c.want {
				t.Fatalf("%s, cut at %d: got %q, want %q", name, cut, got.String(), c.want)
			}
		}
	}
}

func TestShellWords(t *testing.T) {
	if got, want := ShellWords("sh", "-c", "echo 'a' $B", ""), `sh -c 'echo '\''a'\'' $B' ''`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
