package secret

import (
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
)

// decoy gives random-looking letters and digits, so that no key-shaped literal is committed.
func decoy(seed string, length int) string {
	var out string
	for len(out) < length {
		sum := sha512.Sum512([]byte(seed + out))
		out += strings.NewReplacer("+", "", "/", "").Replace(base64.RawStdEncoding.EncodeToString(sum[:]))
	}
	return out[:length]
}

func decoyBlock(kind string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(decoy(kind, 200))}))
}

func wrapped(text string, width int, lineEnd string) (out string) {
	for line := range slices.Chunk([]byte(text), width) {
		out += string(line) + lineEnd
	}
	return out
}

func TestKnownValuesAreMaskedInEveryEncoding(t *testing.T) {
	const value = `p@ss "wörd"/<a>+b&c=d?>>>~~~\z`
	var masker Masker
	masker.Add("PASSWORD", value)
	quoted, _ := json.Marshal(value)
	for text, want := range map[string]string{
		value:                                    "[masked:PASSWORD]",
		string(quoted):                           `"[masked:PASSWORD.json]"`,
		url.QueryEscape(value):                   "[masked:PASSWORD.url]",
		url.PathEscape(value):                    "[masked:PASSWORD.url]",
		`p@ss \"w\u00f6rd\"/<a>+b&c=d?>>>~~~\\z`: "[masked:PASSWORD.json]",
		`p%40ss%20%22w%C3%B6rd%22/%3Ca%3E%2Bb%26c%3Dd%3F%3E%3E%3E~~~%5Cz`: "[masked:PASSWORD.url]",
		hex.EncodeToString([]byte(value)):                                 "[masked:PASSWORD.hex]",
		strings.ToUpper(hex.EncodeToString([]byte(value))):                "[masked:PASSWORD.hex]",
	} {
		if got := masker.MaskString("<" + text + ">"); got != "<"+want+">" {
			t.Errorf("%s became %s", text, got)
		}
	}
	// Every alignment, and every place for the line break that base64 adds.
	for offset := range 60 {
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			for _, lineEnd := range []string{"", "\n", "\r\n"} {
				text := wrapped(encoding.EncodeToString([]byte(strings.Repeat("-", offset)+value+"\n")), 76, lineEnd)
				got := strings.Join(strings.Fields(masker.MaskString(text)), "")
				if left, right, _ := strings.Cut(got, "[masked:PASSWORD.base64]"); len(left) > offset*4/3+1 || len(right) > 5 {
					t.Fatalf("at offset %d, %q became %q", offset, text, got)
				}
			}
		}
	}
}

func TestOverlappingValuesLeaveNothing(t *testing.T) {
	var masker Masker
	masker.Add("A", "first-shared")
	masker.Add("B", "shared-second")
	masker.Add("C", "t-shared")
	if got := masker.MaskString("first-shared-second"); got != "[masked:A][masked:B]" {
		t.Errorf("got %s", got)
	}
}

