package weakening

import (
	"fmt"

	"github.com/pelletier/go-toml/v2"
)

// table walks into decoded TOML. A broken file has no tables; its tool will fail on it.
func table(document any, keys ...string) map[string]any {
	current, _ := document.(map[string]any)
	for _, key := range keys {
		current, _ = current[key].(map[string]any)
	}
	return current
}

func decodeTOML(content []byte) (document map[string]any) {
	_ = toml.Unmarshal(content, &document)
	return document
}

func listed(value any) []string {
	items, isList := value.([]any)
	if !isList && value != nil {
		items = []any{value}
	}
	var found []string
	for _, item := range items {
		found = append(found, unquotedFields(fmt.Sprint(item))...)
	}
	return found
}

func cargoSettings(content []byte) settings {
	document, found := decodeTOML(content), settings{}
	if table(document, "package")["autotests"] == false {
		found.exclude("autotests", "false")
	}
	for _, kind := range []string{"lib", "bin", "test"} {
		targets, isList := document[kind].([]any)
		if !isList {
			targets = []any{document[kind]}
		}
		for _, target := range targets {
			options := table(target)
			for _, key := range []string{"test", "doctest", "harness"} {
				if options[key] == false {
					found.exclude(kind+"."+key, fmt.Sprint(options["name"]))
				}
			}
			if features := options["required-features"]; kind == "test" && features != nil {
				found.exclude("test.required-features", fmt.Sprint(options["name"], features))
			}
		}
	}
	found.include("workspace.default-members", listed(table(document, "workspace")["default-members"])...)
	return found
}
