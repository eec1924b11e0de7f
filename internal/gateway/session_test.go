package gateway

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestGateIsAskedOnceAndHoldsEveryRequest(t *testing.T) {
	w := newWorld(t, "npm_config_registry=https://me:secret@npm.example.com")
	w.file("/", "application/json", "{}")
	asked, answer := make(chan struct{}), make(chan struct{})
	v := w.visitWith(w.gateway(), &witness{permit: func(context.Context) (bool, error) {
		close(asked)
		<-answer
		return true, nil
	}})
	if v.session.Busy() {
		t.Error("busy before any request")
	}
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() { v.expect("https://npm.example.com/thing", 200, "{}") })
	}
	<-asked
	if !v.session.Busy() || len(w.lookups.all()) > 0 {
		t.Errorf("while asking: busy %v, lookups %v", v.session.Busy(), w.lookups.all())
	}
	close(answer)
	clients.Wait()
	if diff := cmp.Diff([][]Registry{{{"npm", "https://npm.example.com/"}}}, v.questions.all()); diff != "" {
		t.Error(diff)
	}
}

func TestClosedGateDeniesRegistriesTheirHostsAndTheCache(t *testing.T) {
	w := pythonWorld(t)
	g := w.gateway()
	first := w.visitWith(g, &witness{})
	first.expect(wheelURL, 200, "wheel")
	first.session.Close()
	sent := len(w.requests.all())
	for _, err := range []error{nil, errors.New("no terminal")} {
		v := w.visitWith(g, &witness{permit: func(context.Context) (bool, error) { return err != nil, err }})
		for _, url := range []string{"https://index.example.com/simple/thing/", wheelURL, "https://new.example.com/other-1.0.tar.gz"} {
			v.expect(url, 403, "--auto-approve=packages")
		}
		if v.recorded() != nil || len(w.requests.all()) != sent || len(v.questions.all()) != 1 {
			t.Errorf("downloads %v, questions %v", v.downloads.all(), v.questions.all())
		}
	}
}

func TestCloseEndsQuestionsAndDownloads(t *testing.T) {
	w := newWorld(t, "GOPROXY=https://go.example.com")
	w.options.AllowHosts = []string{"slow.example.com"}
	var started, clients sync.WaitGroup
	started.Add(2)
	w.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) {
		started.Done()
		<-r.Context().Done()
	})
	questionEnded := false
	v := w.visitWith(w.gateway(), &witness{permit: func(ctx context.Context) (bool, error) {
		started.Done()
		<-ctx.Done()
		questionEnded = true
		return false, ctx.Err()
	}})
	for _, url := range []string{"https://go.example.com/m/@v/list", "https://slow.example.com/"} {
		clients.Go(func() { v.send("GET", url, "") })
	}
	started.Wait()
	v.session.Close()
	if !questionEnded || v.session.Busy() {
		t.Errorf("after Close: question ended %v, busy %v", questionEnded, v.session.Busy())
	}
	clients.Wait()
	if denials := v.denials.all(); denials != nil {
		t.Errorf("closing caused %v", denials)
	}
}

func idleRun(o Options) {
	g := must(New(o))
	must(g.SandboxSetup(context.Background(), "/home/user"))
	g.Serve(must(net.Listen("tcp", "127.0.0.1:0")), &witness{}).Close()
	g.Close()
}

func TestIdleRunStartsNoProcess(t *testing.T) {
	w := newWorld(t, "PIP_INDEX_URL=https://index.example.com/simple")
	w.write("bin/npm", "#!/bin/sh\n: > $HOME/ran\n")
	w.options.Environ = append(w.options.Environ, "PATH="+w.home+"/bin")
	idleRun(w.options)
	if _, err := os.Stat(filepath.Join(w.home, "ran")); err == nil {
		t.Error("a tool was run")
	}
	must(w.gateway().Registries(t.Context()))
	if _, err := os.Stat(filepath.Join(w.home, "ran")); err != nil {
		t.Error("the tool is not run even when it is needed")
	}
}

func BenchmarkIdleRun(b *testing.B) {
	o := Options{Environ: os.Environ(), CacheDir: b.TempDir(), ProjectDir: b.TempDir()}
	for b.Loop() {
		idleRun(o)
	}
}
