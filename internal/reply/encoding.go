package reply

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// A form is a Unicode encoding, named by the mark that starts the file.
type form string

const (
	plainUTF8  form = ""
	markedUTF8 form = byteOrderMark
	utf16LE    form = "\xff\xfe"
	utf16BE    form = "\xfe\xff"
)

// decode sets the form and returns the text after its mark. It fails for a binary.
func (f *form) decode(content []byte) (string, bool) {
	for _, mark := range []form{markedUTF8, utf16LE, utf16BE} {
		if bytes.HasPrefix(content, []byte(mark)) {
			*f = mark
		}
	}
	text := string(content[len(*f):])
	if *f == utf16LE || *f == utf16BE {
		units := make([]uint16, len(text)/2)
		if _, err := binary.Decode(content[len(*f):], f.byteOrder(), units); err != nil {
			return "", false
		}
		if text = string(utf16.Decode(units)); !slices.Equal(f.encode(text), content) {
			return "", false
		}
	}
	return text, !isBinary(text)
}

func (f form) encode(text string) []byte {
	if f != utf16LE && f != utf16BE {
		return []byte(string(f) + text)
	}
	// Append fails only for types without a fixed size.
	content, _ := binary.Append([]byte(f), f.byteOrder(), utf16.Encode([]rune(text)))
	return content
}

func (f form) byteOrder() binary.ByteOrder {
	if f == utf16BE {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// isBinary holds for a NUL, or for text that is not UTF-8 and is rich in control codes.
func isBinary(text string) bool {
	if strings.Contains(text, "\x00") {
		return true
	}
	if utf8.ValidString(text) {
		return false
	}
	controls := 0
	for _, b := range []byte(text) {
		if b < ' ' && !strings.ContainsRune("\t\n\f\r\x1b", rune(b)) {
			controls++
		}
	}
	return controls*20 > len(text)
}

// decodeLegacy reads Windows-1252, which covers Latin-1. Each byte has a character
// of its own, so that text in any other 8-bit encoding also comes back unchanged.
func decodeLegacy(raw string) string {
	var out strings.Builder
	for _, b := range []byte(raw) {
		out.WriteRune(legacyRune(b))
	}
	return out.String()
}

func legacyRune(b byte) rune {
	if r := charmap.Windows1252.DecodeByte(b); r != utf8.RuneError {
		return r
	}
	return rune(b)
}

func encodeLegacy(text string) (string, bool) {
	var out strings.Builder
	for _, r := range text {
		b, ok := charmap.Windows1252.EncodeRune(r)
		if !ok {
			b = byte(r)
		}
		if legacyRune(b) != r {
			return "", false
		}
		out.WriteByte(b)
	}
	return out.String(), true
}
