package agent

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"

	"drydock/internal/event"
	"drydock/internal/model"
)

const (
	warnAfter, stuckAfter = 3, 5
	// longestCircle is in steps: edit, test, undo, test is four.
	longestCircle = 6
)

// fingerprint stands for what a step did and what came of it.
type fingerprint [sha256.Size]byte

func fingerprintOf(reply event.ModelReplied, answer model.Message) fingerprint {
	sum := sha256.New()
	if len(reply.Calls) == 0 {
		fmt.Fprintf(sum, "%q", reply.Text)
	}
	for _, call := range reply.Calls {
		fmt.Fprintf(sum, "%q%q", call.Name, call.Arguments)
	}
	// Times and addresses differ between runs of one command.
	for _, result := range answer.Results {
		fmt.Fprintf(sum, "%q", strings.FieldsFunc(result.Text, unicode.IsDigit))
	}
	return fingerprint(sum.Sum(nil))
}

// circles counts how often the latest steps have come round, one after another.
func circles[Step comparable](history []Step) int {
	most := min(len(history), 1)
	for length := 1; length <= longestCircle; length++ {
		same := 0
		for i := len(history) - 1; i >= length && history[i] == history[i-length]; i-- {
			same++
		}
		most = max(most, min(len(history), 1)+same/length)
	}
	return most
}
