package text

import (
	"path"
	"slices"
	"strings"
)

// Nearest orders candidates by how like name they are. Case and anything before
// a last slash do not count.
func Nearest(name string, candidates []string) []string {
	distances := make(map[string]int, len(candidates))
	for _, candidate := range candidates {
		distances[candidate] = editDistance(strings.ToLower(path.Base(name)), strings.ToLower(path.Base(candidate)))
	}
	return slices.SortedStableFunc(slices.Values(candidates), func(a, b string) int { return distances[a] - distances[b] })
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
