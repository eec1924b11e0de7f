package conformance

import (
	"bytes"
	"fmt"
	"net/http"
	"reflect"
	"testing"

	"drydock/internal/model"
	"drydock/internal/model/scripted"
)

func TestChatDropsWhatAServerTurnsDown(t *testing.T) {
	for message, c := range map[string]struct {
		gone       string
		remembered bool
	}{
		"Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.": {`"max_tokens"`, true},
		"Unrecognized request argument supplied: stream_options":                    {`"stream_options"`, true},
		"max_tokens is too large: 4000. This model supports at most 2048.":          {`"max_`, false},
	} {
		t.Run(message, func(t *testing.T) {
			no, yes := scripted.Step{Status: 400, ErrorMessage: message}, scripted.Step{Text: "Hi"}
			r := named("chat").script(t, no, yes, yes)
			r.mustAsk(t, saying("Hello"))
			r.mustAsk(t, saying("Hello"))
			for i, want := range []bool{true, false, !c.remembered} {
				if bytes.Contains(r.calls[i].Body, []byte(c.gone)) != want {
					t.Errorf("call %d: %s", i, r.calls[i].Body)
				}
			}
			// A server that keeps objecting is not asked for ever.
			named("chat").script(t, no, no, no).mustFail(t, "provider_error", 2, message)
		})
	}
}

func TestChatReadsLooseStreams(t *testing.T) {
	const hi = `data: {"choices":[{"delta":{"content":"Hi"},"finish_reason":"%s"}],"error":null}` + "\n\n"
	for name, c := range map[string]struct {
		body      string
		truncated bool
	}{
		"no DONE":               {fmt.Sprintf(hi, "stop"), false},
		"its own finish reason": {fmt.Sprintf(hi, "eos"), false},
		"its own word for cut":  {fmt.Sprintf(hi, "model_length"), true},
		"Azure's empty opening": {"data: {\"choices\":[],\"prompt_filter_results\":[]}\n\n" + fmt.Sprintf(hi, "stop"), false},
		"a comment first":       {": PROCESSING\n\n" + fmt.Sprintf(hi, "stop"), false},
	} {
		t.Run(name, func(t *testing.T) {
			// The stream goes out as text/plain.
			r := named("chat").handle(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, c.body) })
			if reply := r.mustAsk(t, saying("Hello")); !reflect.DeepEqual(reply, model.Reply{Text: "Hi", Truncated: c.truncated}) {
				t.Errorf("got %+v", reply)
			}
		})
	}
}

func TestTheScriptedServerDescribesItself(t *testing.T) {
	p := named("chat")
	p.model = "openai/"
	r := p.script(t)
	r.server.SetWindow(9000)
	if got := model.Probe(t.Context(), r.target, r.transport); got.Name != scripted.Model || got.Window != 9000 || got.CallsTools || len(r.calls) != 0 {
		t.Errorf("got %v with a window of %d, after %d calls", got, got.Window, len(r.calls))
	}
}
