package gitrules

import (
	"bytes"
	"regexp"
	"strconv"
	"sync"
)

type endings int

const (
	keepEndings endings = iota
	normalise
	normaliseIfText
)

// Conversion turns a file between its working-tree and stored forms.
type Conversion struct {
	// Filter names the file's filter driver, which is never run.
	Filter string

	endings  endings
	crlf     bool // the working tree gets CRLF
	ident    bool
	encoding string
}

// Key is equal for conversions that act alike, and empty for one that does nothing.
func (c Conversion) Key() string {
	if c.endings == keepEndings && !c.ident && c.encoding == "" {
		return ""
	}
	return strconv.Itoa(int(c.endings)) + strconv.FormatBool(c.crlf)[:1] + strconv.FormatBool(c.ident)[:1] + c.encoding
}

// Spares reports whether a file that starts with head is the same in both
// forms, so that it can be streamed.
func (c Conversion) Spares(head []byte) bool {
	if c.ident || c.encoding != "" {
		return false
	}
	return c.endings == keepEndings || c.endings == normaliseIfText && bytes.IndexByte(head, 0) >= 0
}

var identPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$Id(:[^$\n]*)?\$`) })

// ToStored returns the stored form. Like Git, it leaves the endings of a
// detected text file alone when the version before it was stored with CRLF;
// previous gives that version, or nil, and is called only when it matters.
func (c Conversion) ToStored(content []byte, previous func() ([]byte, error)) ([]byte, error) {
	content = decode(c.encoding, content)
	convert := c.endings != keepEndings && bytes.Contains(content, []byte("\r\n"))
	if convert && c.endings == normaliseIfText {
		if convert = !looksBinary(content); convert {
			before, err := previous()
			if err != nil {
				return nil, err
			}
			convert = !bytes.Contains(before, []byte("\r\n")) || looksBinary(before)
		}
	}
	if convert {
		content = toLF(content)
	}
	if c.ident {
		content = identPattern().ReplaceAllLiteral(content, []byte("$Id$"))
	}
	return content, nil
}

// ToWorking returns the working-tree form of the blob with this id.
func (c Conversion) ToWorking(content []byte, id string) []byte {
	if c.ident {
		content = identPattern().ReplaceAllLiteral(content, []byte("$Id: "+id+" $"))
	}
	if c.crlf && (c.endings == normalise || bytes.IndexByte(content, '\r') < 0 && !looksBinary(content)) {
		content = bytes.ReplaceAll(toLF(content), []byte("\n"), []byte("\r\n"))
	}
	return encode(c.encoding, content)
}

// Like returns a conversion that writes the line endings and the byte order
// that an existing file has, as far as the stored form does not fix them.
func (c Conversion) Like(existing []byte) Conversion {
	text := decode(c.encoding, existing)
	if all := bytes.Count(text, []byte("\n")); all > 0 && c.endings != keepEndings {
		c.crlf = 2*bytes.Count(text, []byte("\r\n")) > all
	}
	if c.encoding == "UTF-16" && bytes.HasPrefix(existing, []byte("\xfe\xff")) ||
		c.encoding == "UTF-32" && bytes.HasPrefix(existing, []byte("\x00\x00\xfe\xff")) {
		c.encoding += "BE-BOM"
	}
	return c
}

func toLF(content []byte) []byte { return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")) }

// looksBinary is the guess that Git makes for text=auto.
func looksBinary(content []byte) bool {
	printable, other := 0, 0
	for i, c := range bytes.TrimSuffix(content, []byte("\x1a")) {
		switch {
		case c == 0, c == '\r' && (i+1 == len(content) || content[i+1] != '\n'):
			return true
		case c == '\r', c == '\n':
		case c == 0x7f, c < ' ' && c != '\b' && c != '\t' && c != '\f' && c != 0x1b:
			other++
		default:
			printable++
		}
	}
	return printable>>7 < other
}
