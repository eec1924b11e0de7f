package gateway

import "testing"

func TestOnlyTheSearchForAMissingModuleIsNotFound(t *testing.T) {
	w := newWorld(t, "GOPROXY=https://go.example.com,direct")
	v := w.visit()
	v.expect("https://forge.example.com/Me/thing?go-get=1", 403, "--allow-host")
	v.expect("https://go.example.com/forge.example.com/!me/thing/sub/@v/list", 404, "")
	v.expect("https://go.example.com/pinned.example.com/a/@v/v9.0.0.zip", 404, "")
	for url, status := range map[string]int{
		"forge.example.com/Me/thing/sub?go-get=1":                          404,
		"forge.example.com/?go-get=1":                                      404,
		"forge.example.com/Me/thing/info/refs?service=git-upload-pack":     404,
		"forge.example.com/Me/thing.git/info/refs?service=git-upload-pack": 404,
		"pinned.example.com/a?go-get=1":                                    404,
		"forge.example.com/Me/thin?go-get=1":                               403,
		"forge.example.com/Me/private/info/refs?service=git-upload-pack":   403,
		"forge.example.com/Me/thing":                                       403,
	} {
		v.expect("https://"+url, status, "Drydock")
	}
	if len(w.requests.all()) != len(w.requestsTo("go.example.com")) {
		t.Errorf("a host that is not granted was asked: %v", w.lookups.all())
	}
}