// keyShapes has a text for each pattern, with %s where the secret is.
func keyShapes() (shapes []struct{ text, secret, kind string }) {
	block := strings.Split(strings.TrimSpace(decoyBlock("RSA PRIVATE KEY")), "\n")
	begin, body, end := block[0], block[1:len(block)-1], block[len(block)-1]
	for _, s := range [][3]string{
		{"key %s.", "sk-" + "proj-" + decoy("a", 60), "api-key"},
		{`"a\n%s"`, "sk-" + "ant-api03-" + decoy("b", 90), "api-key"},
		{"x%%3D%s&y", "gh" + "p_" + decoy("c", 36), "github-token"},
		{"%s", "github" + "_pat_" + decoy("d", 22) + "_" + decoy("e", 59), "github-token"},
		{"id=%s\n", "AK" + "IA" + strings.ToUpper(decoy("f", 16)), "aws-access-key"},
		{"?x=%s", "AI" + "za" + decoy("g", 35), "google-key"},
		{"'%s'", "xo" + "xb-1234567890-1234567890-" + decoy("h", 24), "slack-token"},
		{"(%s)", "sk" + "_live_" + decoy("i", 24), "stripe-key"},
		{"t %s", "ey" + "J" + decoy("j", 20) + ".ey" + "J" + decoy("k", 50) + "." + decoy("l", 43), "jwt"},
		{"postgres://app:%s@db:5432/x", "s3cr3t@pass", "url-password"},
		{"redis://:%s@cache", "swordfish", "url-password"},
		{"Authorization: Bearer %s\r\n", decoy("m", 40), "bearer-token"},
		{`aws_secret_access_key = %s`, decoy("n", 19) + "/" + decoy("o", 20), "assigned-secret"},
		{`{"apiKey": "%s"}`, fmt.Sprintf("%x", sha512.Sum512(nil))[:32], "assigned-secret"},
		{begin + "\n%s\n" + end + "\nrest", strings.Join(body, "\n"), "private-key"},
		{"  " + begin + "\r\n  %s\r\n  " + end, strings.Join(body, "\r\n  "), "private-key"},
		{`"` + begin + `\n%s\n` + end + `"`, strings.Join(body, `\n`), "private-key"},
		{`"` + begin + "\\n\" +\n\"%s\\n\" +\n\"" + end, strings.Join(body, "\\n\" +\n\""), "private-key"},
		{begin + "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n\n%s\n" + end, strings.Join(body, "\n"), "private-key"},
		{begin + "\n%s\nrm -rf x\n" + end, body[0], "private-key"},
	} {
		shapes = append(shapes, struct{ text, secret, kind string }{s[0], s[1], s[2]})
	}
	return shapes
}

