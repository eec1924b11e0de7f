package secret

import (
	"bytes"
	"net/url"
	"strings"
)

// pattern recognises a kind of secret whose value nobody told the masker. All
// are bounded, since a stream holds back what is undecided.
type pattern struct {
	kind    string
	trigger string
	// isContext says that the trigger stands before the secret, and stays visible.
	isContext bool
	test      func(*cursor) bool
}

const (
	longestToken = 512
	longestJWT   = 8 << 10
	longestBlock = 16 << 10
)

func patterns() []pattern {
	var all []pattern
	for _, t := range []struct {
		kind, prefixes string
		body           class
		shortest       int
	}{
		{"api-key", "sk-", base64URL, 20},
		{"aws-access-key", "AKIA ASIA", alphanumeric, 16},
		{"google-key", "AIza GOCSPX- ya29.", base64URL, 28},
		{"github-token", "ghp_ gho_ ghu_ ghs_ ghr_", alphanumeric, 30},
		{"github-token", "github_pat_", base64URL, 40},
		{"gitlab-token", "glpat- glrt- gldt-", base64URL, 20},
		{"slack-token", "xoxb- xoxp- xoxa- xoxs- xapp-", base64URL, 24},
		{"stripe-key", "sk_live_ rk_live_ sk_test_ whsec_", alphanumeric, 20},
		{"sendgrid-key", "SG.", class{true, "-_."}, 60},
		{"npm-token", "npm_", alphanumeric, 36},
		{"pypi-token", "pypi-AgE", base64URL, 50},
		{"huggingface-token", "hf_", alphanumeric, 30},
		{"groq-key", "gsk_", alphanumeric, 40},
		{"xai-key", "xai-", alphanumeric, 40},
		{"digitalocean-token", "dop_v1_", alphanumeric, 60},
		{"docker-token", "dckr_pat_", base64URL, 24},
		{"shopify-token", "shpat_ shpss_", alphanumeric, 32},
		{"vault-token", "hvs.", base64URL, 24},
		{"age-key", "AGE-SECRET-KEY-1", alphanumeric, 50},
	} {
		for prefix := range strings.FieldsSeq(t.prefixes) {
			all = append(all, pattern{t.kind, prefix, false, prefixedToken(prefix, t.body, t.shortest)})
		}
	}
	all = append(all,
		pattern{"jwt", "eyJ", false, webToken},
		pattern{"private-key", "BEGIN ", true, privateKeyBlock},
		pattern{"url-password", "://", true, urlPassword},
		pattern{"slack-webhook", "slack.com/", true, tokenAfter("slack.com/services/")},
		pattern{"bearer-token", "Bearer ", true, tokenAfter("Bearer ")},
		pattern{"basic-login", "Basic ", true, tokenAfter("Basic ")},
	)
	for word := range strings.FieldsSeq("key Key KEY secret Secret SECRET token Token TOKEN password Password PASSWORD") {
		all = append(all, pattern{"assigned-secret", word, true, assignedTo(word)})
	}
	return all
}

func prefixedToken(prefix string, body class, shortest int) func(*cursor) bool {
	return func(c *cursor) bool {
		if c.start = c.at; !c.startsWord() || !c.take(prefix) {
			return false
		}
		rest := c.run(body, longestToken)
		return len(rest) >= shortest && hasUnbrokenPart(rest)
	}
}

// hasUnbrokenPart tells a key from "sk-learn-model-selection" and from "ghp_xxxx…".
func hasUnbrokenPart(token []byte) bool {
	const shortest, longestWord = 12, 20
	for part := range bytes.FieldsFuncSeq(token, func(r rune) bool { return !alphanumeric.has(byte(r)) }) {
		isWord := len(part) < longestWord && !bytes.ContainsFunc(part, func(r rune) bool { return r < 'a' })
		if len(part) >= shortest && !isWord && len(bytes.Trim(part, "xX0")) > 0 {
			return true
		}
	}
	return looksRandom(string(token))
}

