package conformance

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"drydock/internal/model"
	"drydock/internal/model/scripted"
)

// decoy returns the origin of a server that nothing may reach.
func decoy(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the decoy got %s %s with %v", r.Method, r.URL, r.Header)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestSDKsTakeNothingFromTheProcess(t *testing.T) {
	for _, name := range append(model.KeyVariables(), "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID",
		"GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", "GOOGLE_GENAI_API_VERSION", "GOOGLE_APPLICATION_CREDENTIALS", "ANTHROPIC_PROFILE") {
		t.Setenv(name, "ambient")
	}
	for _, name := range []string{"OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"} {
		t.Setenv(name, decoy(t))
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Token: ambient")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Token: ambient")
	t.Setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
	var logged bytes.Buffer
	log.SetOutput(&logged)
	defer log.SetOutput(os.Stderr)

	eachProvider(t, func(t *testing.T, p provider) {
		r := p.script(t, scripted.Step{Text: "Hi"})
		// It looks above the transport, which would strip whatever an SDK added.
		spy := roundTripper(func(req *http.Request) (*http.Response, error) {
			if sent := fmt.Sprint(req.URL, req.Header); strings.Contains(sent, "ambient") || strings.Contains(sent, key) {
				t.Errorf("the SDK holds a credential: %s", sent)
			}
			return r.transport.RoundTrip(req)
		})
		var err error
		if r.client, err = model.NewClient(adapters, r.target, spy); err != nil {
			t.Fatal(err)
		}
		r.mustAsk(t, saying("Hello"))
		header := r.server.Requests()[0].Header
		if !strings.HasSuffix(header.Get(p.wantKeyHeader), key) || strings.Count(fmt.Sprint(header), key) != 1 {
			t.Errorf("the key should be in %s alone: %v", p.wantKeyHeader, header)
		}
	})
	if logged.Len() > 0 {
		t.Errorf("an SDK wrote to the terminal: %s", &logged)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestARedirectIsNotFollowed(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		elsewhere := decoy(t)
		for _, status := range []int{301, 302, 307, 308} {
			r := p.handle(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere+r.URL.Path, status) })
			r.mustFail(t, "provider_error", 1, "a redirect to "+elsewhere)
			if probed := model.Probe(t.Context(), r.target, r.transport); probed.Name != r.target.Name {
				t.Errorf("the probe found %v", probed)
			}
		}
	})
}

func TestSecretsAreMaskedAndTheRecordIsWhatWasSent(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r, req := p.script(t, scripted.Step{Text: "Hi"}), saying("PASSWORD="+password)
		req.System = password
		r.mustAsk(t, req)
		seen := r.server.Requests()[0]
		if seen.System != "[masked]" || seen.Messages[0].Text != "PASSWORD=[masked]" {
			t.Errorf("the model saw %s", seen.Body)
		}
		if call := r.calls[0]; !bytes.Equal(call.Body, seen.Body) || call.URL != r.server.URL()+seen.URL {
			t.Errorf("the record has %s %s", call.URL, call.Body)
		}
		// With a plain hash of the prompt, guesses at the secret could be tested.
		if sum := sha256.Sum256([]byte(req.System + req.Messages[0].Text)); bytes.Contains(seen.Body, fmt.Appendf(nil, "%x", sum[:8])) {
			t.Errorf("a hash of the unmasked prompt is in %s", seen.Body)
		}
	})
}

func TestNothingIsSentIfTheRecordFails(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r := connect(t, p.target(t, decoy(t)))
		r.refuse = fmt.Errorf("writing the log: %w", syscall.ENOSPC)
		if _, err := r.ask(t, saying("Hello")); !errors.Is(err, syscall.ENOSPC) || len(r.calls) != 1 || len(r.results) != 0 {
			t.Errorf("got %v after %d tries, of which %d were metered", err, len(r.calls), len(r.results))
		}
	})
}
