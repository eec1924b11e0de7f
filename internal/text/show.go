package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Visible spells out every character that could move the cursor, reorder text
// or hide in it, so that a reviewer sees what is really there. Tabs and line
// feeds stay.
func Visible(s string) string {
	var out strings.Builder
	for afterSymbol := false; len(s) > 0; {
		r, size := utf8.DecodeRuneInString(s)
		isEmojiStyle := r == '\uFE0F' && afterSymbol
		afterSymbol = r > unicode.MaxLatin1 && unicode.IsSymbol(r)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, "<%02X>", s[0])
		case r == '\n' || r == '\t' || isEmojiStyle || !isHidden(r):
			out.WriteString(s[:size])
		case r < ' ':
			out.WriteString("^" + string(r+'@'))
		default:
			fmt.Fprintf(&out, "<U+%04X>", r)
		}
		s = s[size:]
	}
	return out.String()
}

// VisibleJSON rewrites the hidden characters of encoded JSON as escapes. Its value stays the same.
func VisibleJSON(encoded string) string {
	var out strings.Builder
	for _, r := range encoded {
		if r < ' ' || !isHidden(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

func isHidden(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxASCII &&
		unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Line is Visible for text that must stay on one line, such as a file name.
func Line(s string) string {
	return strings.ReplaceAll(Visible(s), "\n", "^J")
}

// Headline is the first line of s, cut to at most width characters.
func Headline(s string, width int) string {
	first, _, _ := strings.Cut(strings.TrimSpace(s), "\n")
	if runes := []rune(first); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return first
}

// End returns at most the last limit bytes of s, from a character boundary.
func End(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	s = s[len(s)-limit:]
	for len(s) > 0 && !utf8.RuneStart(s[0]) {
		s = s[1:]
	}
	return s
}

// LastLine returns the last line of a text that is not blank.
func LastLine(s string) string {
	s = strings.TrimSpace(s)
	return s[strings.LastIndexByte(s, '\n')+1:]
}

// Start returns at most limit bytes from the start of a text, and says if there was more.
func Start(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "\n[cut]\n"
}

// Count is "1 file" or "3 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// List joins the first few items with commas and counts the rest.
func List(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// ShellWords renders arguments so that a POSIX shell would read them back.
func ShellWords(args ...string) string {
	needsQuotes := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:=@%+,", r)
	}
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = arg
		if arg == "" || strings.ContainsFunc(arg, needsQuotes) {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
