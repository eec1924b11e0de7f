package weakening

import "strings"

// rustUnits reads a file or module. Outside test code, only tests count: the
// assertions of the product itself are no business of ours.
func rustUnits(block tokens, module string, skipped int, testCode bool) []*unit {
	var units []*unit
	var attributes []tokens
	for i := 0; i < len(block); i = block.past(i) {
		switch {
		case block.reads(i, "#", "["):
			attributes = append(attributes, block.inside(i+1))
		case block.reads(i, "#", "!", "["):
			skipped += readAttributes([]tokens{block.inside(i + 2)}).skipped
		case block.oneOf(i, "fn", "mod") && isName(block.text(i+1)):
			name, open, marks := block.text(i+1), block.next(i, "{", ";"), readAttributes(attributes)
			switch {
			case block[i].text == "fn" && marks.test:
				units = append(units, &unit{group: module, name: name, isTest: true, body: block.inside(open), skipped: skipped + marks.skipped, cases: marks.cases})
			case block[i].text == "fn" && testCode:
				units = append(units, &unit{group: module, name: name, body: block.inside(open)})
			case block[i].text == "fn":
			case block.text(open) == "{":
				units = append(units, rustUnits(block.inside(open), strings.TrimPrefix(module+"."+name, "."), skipped+marks.skipped, testCode || marks.testOnly)...)
			case marks.testOnly && strings.Contains(name, "test"):
				// Without this line, the tests in that module's file are not compiled.
				units = append(units, &unit{group: module, name: "mod " + name, isTest: true, body: block.slice(i, open), skipped: marks.skipped})
			}
			attributes, i = nil, open
		case block.reads(i, "!", "{") && testCode: // proptest! and the like
			units = append(units, rustUnits(block.inside(i+1), module, skipped, true)...)
		case block.oneOf(i, ";", "{"):
			attributes = nil
		}
	}
	return units
}

type rustMarks struct {
	test, testOnly bool
	skipped, cases int
}

func readAttributes(attributes []tokens) (marks rustMarks) {
	for _, attribute := range attributes {
		switch name := attribute.text(attribute.next(0, "(", "=") - 1); name {
		case "test", "rstest", "quickcheck":
			marks.test = true
		case "test_case", "case":
			marks.test, marks.cases = true, marks.cases+1
		case "ignore":
			marks.skipped += always
		case "should_panic":
			marks.skipped += sometimes
		case "cfg_attr":
			if attribute.has("ignore") && !attribute.has("miri", "windows") {
				marks.skipped += sometimes
			}
		case "cfg":
			marks.testOnly = marks.testOnly || attribute.has("test")
			if !among(attribute.String(), "cfg test", "cfg unix", "cfg not windows", `cfg target_os = "linux`, "cfg all test unix", "cfg not miri") {
				marks.skipped += sometimes
			}
		}
	}
	return marks
}
