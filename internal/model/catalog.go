package model

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

//go:embed catalog.txt
var catalogText string

// listing is one row of the catalog.
type listing struct {
	provider, name string
	Override
}

var catalog = sync.OnceValue(func() []listing {
	var rows []listing
	for line := range strings.Lines(catalogText) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		var id string
		row := listing{Override: Override{Price: new(Price)}}
		_, err := fmt.Sscan(line, &id, &row.Window, &row.MaxOutput,
			&row.Price.Input, &row.Price.Output, &row.Price.CacheRead, &row.Price.CacheWrite)
		if err != nil {
			panic(fmt.Sprintf("catalog.txt: %q: %v", line, err))
		}
		row.provider, row.name, _ = strings.Cut(id, "/")
		rows = append(rows, row)
	}
	return rows
})

var snapshotSuffix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`-(\d{8}|\d{4}-\d\d-\d\d|\d{3}|latest|preview-\d\d-(\d\d|\d{4}))$`)
})

// lookUp finds a model or, for a dated snapshot, its family. It never goes by
// a mere prefix: gpt-5-pro does not cost what gpt-5 does.
func lookUp(name string) listing {
	family := snapshotSuffix().ReplaceAllString(name, "")
	for _, row := range catalog() {
		if row.name == family {
			return row
		}
	}
	return listing{}
}

// listedNames returns provider/model for the provider's models, or for all if it is empty.
func listedNames(provider string) []string {
	var names []string
	for _, row := range catalog() {
		if provider == "" || provider == row.provider {
			names = append(names, row.provider+"/"+row.name)
		}
	}
	return names
}
