package conformance

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"drydock/internal/fault"
	"drydock/internal/model"
	"drydock/internal/model/scripted"
)

func TestAWrongKeyNamesItsVariable(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r := p.script(t)
		r.server.RequireKey("another")
		r.mustFail(t, "wrong_key", 1, "Set "+p.keyVariable, r.server.URL())
	})
}

func TestAServerThatWantsAKeyWhenNoneIsSet(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		server := serve(t)
		server.RequireKey(key)
		target := p.target(t, server.URL())
		target.Key = ""
		connect(t, target).mustFail(t, "wrong_key", 1, "none is set", p.keyVariable)
		if sent := server.Requests()[0].Key; sent != "" {
			t.Errorf("it sent the key %q", sent)
		}
	})
}

func TestAnswersThatNoRetryMends(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		for name, c := range map[string]struct {
			step        scripted.Step
			code, shows string
		}{
			"unknown model": {scripted.Step{Status: 404}, "unknown_model", "--model"},
			"too long":      {scripted.Step{Status: 400, ErrorMessage: p.tooLong}, "context_too_long", fmt.Sprintf("[models.%q]", p.model)},
			"too large":     {scripted.Step{Status: 413}, "context_too_long", "--file"},
			"no credit":     {scripted.Step{Status: 429, ErrorMessage: "You exceeded your current quota."}, "quota", "Add credit"},
			"refused":       {scripted.Step{Text: "I was about to", Refused: true}, "refused", "Reword"},
			"hostile words": {scripted.Step{Status: 400, ErrorMessage: "\x1b]0;title\a\rbad " + key}, "provider_error", "bad [key]"},
		} {
			t.Run(name, func(t *testing.T) { p.script(t, c.step).mustFail(t, c.code, 1, c.shows) })
		}
	})
}

func TestAPromptFarPastTheWindowIsNotSent(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r := p.script(t)
		if _, err := r.ask(t, saying(strings.Repeat("7", 250_000))); !fault.Is(err, "context_too_long") || len(r.calls) != 0 {
			t.Errorf("got %v after %d calls", err, len(r.calls))
		}
	})
}

func TestANameThatTheSDKRefusesIsNotRetried(t *testing.T) {
	p := named("gemini")
	p.model = "gemini/flash?x"
	p.script(t).mustFail(t, "provider_error", 0, "--model")
}

// deadOrigin holds a port without listening on it, so that no other server can take it.
func deadOrigin(t *testing.T) string {
	t.Helper()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { syscall.Close(socket) })
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		t.Fatal(err)
	}
	address, err := syscall.Getsockname(socket)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("http://127.0.0.1:%d", address.(*syscall.SockaddrInet4).Port)
}

func TestADeadEndpoint(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		origin := deadOrigin(t)
		connect(t, p.target(t, origin)).mustFail(t, "endpoint_unreachable", 2, origin, "connection refused", p.urlVariable)
	})
}

func TestAnUntrustedCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request arrived") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	eachProvider(t, func(t *testing.T, p provider) {
		connect(t, p.target(t, server.URL)).mustFail(t, "endpoint_unreachable", 1, "SSL_CERT_FILE")
	})
}

// These servers never finish, so the outcome does not depend on the machine's speed.
func TestAStalledEndpoint(t *testing.T) {
	mute := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer mute.Close()
	eachProvider(t, func(t *testing.T, p provider) {
		for name, origin := range map[string]string{
			"before the headers": mute.URL,
			"in the reply":       serve(t, scripted.Step{Text: awkward, Stall: true}).URL(),
			"with keep-alives":   serve(t, scripted.Step{Text: awkward, Stall: true, KeepAlive: true}).URL(),
		} {
			t.Run(name, func(t *testing.T) {
				r := connect(t, p.target(t, origin), model.WithStallTimeout(40*time.Millisecond))
				r.mustFail(t, "endpoint_stalled", 1, origin, "stall_timeout")
			})
		}
	})
}

func TestSomethingElseAnswers(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		for name, c := range map[string]struct {
			status, tries            int
			label, body, code, shows string
		}{
			"a login page":   {200, 1, "text/html", "<html>Sign in</html>", "provider_error", "a web page"},
			"a wrong path":   {404, 1, "text/plain", "404 page not found", "provider_error", "HTTP 404"},
			"a bad gateway":  {502, 6, "text/html", "<html>oops</html>", "provider_error", "Bad Gateway"},
			"no stream":      {200, 1, "application/json", `{"ok":true}`, "provider_error", "other than a stream"},
			"error with 200": {200, 1, "application/json", `{"error":{"code":401,"message":"who?"}}`, "wrong_key", "who?"},
			"half an event":  {200, 3, "text/event-stream", "event: message_start\ndata: {\"cho\n\n", "broken_stream", "broke off"},
		} {
			t.Run(name, func(t *testing.T) {
				p.handle(t, func(w http.ResponseWriter, _ *http.Request) {
					w.Header().Set("Content-Type", c.label)
					w.WriteHeader(c.status)
					fmt.Fprint(w, c.body)
				}).mustFail(t, c.code, c.tries, c.shows)
			})
		}
	})
}

func TestEventsOfTheWrongShape(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		for _, event := range []string{
			`null`, `[]`, `7`,
			`{"candidates":[null],"choices":[null],"type":null}`,
			`{"candidates":"x","choices":"x","type":"content_block_delta","delta":7}`,
			`{"candidates":[7],"choices":[7]}`,
			`{"candidates":[{"content":{"parts":[null]},"citationMetadata":7}],"choices":[{"delta":null}]}`,
		} {
			t.Run(event, func(t *testing.T) {
				p.handle(t, func(w http.ResponseWriter, _ *http.Request) {
					if p.name == "anthropic" {
						fmt.Fprintln(w, "event: content_block_delta")
					}
					fmt.Fprintf(w, "data: %s\n\n", event)
				}).mustFail(t, "broken_stream", 3)
			})
		}
	})
}
