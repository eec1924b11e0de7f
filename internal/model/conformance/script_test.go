package conformance

import (
	"net/http"
	"strings"
	"testing"

	"drydock/internal/model"
	"drydock/internal/model/scripted"
)

func TestTheScriptedServerRefusesUnpairedCalls(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		for want, spoil := range map[string]func(m []model.Message){
			"has no result":   func(m []model.Message) { m[2].Results = m[2].Results[:1] },
			"answers no call": func(m []model.Message) { m[1].Calls = m[1].Calls[:1] },
			"is not unique":   func(m []model.Message) { m[1].Calls[1].ID = m[1].Calls[0].ID },
		} {
			req := answered(offering(), model.Reply{Calls: []model.ToolCall{readCall, clockCall}}, "Text.")
			spoil(req.Messages)
			if _, err := p.script(t, done).ask(t, req); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

func TestTheScriptedServerRefusesAnEmptyTextBlock(t *testing.T) {
	server := serve(t, done, done)
	for text, want := range map[string]int{"Hi": http.StatusOK, " ": http.StatusBadRequest} {
		body := `{"stream":true,"messages":[{"role":"user","content":[{"type":"text","text":"Hi"},{"type":"text","text":"` + text + `"}]}]}`
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL()+"/v1/chat/completions", strings.NewReader(body))
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		if resp.Body.Close(); resp.StatusCode != want {
			t.Errorf("%q: got %s", text, resp.Status)
		}
	}
}

func TestAStepWaitsForItsRequest(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		const odd = "task \"<b>\"\n"
		r := p.script(t, scripted.Step{When: "task a", Text: "a1"}, scripted.Step{When: odd, Text: "b"},
			scripted.Step{When: "task a", Text: "a2"}, scripted.Step{Text: "any"}, scripted.Step{When: "task c"})
		for _, c := range [][2]string{{odd, "b"}, {"task a", "a1"}, {odd, "any"}, {"task a", "a2"}} {
			if got := r.mustAsk(t, saying(c[0])).Text; got != c[1] {
				t.Errorf("%q: got %q, want %q", c[0], got, c[1])
			}
		}
		if _, err := r.ask(t, saying("task a")); err == nil || !strings.Contains(err.Error(), "no step for this request") {
			t.Errorf("got %v", err)
		}
	})
}