func TestKeysAreMaskedByTheirShape(t *testing.T) {
	var masker Masker
	for _, shape := range keyShapes() {
		got, want := masker.MaskString(fmt.Sprintf(shape.text, shape.secret)), fmt.Sprintf(shape.text, placeholder(shape.kind))
		if got != want || masker.MaskString(got) != got {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	var masker Masker
	settings := []string{
		"DEBUG=true", "HOST=localhost", "PORT=3000", "NODE_ENV=production", "DB_PASSWORD=postgres", "DB_NAME=inventory_dev",
		"API_URL=https://api.example.com/v1", "API_KEY=your-key-goes-here", "TOKEN_TTL=3600000", "SSH_AUTH_SOCK=/tmp/ssh-a/agent.1",
		"KEY_FILE=certs/server.key", "MODEL=some-model-4-5", "SETTINGS=myapp.settings.local", "BIND=192.168.100.200", "CACHE_KEY=sessions",
		"GREETING=Hello there, world", "DATABASE_URL=postgres://postgres:postgres@localhost:5432/app", "PWD=/home/me/work",
	}
	masker.AddFile(".env", []byte(strings.Join(settings, "\n")))
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		masker.AddVariable(name, value)
	}
	masker.AddVariable("SESSION", decoy("not named as a secret", 30))
	for _, granted := range []string{"true", "localhost", "3000", "http://localhost:3000", "production"} {
		masker.Add("GRANTED", granted)
	}
	for _, text := range append(settings,
		decoy("not named as a secret", 30), "sk-learn-model-selection-classification", "task-"+decoy("a", 30), "gh"+"p_"+strings.Repeat("x", 36),
		"npm_config_registry", "ssh://git@example.com:22/x", "db://user:${PASSWORD}@host", "db://%s:%s@host", "db://u:$DB_PASSWORD@host", "echo x://u:;hidden;@host",
		"token = getAccessTokenFromTheRequestHeader(r)", "secretKey: DefaultSigningKeyForHS256Tokens,", "password = settings.DATABASE_PASSWORD",
		"Bearer authentication-is-required-here", "integrity sha512-"+decoy("b", 86), "commit "+strings.Repeat("3f9a1c07be", 4),
		decoyBlock("CERTIFICATE"), decoyBlock("PUBLIC KEY"), `if line == "-----BEGIN `+`PRIVATE KEY-----" { return }`,
	) {
		if got := masker.MaskString(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestSecretFilesGiveUpTheirValues(t *testing.T) {
	block := decoyBlock("PRIVATE KEY")
	for _, c := range []struct{ file, content, value, name string }{
		{".env", "export DB_PASSWORD='sword fish' # note\n", "sword fish", "DB_PASSWORD"},
		{".env", "not a setting\nSECRET=ab$CDef12\n", "ab$CDef12", "SECRET"},
		{".env", "# OLD_TOKEN=retired-value-1\n", "retired-value-1", "OLD_TOKEN"},
		{".env", "PARTNER=unnamed-value-1\r\n", "unnamed-value-1", "PARTNER"},
		{".env", "DB_URL=mysql://u:pass%21word@h/d\n", "pass!word", "DB_URL.password"},
		{".env", "HOOK_URL=https://h.example/" + decoy("a", 40), "https://h.example/" + decoy("a", 40), "HOOK_URL"},
		{".env", "DB_URL='mysql://u:pass&word@h/d'\n", "pass&word", "DB_URL.password"},
		{".npmrc", "//h.example/:_authToken=registry-1\n", "registry-1", "_authToken"},
		{".aws/credentials", "[default]\naws_secret_access_key = cloud-value-1\n", "cloud-value-1", "aws_secret_access_key"},
		{".kube/config", "users:\n- user:\n    token: cluster-1\n", "cluster-1", "token"},
		{"credentials.json", `{"web":[{"client_secret":"oauth-value"}]}`, "oauth-value", "client_secret"},
		{".netrc", "machine h login me password netrc-value\n", "netrc-value", ".netrc"},
		{".pgpass", "h:5432:d:me:pgpass-value\n", "pgpass-value", ".pgpass"},
		{".git-credentials", "https://me:helper-value@h.example\n", "helper-value", ".git-credentials.password"},
		{"config/master.key", "0123abcd4567\n", "0123abcd4567", "master.key"},
		{"tls/a].pem", decoyBlock("CERTIFICATE") + block, strings.Split(block, "\n")[2], "a_.pem"},
	} {
		var masker Masker
		masker.AddFile(c.file, []byte(c.content))
		if got := masker.MaskString(c.value); got != placeholder(c.name) {
			t.Errorf("%s with %q: %q became %q", c.file, c.content, c.value, got)
		}
	}
}

func TestExemptForgetsOnlyWhatIsPublic(t *testing.T) {
	var masker Masker
	masker.Add("A", "my-shop")
	masker.Add("B", "my-shop-secret")
	masker.MaskString("")
	masker.Exempt("/home/me/my-shop")
	if got := masker.MaskString("my-shop my-shop-secret"); got != "my-shop [masked:B]" {
		t.Errorf("got %s", got)
	}
}

func TestMaskJSONKeepsNamesAndExactFields(t *testing.T) {
	var masker Masker
	masker.Add("A", "a\"b-value")
	got := masker.MaskJSON([]byte(`{"a\"b-value":"a\u0022b-value","path":["a\"b-value"],"text":["a\"b-value"]}`))
	if want := `{"a\"b-value":"[masked:A]","path":["a\"b-value"],"text":["[masked:A]"]}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestAddedNamesOnlyWhatIsNew(t *testing.T) {
	var masker Masker
	masker.Add("PASSWORD", "decoy-pass")
	old, fresh := "gh"+"p_"+decoy("a", 36), "sk-"+decoy("b", 40)
	for after, want := range map[string][]string{
		"moved " + old:               nil,
		old + " " + old:              {"github-token"},
		fresh + " decoy-pass " + old: {"api-key", "the value of PASSWORD"},
	} {
		if got := masker.Added([]byte(old), []byte(after)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", after, got)
		}
	}
}

func TestIsSecretFile(t *testing.T) {
	for file, want := range map[string]bool{
		".env": true, "api/.env.local": true, "prod.env": true, "certs/server.KEY": true, ".aws/config": true, "client_secret_1.json": true,
		"example.pem": true, ".env.json": true, ".env.example": false, "sample.env": false, "env.go": false, "id_rsa.pub": false, "package.json": false,
	} {
		if IsSecretFile(file) != want {
			t.Errorf("%s: want %v", file, want)
		}
	}
}
