package gitrules

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// encodings returns what a name may stand for, with the one to write first.
func encodings(name string) []encoding.Encoding {
	le16, be16 := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM), unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)
	le32, be32 := utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM), utf32.UTF32(utf32.BigEndian, utf32.ExpectBOM)
	switch strings.ReplaceAll(name, "-", "") {
	case "UTF8":
		return nil
	case "UTF16", "UTF16LEBOM":
		return []encoding.Encoding{le16, be16}
	case "UTF16BEBOM":
		return []encoding.Encoding{be16, le16}
	case "UTF32":
		return []encoding.Encoding{le32, be32}
	case "UTF32BEBOM":
		return []encoding.Encoding{be32, le32}
	case "UTF32LE":
		return []encoding.Encoding{utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)}
	case "UTF32BE":
		return []encoding.Encoding{utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)}
	case "SHIFTJIS", "SJIS", "CP932":
		name = "Shift_JIS"
	}
	if page, ok := strings.CutPrefix(name, "CP125"); ok {
		name = "windows-125" + page
	}
	if found, _ := ianaindex.IANA.Encoding(name); found != nil {
		return []encoding.Encoding{found}
	}
	return nil
}

// decode converts to UTF-8. Content that would not come back the same, or is in
// an unknown encoding, stays as it is.
func decode(name string, content []byte) []byte {
	if name == "" {
		return content
	}
	for _, candidate := range encodings(name) {
		text, err := candidate.NewDecoder().Bytes(content)
		if err != nil {
			continue
		}
		if again, err := candidate.NewEncoder().Bytes(text); err == nil && bytes.Equal(again, content) {
			return text
		}
	}
	return content
}

func encode(name string, text []byte) []byte {
	if name == "" || len(text) == 0 || !utf8.Valid(text) {
		return text
	}
	if candidates := encodings(name); candidates != nil {
		if content, err := candidates[0].NewEncoder().Bytes(text); err == nil {
			return content
		}
	}
	return text
}
