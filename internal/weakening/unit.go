package weakening

import "strings"

// unit is a test, or a helper that tests call.
type unit struct {
	file string
	// group is the class, module or describe block.
	group, name string
	isTest      bool
	body        tokens
	// skipped adds up the markers that keep it from running or failing.
	skipped int
	// focused says that other tests do not run beside it.
	focused bool
	// cases counts the rows of its table.
	cases int

	assertions []assertion
	// returns counts the places where it ends successfully.
	returns int
	// calls are the names that it calls.
	calls []string
	// plainCalls become assertions if they turn out to call a helper that asserts.
	plainCalls []plainCall
}

type plainCall struct {
	code          tokens
	returnsBefore int
}

// A marker that always holds weighs more, so that dropping a condition shows too.
const (
	sometimes = 1
	always    = 2
)

// topLevel names the code outside functions, which is all that a plain script has.
const topLevel = "the top level"

func (u *unit) title() string {
	if u.group == "" {
		return u.name
	}
	if languageOf(u.file) == javascript {
		return u.group + " > " + u.name
	}
	return u.group + "." + u.name
}

// readUnits finds the tests and helpers of a file. checks tell which build tags are set.
func readUnits(file string, content []byte, checks []string) []*unit {
	if content == nil || !mayHoldTests(file) {
		return nil
	}
	l, source := languageOf(file), string(content)
	var units []*unit
	switch l {
	case golang:
		units = goUnits(lex(l, source), goExclusion(file, source, checks))
	case python:
		units = pythonUnits(lex(l, source), namedAsTest(file))
	case javascript:
		units = javascriptUnits(lex(l, source))
	case rust:
		units = rustUnits(lex(l, source), "", 0, inTestFolder(file) || namedAsTest(file))
	case java:
		units = javaUnits(lex(l, source), "", 0, namedAsTest(file))
	case cFamily:
		units = cUnits(lex(l, source))
	case shell:
		units = shellUnits(source, strings.HasSuffix(file, ".bats"))
	}
	for _, u := range units {
		if u.file = file; l != shell {
			u.study(l)
		}
		if u.name == topLevel {
			u.isTest = len(u.assertions) > 0 && (namedAsTest(file) || l == shell)
		}
	}
	return units
}

// study reads what the body asserts, skips and calls.
func (u *unit) study(l language) {
	body := effective(l, u.body)
	lastAssertion, assertedUpTo := -1, -1
	for i := 0; i < len(body); i++ {
		u.skipped += skipAt(l, body, i)
		found, ok := assertionAt(l, body, i)
		if ok {
			if found.returnsBefore = u.returns; !found.hollow {
				u.assertions = append(u.assertions, found)
			}
			lastAssertion, assertedUpTo = i, max(assertedUpTo, found.end)
		}
		if isName(body[i].text) && body.oneOf(i+1, "(", "!") {
			u.calls = append(u.calls, body[i].text)
			if !ok && i >= assertedUpTo && (body.text(i-1) != "." || body.oneOf(i-2, "self", "this")) {
				u.plainCalls = append(u.plainCalls, plainCall{body.slice(i, body.past(i+1)), u.returns})
			}
		}
		// To return straight after reporting a failure hides nothing.
		if afterFailure := lastAssertion >= 0 && i <= assertedUpTo+1 && reportsFailure(body[lastAssertion].text); !afterFailure && leavesAt(l, body, i) {
			u.returns++
		}
	}
}
