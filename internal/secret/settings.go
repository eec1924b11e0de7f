package secret

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"drydock/internal/text"
)

// AddFile makes known the secrets in a file of a kind that IsSecretFile names.
// It reads env files, INI, YAML, TOML, JSON, key blocks, .netrc and .pgpass.
func (m *Masker) AddFile(file string, content []byte) {
	source, err := text.Decode(content)
	if err != nil {
		return
	}
	name := path.Base(file)
	var document any
	if json.Unmarshal([]byte(source), &document) == nil {
		m.addJSON(name, document)
		return
	}
	if m.addKeyLines(name, source); strings.HasPrefix(strings.TrimSpace(source), "-----BEGIN") {
		return
	}
	// Loaders disagree on quotes, comments and dollars, so both readings count.
	variables, _ := godotenv.Unmarshal(source)
	for _, variable := range slices.Sorted(maps.Keys(variables)) {
		m.AddSetting(variable, variables[variable])
	}
	for line := range strings.Lines(source) {
		m.addLine(name, strings.TrimSpace(line))
	}
	if words := strings.Fields(source); len(words) == 1 && path.Ext(name) == ".key" {
		m.Add(name, words[0])
	} else if strings.HasSuffix(name, "netrc") {
		for i := 1; i < len(words); i++ {
			if words[i-1] == "password" {
				m.Add(name, words[i])
			}
		}
	}
}

func (m *Masker) addLine(file, line string) {
	if fields := strings.SplitN(line, ":", 5); file == ".pgpass" && len(fields) == 5 {
		m.Add(file, fields[4])
		return
	}
	m.add(file, line, false)
	name, value, found := strings.Cut(line, "=")
	if !found {
		name, value, found = strings.Cut(line, ": ")
	}
	// A key that was commented out may still work.
	words := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(" \t#:", r) })
	if found && len(words) > 0 {
		value, _, _ = strings.Cut(value, " #")
		m.AddSetting(words[len(words)-1], strings.Trim(value, " \t\"'"))
	}
}

// addKeyLines knows each line of a private key, so that a part of it is masked too.
func (m *Masker) addKeyLines(name, source string) {
	const shortestLine = 32
	for {
		at := strings.Index(source, "BEGIN ")
		if at < 0 {
			return
		}
		c := cursor{data: []byte(source[at:min(len(source), at+2*longestBlock)])}
		if privateKeyBlock(&c) {
			for line := range bytes.FieldsSeq(c.data[c.start:c.at]) {
				m.add(name, string(line), len(line) >= shortestLine)
			}
		}
		source = source[at+1:]
	}
}

// addJSON goes by names alone, since a state file is full of harmless ids.
func (m *Masker) addJSON(name string, value any) {
	switch value := value.(type) {
	case string:
		m.AddVariable(name, value)
	case []any:
		for _, item := range value {
			m.addJSON(name, item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			m.addJSON(key, value[key])
		}
	}
}
