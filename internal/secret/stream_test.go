package secret

import (
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

func knowingMasker() *Masker {
	masker := &Masker{}
	masker.Add("KEY", "decoy-key-decoy-key")
	masker.Add("URL", "db://app:decoy-pass@localhost/x")
	return masker
}

// anyText joins secrets, their beginnings and what stands between them.
func anyText() *rapid.Generator[string] {
	pieces := []string{
		"decoy-key-decoy-key", "-decoy-key", "decoy-pass", "db://app:decoy-pass@localhost/x", " ", "\n", "\"", "a", "key", "=", "://", "é",
		wrapped(base64.StdEncoding.EncodeToString([]byte("decoy-key-decoy-key")), 7, "\r\n"), "[masked:KEY]", "[masked:api-key#1]",
	}
	for _, shape := range keyShapes() {
		whole := fmt.Sprintf(shape.text, shape.secret)
		pieces = append(pieces, whole, whole[:len(whole)/2])
	}
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8), func(parts []string) string { return strings.Join(parts, "") })
}

func TestAStreamIsMaskedLikeAWholeText(t *testing.T) {
	masker, texts := knowingMasker(), anyText()
	rapid.Check(t, func(t *rapid.T) {
		text := texts.Draw(t, "text") + " end\n"
		var got strings.Builder
		w := masker.Writer(&got)
		w.pauseAfter = time.Hour
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "chunk")
			_, _ = io.WriteString(w, rest[:n])
			rest = rest[n:]
		}
		_ = w.Close()
		if want := masker.MaskString(text); got.String() != want {
			t.Fatalf("got %q, want %q", got.String(), want)
		}
	})
}

// afterPauses writes the chunks with a long pause after each, on a fake clock.
func afterPauses(t *testing.T, chunks ...string) (shown string) {
	synctest.Test(t, func(*testing.T) {
		var got strings.Builder
		w := knowingMasker().Writer(&got)
		for _, chunk := range chunks {
			_, _ = io.WriteString(w, chunk)
			time.Sleep(time.Minute)
		}
		synctest.Wait()
		shown = got.String()
	})
	return shown
}

func TestAPromptIsNotHeldBack(t *testing.T) {
	for _, prompt := range []string{"Password: ", "API key: ", "> ", "Your name", "Pick a, b or d", "Open http://localhost:3000", "token="} {
		if got := afterPauses(t, prompt); got != prompt {
			t.Errorf("of %q, only %q was shown", prompt, got)
		}
	}
}

func TestASlowSecretIsStillMasked(t *testing.T) {
	if got := afterPauses(t, strings.Split("decoy-key-decoy-key !", "")...); got != "dec[masked:KEY] !" {
		t.Errorf("byte by byte: got %q", got)
	}
	if got := afterPauses(t, "decoy-k", "ey-decoy-key !"); got != "[masked:KEY] !" {
		t.Errorf("in halves: got %q", got)
	}
}

func TestAStreamThatBreaksOffInsideASecret(t *testing.T) {
	var got strings.Builder
	w := knowingMasker().Writer(&got)
	_, _ = io.WriteString(w, "1 decoy-k")
	w.Discard()
	_, _ = io.WriteString(w, "2 decoy-key-decoy")
	_ = w.Close()
	if got.String() != "1 2 [masked:KEY]" {
		t.Errorf("got %q", got.String())
	}
}

func TestWhatIsHeldBackIsBounded(t *testing.T) {
	for start, repeated := range map[string]string{"": "decoy-key-", "sk-": "Ab1", "x://u:": "p", "-----BEGIN " + "PRIVATE KEY-----\n": decoy("a", 64) + "\n"} {
		w := knowingMasker().Writer(io.Discard)
		_, _ = io.WriteString(w, start)
		for range 100 {
			_, _ = io.WriteString(w, strings.Repeat(repeated, 4000/len(repeated)))
		}
		if len(w.window) > 3*longestBlock {
			t.Errorf("after %q, %d bytes are held", start, len(w.window))
		}
		_ = w.Close()
	}
}