func webToken(c *cursor) bool {
	const shortestPart = 10
	c.start = c.at
	return c.startsWord() && len(c.run(base64URL, longestToken)) >= shortestPart && c.take(".eyJ") &&
		len(c.run(base64URL, longestJWT)) > 0 && c.take(".") && len(c.run(base64URL, longestJWT)) >= shortestPart
}

func randomToken(c *cursor) bool {
	c.start = c.at
	token := c.run(class{true, "-_+/"}, longestToken)
	c.run(class{others: "="}, 2)
	return looksRandom(string(token))
}

func tokenAfter(context string) func(*cursor) bool {
	return func(c *cursor) bool { return c.take(context) && randomToken(c) }
}

// assignedTo finds a random string that is given to a name ending in the word.
func assignedTo(word string) func(*cursor) bool {
	quotes, spaces := class{others: "\"'`\\"}, class{others: " \t"}
	return func(c *cursor) bool {
		if !c.take(word) {
			return false
		}
		c.run(quotes, 2)
		c.run(spaces, 32)
		if len(c.run(class{others: ":=>"}, 2)) == 0 {
			return false
		}
		c.run(spaces, 32)
		c.run(quotes, 2)
		// A call or a longer name is code.
		return randomToken(c) && c.peek(0) != '(' && c.peek(0) != '.'
	}
}

// urlPassword takes none of the shell's operators, or it could hide a command.
func urlPassword(c *cursor) bool { return passwordInURL(c, class{true, "-._~%+!$*=:@^,"}) }

func passwordInURL(c *cursor, password class) bool {
	c.take("://")
	if c.run(class{true, "-._~%+@"}, longestToken); !c.take(":") {
		return false
	}
	c.start = c.at
	rest := c.run(password, longestToken)
	length := bytes.LastIndexByte(rest, '@')
	c.at = c.start + length
	return length > 0 && !isOrdinary(string(rest[:length]))
}

// urlPasswords returns a URL's password as it is written, and as it is meant.
func urlPasswords(value string) []string {
	at := strings.Index(value, "://")
	if at < 0 {
		return nil
	}
	c := cursor{data: []byte(value), at: at}
	if !passwordInURL(&c, class{true, "-._~%+!$*=:@^,&;()#?|<>[]{}"}) {
		return nil
	}
	written := value[c.start:c.at]
	if meant, err := url.PathUnescape(written); err == nil && meant != written {
		return []string{meant, written}
	}
	return []string{written}
}

// privateKeyBlock finds the lines of base64 after a PEM header, also where they
// are indented or quoted. It takes nothing else, or a header could hide a
// script from the person who approves it.
func privateKeyBlock(c *cursor) bool {
	const shortestLine = 20
	if !c.take("BEGIN ") || !bytes.Contains(c.run(class{true, " "}, 40), []byte("PRIVATE KEY")) || !c.take("-----") {
		return false
	}
	for range 4 {
		skipLineBreak(c)
		if c.take("Proc-Type:") || c.take("DEK-Info:") || c.take("Version:") || c.take("Comment:") {
			c.run(class{true, " ,.-:/()"}, 100)
		}
	}
	c.start = c.at
	end := c.at
	for c.at-c.start < longestBlock {
		line := c.run(base64Plain, longestBlock)
		lineEnd := c.at
		if skipLineBreak(c); len(line) >= shortestLine {
			end = lineEnd
			continue
		}
		// The last line is short, and OpenPGP adds a checksum.
		if c.peek(0) == '=' {
			c.run(base64Plain, 5)
			lineEnd = c.at
			skipLineBreak(c)
		}
		if len(line) > 0 && c.take("-----END") {
			end = lineEnd
		}
		break
	}
	c.at = end
	return end > c.start
}

// skipLineBreak passes what parts two lines of a block, in a file or in source code.
func skipLineBreak(c *cursor) {
	const most = 80
	for from := c.at; c.at-from < most; {
		if len(c.run(class{others: " \t\r\n\"',"}, most)) == 0 && !c.take(`\n`) && !c.take(`\r`) && !c.take("\\\n") &&
			!c.take("+ ") && !c.take("+\n") && !c.take("+\r") {
			return
		}
	}
}
