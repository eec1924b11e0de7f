// Package text reads text as people save it, and makes untrusted text safe to
// show.
package text

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// ErrBinary reports bytes that are no text in any encoding that Decode knows.
var ErrBinary = errors.New("it is not text")

// Decode returns a prompt or config file as UTF-8 with LF line ends. It takes
// UTF-8, UTF-16 and UTF-32 as Windows tools write them, and Windows-1252.
func Decode(data []byte) (string, error) {
	decoded, err := guessEncoding(data).NewDecoder().Bytes(data)
	if err != nil || bytes.IndexByte(decoded, 0) >= 0 {
		return "", ErrBinary
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded)), nil
}

func guessEncoding(data []byte) encoding.Encoding {
	begins := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	switch {
	case begins("\xff\xfe\x00\x00"), begins("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case begins("\xff\xfe"), begins("\xfe\xff"), mostlyZero(data, 1):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case mostlyZero(data, 0):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case utf8.Valid(data):
		return unicode.UTF8BOM
	default:
		return charmap.Windows1252
	}
}

// mostlyZero spots UTF-16 without a mark, where ASCII leaves every other byte zero.
func mostlyZero(data []byte, first int) bool {
	zeros := 0
	for i := first; i < len(data); i += 2 {
		if data[i] == 0 {
			zeros++
		}
	}
	return len(data)%2 == 0 && zeros > len(data)/4
}
