package secret

import (
	"io"
	"strings"
	"testing"
)

func TestWriterMasksAcrossAnySplit(t *testing.T) {
	var masker Masker
	masker.Add("KEY", "decoy-key-d")
	masker.Add("URL", "db://app:decoy-pass@localhost/x")
	masker.Add("PORT", "5432")
	const output = "a decoy-key-d b decoy-pass db://app:decoy-pass@localhost/x 5432 decoy"
	const want = "a [masked:KEY] b [masked:URL.password] [masked:URL] 5432 decoy"
	for cut := range len(output) {
		var got strings.Builder
		w := masker.Writer(&got)
		_, _ = io.WriteString(w, output[:cut])
		_, _ = io.WriteString(w, output[cut:])
		_ = w.Close()
		if got.String() != want {
			t.Fatalf("cut at %d: got %q", cut, got.String())
		}
	}
}

func TestRestoreOnlyBringsBackWhatTheFileHeld(t *testing.T) {
	var masker Masker
	masker.Add("A", "decoy-aaaa")
	masker.Add("B", "decoy-bbbb")
	got := masker.Restore([]byte("a=[masked:A] b=[masked:B]"), []byte("a=decoy-aaaa"))
	if want := "a=decoy-aaaa b=[masked:B]"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestIsSecretFile(t *testing.T) {
	for file, want := range map[string]bool{
		".env": true, "api/.env.local": true, "prod.env": true, "certs/server.KEY": true, ".aws/config": true,
		"example.pem": true, ".env.example": false, "sample.env": false, "env.go": false, "id_rsa.pub": false,
	} {
		if IsSecretFile(file) != want {
			t.Errorf("%s: want %v", file, want)
		}
	}
}
