package inference

import (
	"context"
	"encoding/json"
	"net/http"
)

// questionOnListedModel returns a body that names the model that the given one
// does, or nil if the server lists no such model. The question goes unrecorded,
// so it is made of the server's own words alone.
func (t *transport) questionOnListedModel(ctx context.Context, body []byte) []byte {
	var asked struct{ Model string }
	if json.Unmarshal(body, &asked) != nil {
		return nil
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, t.scope.base.String()+"/models", nil)
	if err != nil {
		return nil
	}
	resp, err := t.RoundTrip(req)
	if err != nil {
		return nil
	}
	defer resp.Body.Close()
	var list struct{ Data []struct{ ID string } }
	_ = json.NewDecoder(resp.Body).Decode(&list) // What is not a list names no model.
	for _, m := range list.Data {
		if m.ID == asked.Model || m.ID == asked.Model+":latest" {
			question, _ := json.Marshal(map[string]string{"model": m.ID})
			return question
		}
	}
	return nil
}
