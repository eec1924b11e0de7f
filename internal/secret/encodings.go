package secret

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
)

// form is one way to write a known value.
type form struct {
	text string
	// suffix is added to the value's name.
	suffix string
	// wraps says that tools break it into lines, as base64 does at 76 columns.
	wraps bool
}

// encodings lists a value's forms, the value itself first.
func encodings(value string) []form {
	var forms []form
	add := func(suffix string, wraps bool, texts ...string) {
		for _, text := range texts {
			if !slices.ContainsFunc(forms, func(f form) bool { return f.text == text }) {
				forms = append(forms, form{text, suffix, wraps})
			}
		}
	}
	add("", false, value, strings.ReplaceAll(value, "\n", "\r\n"))
	add(".json", false, jsonForms(value)...)
	add(".url", false, urlForms(value)...)
	add(".base64", true, base64Forms(value)...)
	inHex := hex.EncodeToString([]byte(value))
	add(".hex", true, inHex, strings.ToUpper(inHex))
	return forms
}

// base64Forms has, for each of the three places that a value can have in a
// longer input, the characters that depend on the value alone.
func base64Forms(value string) (forms []string) {
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), value...))
		own := encoded[(offset*8+5)/6 : (offset+len(value))*8/6]
		forms = append(forms, own, strings.ReplaceAll(strings.ReplaceAll(own, "+", "-"), "/", "_"))
	}
	return forms
}

// jsonForms follows the encoders of Go, JavaScript, Python and PHP.
func jsonForms(value string) []string {
	if !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\/<>&`, r) }) {
		return nil
	}
	quoted, _ := json.Marshal(value)
	forHTML := string(quoted[1 : len(quoted)-1])
	minimal := strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(forHTML)
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(minimal)) {
		if unit < 0x80 {
			ascii.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	return []string{forHTML, minimal, ascii.String(), strings.ReplaceAll(ascii.String(), "/", `\/`)}
}

// urlForms follows the usual encoders, which differ in what they leave alone.
func urlForms(value string) (forms []string) {
	if !strings.ContainsFunc(value, func(r rune) bool { return r >= 0x80 || !base64URL.has(byte(r)) && r != '.' }) {
		return nil
	}
	for _, kept := range []string{"~", "~/", "*", "~!*'()", "~$&+=:@", "~$&+,;="} {
		for _, digits := range []string{"0123456789ABCDEF", "0123456789abcdef"} {
			var escaped []byte
			for _, b := range []byte(value) {
				if base64URL.has(b) || b == '.' || strings.IndexByte(kept, b) >= 0 {
					escaped = append(escaped, b)
				} else {
					escaped = append(escaped, '%', digits[b>>4], digits[b&15])
				}
			}
			forms = append(forms, string(escaped), strings.ReplaceAll(string(escaped), "%20", "+"))
		}
	}
	return forms
}

// grams are the first three bytes, also as a line break would leave them.
func (f form) grams() []string {
	t := f.text
	if !f.wraps {
		return []string{t[:gramBytes]}
	}
	return []string{t[:gramBytes], t[:2] + "\n", t[:2] + "\r", t[:1] + "\n" + t[1:2], t[:1] + "\r\n"}
}

func (f form) test(c *cursor) bool {
	c.start = c.at
	if !f.wraps {
		return c.take(f.text)
	}
	for i := range len(f.text) {
		c.run(class{others: "\r\n"}, 2)
		if !c.take(f.text[i : i+1]) {
			return false
		}
	}
	return true
}
