package gateway

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func packet(line string) string { return fmt.Sprintf("%04x%s", len(line)+4, line) }

func gzipped(text string) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	fmt.Fprint(writer, text)
	writer.Close()
	return buffer.String()
}

func TestOnlyAFetchPassesAsUploadPack(t *testing.T) {
	w := newWorld(t)
	w.options.AllowHosts = []string{"git.example.com"}
	w.HandleFunc("/", func(out http.ResponseWriter, r *http.Request) { fmt.Fprintf(out, "%s", must(io.ReadAll(r.Body))) })
	v := w.visit()
	want := packet("want " + strings.Repeat("a", 40) + "\n")
	fetch := packet("command=fetch") + "0001" + want + packet("done\n") + "0000"
	for name, c := range map[string]struct {
		path, body, encoding string
		status               int
	}{
		"fetch":        {"/r/git-upload-pack", fetch, "", 200},
		"compressed":   {"/r/git-upload-pack", gzipped(fetch), "gzip", 200},
		"other path":   {"/r/issues", fetch, "", 403},
		"query":        {"/r/git-upload-pack?action=write", fetch, "", 403},
		"empty":        {"/r/git-upload-pack", "", "", 403},
		"free text":    {"/r/git-upload-pack", packet("some data") + "0000", "", 403},
		"second line":  {"/r/git-upload-pack", packet("done\nsome data"), "", 403},
		"trailing":     {"/r/git-upload-pack", fetch + "data", "", 403},
		"cut":          {"/r/git-upload-pack", want[:20], "", 403},
		"too large":    {"/r/git-upload-pack", gzipped(strings.Repeat(want, maxFetchBytes/len(want)+1)), "gzip", 403},
		"false coding": {"/r/git-upload-pack", fetch, "gzip", 403},
	} {
		status, text, _ := v.send("POST", "https://git.example.com"+c.path, c.body,
			"Content-Type", "application/x-git-upload-pack-request", "Content-Encoding", c.encoding)
		if status != c.status || status == 200 && text != fetch {
			t.Errorf("%s: %d %.80q", name, status, text)
		}
	}
}

func FuzzFetchRequest(f *testing.F) {
	f.Add([]byte(packet("command=ls-refs\n") + "0001" + packet("peel\n") + "0000"))
	f.Fuzz(func(t *testing.T, body []byte) {
		if isFetchRequest(body) && bytes.IndexByte(body, 0) >= 0 {
			t.Errorf("binary data passed: %q", body)
		}
	})
}
