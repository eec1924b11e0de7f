package inference

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"drydock/internal/fault"
)

const (
	firstEvent = `data: {"choices":[{"delta":{"content":"abcdef"}}]}` + "\n\n"
	lastEvent  = `data: {"choices":[{"finish_reason":"stop"}]}` + "\n\n"
)

func flushed(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

func neverEnding(w http.ResponseWriter, req *http.Request) {
	flushed(w, firstEvent)
	<-req.Context().Done()
}

func failing(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestTheServerGetsTheKeyAndNoOtherSecret(t *testing.T) {
	for protocol := range dialects {
		r := newRig(t, protocol, nil)
		prompt := map[string]string{"responses": "input", "gemini": "contents", "chat": "messages", "anthropic": "messages"}[protocol]
		body := fmt.Sprintf(`{"model":"m",%q:[{"id":%q,"role":"user","content":[{"id":%[2]q,"text":"hunter2 %[2]s"}]}]}`, prompt, r.Token)
		req := r.newRequest(http.MethodPost, r.path, body)
		req.URL.RawQuery += "&api-version=hunter2&key=" + r.Token
		req.Header["Anthropic-Beta"] = []string{"a-feature", "hunter2", r.Token}
		req.Header.Set("X-Codex-Turn-Metadata", "private")
		req.Header.Set("Content-Type", "application/json; charset=utf-7")
		sent := r.wantSent(send(req))
		got := r.saw().requests[0]
		all := fmt.Sprint(got.URL, got.Header, sent)
		for _, unwanted := range []string{r.Token, "hunter2", "private", "utf-7"} {
			if strings.Contains(all, unwanted) {
				t.Errorf("%s: the server got %q in %s", protocol, unwanted, all)
			}
		}
		if got.Header.Get("X-Real-Key") != key || got.Header.Get("Anthropic-Beta") != "a-feature" || got.RequestURI != r.path || string(r.saw().recorded[0].Body) != sent {
			t.Errorf("%s: the server got %s, and the record %s", protocol, all, r.saw().recorded)
		}
	}
}

func TestOnlyTheAttemptsTokenPasses(t *testing.T) {
	for protocol := range dialects {
		other := newRig(t, protocol, nil)
		for _, token := range []string{"", other.Token, key} {
			r := newRig(t, protocol, nil)
			req := r.newRequest(http.MethodPost, r.path, r.with(""))
			req.Header.Set(r.tokenHeader, token)
			r.wantDenied(send(req), "token")
		}
	}
}

func TestTheTokenDiesWithItsAttempt(t *testing.T) {
	r := newRig(t, "chat", neverEnding)
	metering, closed := make(chan struct{}), make(chan seen)
	r.change(func() { r.metering = metering })
	reply := r.open()
	go func() {
		r.Close()
		closed <- r.saw()
	}()
	if _, err := io.ReadAll(reply); err == nil {
		t.Error("the call under way ended as if whole")
	}
	if got := r.post(r.with("")); got.err == nil {
		t.Errorf("the relay still answers: %+v", got)
	}
	close(metering)
	if s := <-closed; len(s.results) != 1 || s.results[0].TextBytes != 6 || s.held != 0 {
		t.Errorf("the call under way was metered as %+v, and %d holds are left", s.results, s.held)
	}
	late := httptest.NewRecorder() // a request that was read just before Close
	r.ServeHTTP(late, r.newRequest(http.MethodGet, "/v1/models", ""))
	if late.Code != statusRefused || r.fatalError() != nil {
		t.Errorf("a late request got %d %s", late.Code, late.Body)
	}
}

func TestOtherRoutesAreRefused(t *testing.T) {
	for protocol, routes := range map[string][]string{
		"responses": {"POST /v1/files", "GET /v1/responses", "GET /v1/responses/resp_1", "POST /v1/responses/../files", "POST /v1/embeddings", "POST /api/show"},
		"anthropic": {"POST /v1/messages/batches", "DELETE /v1/messages", "POST /v1/models"},
		"gemini":    {"POST /v1beta/models/m:embedContent", "POST /v1beta/cachedContents", "POST /upload/v1beta/files"},
	} {
		for _, route := range routes {
			r := newRig(t, protocol, nil)
			method, path, _ := strings.Cut(route, " ")
			r.wantDenied(send(r.newRequest(method, path, r.with(""))), "not a route")
		}
	}
	r := newRig(t, "anthropic", nil)
	r.wantDenied(send(r.newRequest(http.MethodPost, "/v1/responses", r.with(""))), "protocol")
}

func TestAnOpenAITargetTakesBothProtocols(t *testing.T) {
	for target, other := range map[string]dialect{"chat": dialects["responses"], "responses": dialects["chat"]} {
		r := newRig(t, target, nil, func(o *RelayOptions) { o.APIVersion = "1" })
		r.wantSent(send(r.newRequest(http.MethodPost, other.path, other.with(""))))
		if got := r.saw().requests[0].RequestURI; got != other.path+"?api-version=1" {
			t.Errorf("%s went to %s", other.path, got)
		}
	}
}

func TestSideRoutesAreAnsweredLocally(t *testing.T) {
	for _, c := range []struct {
		protocol, method, path, want string
		status                       int
	}{
		{"anthropic", "HEAD", "/api/hello", "", 200},
		{"anthropic", "POST", "/v1/messages/count_tokens?beta=true", `{"input_tokens":27}`, 200},
		{"gemini", "POST", "/v1beta/models/m:countTokens", `{"totalTokens":15}`, 200},
		{"gemini", "GET", "/v1beta/models", `"models/m"`, 200},
		{"chat", "GET", "/v1/models", `"id":"m"`, 200},
		{"responses", "GET", "/v1/responses", "", 426},
	} {
		r := newRig(t, c.protocol, nil)
		req := r.newRequest(c.method, c.path, r.with(""))
		req.Header.Set("Upgrade", "websocket")
		if got, s := send(req), r.saw(); got.status != c.status || !strings.Contains(got.body, c.want) || len(s.requests)+len(s.denials) > 0 {
			t.Errorf("%s: got %d %s, after %+v", c.path, got.status, got.body, s)
		}
	}
}

func TestRefusalsHaveTheProtocolsShape(t *testing.T) {
	for protocol, want := range map[string]string{
		"responses": " invalid_request_error  drydock_refused", "chat": " invalid_request_error  drydock_refused",
		"anthropic": "error invalid_request_error  <nil>", "gemini": "  FAILED_PRECONDITION 402",
	} {
		var got struct {
			Type  string
			Error struct {
				Type, Status, Message string
				Code                  any
			}
		}
		err := json.Unmarshal([]byte(newRig(t, protocol, nil).post(`{"model":"hunter2"}`).body), &got)
		if shape := fmt.Sprintln(got.Type, got.Error.Type, got.Error.Status, got.Error.Code); err != nil || shape != want+"\n" || !strings.Contains(got.Error.Message, "[masked]") {
			t.Errorf("%s: %+v, %v", protocol, got, err)
		}
	}
}

func TestTheWorkerNeverSeesTheKey(t *testing.T) {
	escaped := `\u0073` + key[1:]
	for about, answer := range map[string]http.HandlerFunc{
		"an error":            failing(500, `{"error":"bad `+key+`"}`),
		"an escaped error":    failing(400, `{"error":"bad `+escaped+`"}`),
		"a page":              failing(502, `<p>`+key),
		"an error cut in two": failing(500, strings.Repeat(" ", maxErrorBytes-12)+key),
		"a key's ends":        failing(401, `{"error":"Incorrect key `+key[:12]+`****"}`),
		"a reply":             failing(200, `data: {"note":"`+key+`"}`+"\n\n"+lastEvent),
		"headers": func(w http.ResponseWriter, _ *http.Request) {
			w.Header()["X-Request-Id"], w.Header()["Set-Cookie"], w.Header()["Location"] = []string{key}, []string{key}, []string{"/?" + key}
			w.WriteHeader(http.StatusTemporaryRedirect)
		},
	} {
		r := newRig(t, "chat", answer)
		got := r.post(r.with(""))
		if all := fmt.Sprint(got, r.fatalError()); got.err != nil || len(r.saw().requests) != 1 || strings.Contains(all, key[1:12]) {
			t.Errorf("%s: the worker got %s", about, strings.Join(strings.Fields(all), " "))
		}
	}
}

func TestAKeyIsFoundAcrossPieces(t *testing.T) {
	r := &Relay{options: RelayOptions{Endpoint: Endpoint{Key: "abab/cdef"}}}
	const stream, want = `ababab/cdef and abab\/cdef, aba`, `ab[the key] and [the key], aba`
	for size := 1; size <= len(stream); size++ {
		filter, got := keyFilter{forms: r.keyForms()}, ""
		for at := 0; at < len(stream); at += size {
			got += string(filter.next([]byte(stream[at:min(at+size, len(stream))]), at+size >= len(stream)))
		}
		if got != want {
			t.Errorf("in pieces of %d: %s", size, got)
		}
	}
}

func TestRepliesStreamWithoutBuffering(t *testing.T) {
	read := make(chan struct{})
	r := newRig(t, "chat", func(w http.ResponseWriter, req *http.Request) {
		flushed(w, firstEvent)
		select {
		case <-read:
			flushed(w, lastEvent)
		case <-req.Context().Done():
		}
	})
	reply := bufio.NewReader(r.open())
	first, _ := reply.Peek(len(firstEvent))
	if string(first) != firstEvent {
		t.Fatalf("got %q", first)
	}
	close(read)
	if all, err := io.ReadAll(reply); string(all) != firstEvent+lastEvent || err != nil {
		t.Errorf("got %q, %v", all, err)
	}
}

func TestAnUnfinishedReplyBreaksTheConnection(t *testing.T) {
	for protocol, early := range map[string]string{
		"chat":      events(`{"choices":[{"delta":{"content":"finish_reason"},"finish_reason":null,"id":"stop"}]}`),
		"responses": events(`{"type":"response.output_item.done","item":{"status":"completed"}}`, `{"type":"response.failed"}`),
		"anthropic": events(`{"type":"message_start","message":{"stop_reason":null,"model":"m"}}`),
		"gemini":    events(`{"candidates":[{"content":{"parts":[{"functionCall":{"args":{"finishReason":"STOP"}}}]}}]}`),
	} {
		r := newRig(t, protocol, failing(200, early))
		if got := r.post(r.with("")); got.err == nil || got.body != early || len(r.saw().results) != 1 {
			t.Errorf("%s: got %+v", protocol, got)
		}
	}
}

func TestASilentServerIsGivenUp(t *testing.T) {
	r := newRig(t, "chat", func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }, func(o *RelayOptions) { o.StallTimeout = time.Millisecond })
	if got := r.post(r.with("")); got.status != http.StatusBadGateway || !strings.Contains(got.body, "sent nothing") {
		t.Errorf("got %+v", got)
	}
}

func TestWhatEndsTheAttempt(t *testing.T) {
	broken := fault.New("disk_full", "no room")
	for _, c := range []struct {
		about, code string
		answer      http.HandlerFunc
		prepare     func(*seen)
		sent        int
	}{
		{"no budget", "budget", nil, func(s *seen) { s.reserveErr = fault.New("budget", "spent") }, 0},
		{"no record of the request", "call_refused", nil, func(s *seen) { s.callingErr = errors.New("no room") }, 0},
		{"no record of its use", "disk_full", nil, func(s *seen) { s.meterErr = broken }, 1},
		{"an ignored limit", "budget", failing(200, strings.Repeat(firstEvent, 3)+lastEvent), func(s *seen) { s.allowed = 1 }, 1},
		{"a wrong key", "wrong_key", failing(401, ""), nil, 1},
		{"a wrong key at Google", "wrong_key", failing(400, "API key not valid."), nil, 1},
		{"an empty account", "quota", failing(429, `{"code":"insufficient_quota"}`), nil, 1},
		{"errors for ever", "worker_retrying", failing(500, ""), nil, mostFailures},
		{"broken streams for ever", "worker_retrying", failing(200, firstEvent), nil, mostFailures},
	} {
		r := newRig(t, "chat", c.answer)
		if c.prepare != nil {
			r.change(func() { c.prepare(&r.seen) })
		}
		var last answer
		for range mostFailures + 1 {
			last = r.post(r.with(""))
		}
		if err, s := r.fatalError(), r.saw(); !fault.Is(err, c.code) || len(s.requests) != c.sent || s.held != 0 || last.status != statusRefused {
			t.Errorf("%s: %v after %d requests, with %d holds left and the answer %d", c.about, err, len(s.requests), s.held, last.status)
		}
	}
}

func TestOnlyRefusalsInARowEndTheAttempt(t *testing.T) {
	r := newRig(t, "chat", nil)
	for i := range 10 * mostFailures {
		if r.post(fmt.Sprintf(`{"model":"other%d"}`, i)); i%(mostFailures-1) == 0 {
			r.wantSent(r.post(r.with("")))
		}
	}
	if err, denials := r.fatalError(), len(r.saw().denials); err != nil || denials != mostDenials {
		t.Fatalf("%v, with %d denials on record", err, denials)
	}
	for range mostFailures {
		r.post(r.with(`"web_search_options":{}`))
	}
	if err := r.fatalError(); !fault.Is(err, "worker_retrying") || !strings.Contains(err.Error(), "--allow-provider-web") {
		t.Errorf("got %v", err)
	}
}

func TestADenialThatCannotBeRecordedEndsTheAttempt(t *testing.T) {
	r, broken := newRig(t, "chat", nil), errors.New("no room")
	r.change(func() { r.callingErr = broken })
	r.post("{}")
	if err := r.fatalError(); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}
