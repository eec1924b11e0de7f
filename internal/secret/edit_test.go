package secret

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func TestAnUneditedFileComesBackWhole(t *testing.T) {
	masker, texts := knowingMasker(), anyText()
	rapid.Check(t, func(t *rapid.T) {
		content := []byte(texts.Draw(t, "text"))
		veiled := masker.Veil(content)
		if got, err := veiled.Restore(veiled.Content); err != nil || !bytes.Equal(got, content) {
			t.Fatalf("%q came back as %q: %v", veiled.Content, got, err)
		}
	})
}

func TestASecretComesBackOnlyWhereItWas(t *testing.T) {
	first, second := "sk-"+decoy("a", 40), "sk-"+decoy("b", 40)
	veiled := knowingMasker().Veil([]byte(`A = "` + first + "\"\nB = \"" + second + "\"\nC = \"decoy-pass\"\n"))
	marks := strings.NewReplacer("$1", "[masked:api-key#1]", "$2", "[masked:api-key#2]", "$3", "[masked:URL.password]")
	values := strings.NewReplacer("$1", first, "$2", second, "$3", "decoy-pass")
	if want := marks.Replace("A = \"$1\"\nB = \"$2\"\nC = \"$3\"\n"); string(veiled.Content) != want {
		t.Fatalf("the model sees %s", veiled.Content)
	}
	for edit, allowed := range map[string]bool{
		"B = \"$2\"\n  A = '$1'\r\nnew\nC = \"$3\"": true,
		`RENAMED = "$2"`:                    true,
		`A = getenv("A", "$1")  # fallback`: true,
		`A = getenv("A")`:                   true,
		`text = "[masked:no-such-name]"`:    true,
		"A = \"$1\"\nD = \"$1\"":            false,
		`print("$1")`:                       false,
		`A = "https://h.example/?k=$1"`:     false,
		`# was $3`:                          false,
		`A = "[masked:KEY]"`:                false,
		`A = "[masked:api-key#3]"`:          false,
		`A = "[masked:api-key]"`:            false,
	} {
		got, err := veiled.Restore([]byte(marks.Replace(edit)))
		if allowed != (err == nil) || allowed && string(got) != values.Replace(edit) || !allowed && got != nil {
			t.Errorf("%q gave %q, %v", edit, got, err)
		}
	}
}

func TestAFileInUTF16IsVeiledToo(t *testing.T) {
	encode := func(text string) []byte {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
		return encoded
	}
	veiled := knowingMasker().Veil(encode("a=decoy-pass\r\n"))
	got, err := veiled.Restore(encode("a=[masked:URL.password]\r\nb=é\r\n"))
	if !bytes.Equal(veiled.Content, encode("a=[masked:URL.password]\r\n")) || err != nil || !bytes.Equal(got, encode("a=decoy-pass\r\nb=é\r\n")) {
		t.Errorf("veiled as %q, restored as %q, %v", veiled.Content, got, err)
	}
}
