package secret

import (
	"net/netip"
	"slices"
	"strings"
	"unicode"
)

// This file tells secret values from settings. Masking a setting is no small
// matter: "localhost" would vanish from every file that the model reads.

const (
	// Shorter values are everywhere in ordinary text.
	shortestSecret = 6
	// Without a name that says "password", a value must be this long.
	shortestKey = 12

	commonValues = " localhost password passwd secret changeme changeit change-me change_me example default postgres postgresql" +
		" mariadb mongodb rabbitmq minioadmin development production staging testing enabled disabled required optional" +
		" verbose warning undefined redacted placeholder mypassword mysecret yourpassword not-needed lm-studio ollama" +
		" x-oauth-basic bearer "
	passwordWords = " password passwd passphrase pass pwd secret "
	keyWords      = " key apikey token credential credentials auth authorization cookie salt dsn webhook pat "
	settingWords  = " file path dir sock host hostname port name user username email model region bucket env mode type level" +
		" version timeout ttl length prefix header method provider algorithm issuer audience scope module id url uri endpoint "
)

func listed(list, word string) bool {
	return !strings.Contains(word, " ") && word != "" && strings.Contains(list, " "+word+" ")
}

// nameSense is what a name says of its value.
type nameSense int

const (
	settingName nameSense = iota
	otherName
	keyName
	passwordName
)

func senseOf(name string) nameSense {
	words := splitName(name)
	has := func(list string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return listed(list, word) })
	}
	switch last := len(words) - 1; {
	case last < 0 || name == "PWD" || strings.HasPrefix(name, "GIT_CONFIG_KEY_") || has(" public publishable "):
		return settingName
	case listed(settingWords, words[last]) && !has(" webhook "):
		return settingName
	case has(passwordWords) || strings.HasSuffix(words[last], "password"):
		return passwordName
	case has(keyWords) || strings.HasSuffix(words[last], "token") || strings.HasSuffix(words[last], "secret"):
		return keyName
	}
	return otherName
}

// splitName gives the lower-case words of API_KEY, api-key or apiKey.
func splitName(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if !unicode.IsLetter(r) {
			r = ' '
		} else if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.Fields(spaced.String())
}

func isSecretSetting(name, value string) bool {
	if isOrdinary(value) {
		return false
	}
	switch senseOf(name) {
	case passwordName:
		return true
	case keyName:
		return len(value) >= shortestKey || hasDigitAndLetter(value)
	case otherName:
		isProseOrHost := strings.ContainsAny(value, " .,") && value == strings.ToLower(value) || strings.Contains(value, " ")
		return len(value) >= shortestKey && !isProseOrHost || hasRandomPart(value)
	default:
		return hasRandomPart(value)
	}
}

// isOrdinary holds for a value that is no secret whatever its name: a number, a
// well-known default, a stand-in, or an address or path with nothing random in it.
func isOrdinary(value string) bool {
	const longestNumber = 10
	value = strings.TrimSpace(value)
	lower := strings.ToLower(value)
	begins := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(lower, prefix) })
	}
	if len(value) < shortestSecret || listed(commonValues, lower) || strings.Trim(lower, "x*.") == "" ||
		len(value) <= longestNumber && strings.Trim(value, "0123456789.") == "" {
		return true
	}
	if _, err := netip.ParseAddr(value); err == nil {
		return true
	}
	isStandIn := begins("${", "$(", "{{", "%(", "your-", "your_", placeholderStart) || value[0] == '<' && strings.HasSuffix(value, ">") ||
		value[0] == '$' && strings.Trim(value[1:], "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
	isPlace := begins("/", "./", "../", "~/", "localhost:", "127.0.0.1:", "0.0.0.0:") || strings.Contains(value, "://")
	return (isStandIn || isPlace) && !hasRandomPart(value)
}

func hasDigitAndLetter(s string) bool {
	return strings.ContainsAny(s, "0123456789") && strings.ContainsFunc(s, unicode.IsLetter)
}

func hasRandomPart(value string) bool {
	for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" :@?&=.,;", r) }) {
		if looksRandom(part) {
			return true
		}
	}
	return false
}

// looksRandom holds for a long string that keeps changing between digits, small
// letters and capitals, as words and names in code do not.
func looksRandom(s string) bool {
	const shortest = 20
	if len(s) < shortest {
		return false
	}
	changes, previous := 0, 0
	for _, b := range []byte(s) {
		const digit, small, capital = 1, 2, 3
		kind := 0
		switch {
		case b >= '0' && b <= '9':
			kind = digit
		case b >= 'a' && b <= 'z':
			kind = small
		case b >= 'A' && b <= 'Z':
			kind = capital
		}
		// A capital before small letters is how words begin.
		if kind != 0 && previous != 0 && kind != previous && (previous != capital || kind != small) {
			changes++
		}
		previous = kind
	}
	return changes*4 >= len(s) || changes*5 >= len(s) && hasDigitAndLetter(s)
}
