package inference

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
)

// statusRefused is the one status at which all the agent CLIs give up. They retry 401 and 429 for minutes.
const statusRefused = http.StatusPaymentRequired

// Refusal is why a worker's request may not pass.
type Refusal struct {
	Reason string
	// NeedsWeb says that the grant of provider-side web access would let it pass.
	NeedsWeb bool
}

func refuse(format string, args ...any) *Refusal {
	return &Refusal{Reason: fmt.Sprintf(format, args...)}
}

func (r Refusal) String() string {
	message := "a model request was denied: " + r.Reason
	if r.NeedsWeb {
		message += ". To allow it, add --allow-provider-web"
	}
	return message
}

// quote shows a name that the worker chose. A long one is left out and not cut, since half a secret cannot be masked.
func quote(name string) string {
	const longest = 100
	if len(name) > longest {
		return fmt.Sprintf("(a name of %d bytes)", len(name))
	}
	return strconv.Quote(name)
}

type document = map[string]any

// writeError answers in the protocol's own shape, so that the worker shows the message.
func writeError(w http.ResponseWriter, protocol string, status int, message string) {
	message = "Drydock: " + message
	body := document{"error": document{"type": "invalid_request_error", "code": "drydock_refused", "param": nil, "message": message}}
	switch protocol {
	case "anthropic":
		body = document{"type": "error", "error": document{"type": "invalid_request_error", "message": message}}
	case "gemini":
		body = document{"error": document{"code": status, "status": "FAILED_PRECONDITION", "message": message}}
	}
	if status == statusRefused {
		w.Header().Set("X-Should-Retry", "false")
	}
	writeJSON(w, status, body)
}

func writeJSON(w http.ResponseWriter, status int, body document) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // A worker that has left needs no answer.
}
