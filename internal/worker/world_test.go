// These tests put each worker on a real site: Git, sandboxes and the gateway.
package worker_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"drydock/internal/attempt"
	"drydock/internal/environment"
	"drydock/internal/event"
	"drydock/internal/gateway"
	"drydock/internal/model"
	"drydock/internal/model/openai"
	"drydock/internal/model/scripted"
	"drydock/internal/repo"
	"drydock/internal/sandbox"
	"drydock/internal/secret"
	"drydock/internal/testkit"
	"drydock/internal/worker/agent"
)

func TestMain(m *testing.M) {
	sandbox.RunInitIfAsked()
	os.Exit(m.Run())
}

const (
	// patience only keeps a broken test from hanging.
	patience = 40 * time.Second
	password = "hunter2-decoy-7f3a9c"
)

type files = map[string]string

// world is a project, a site for it, a scripted model, and the manager's end of the seam.
type world struct {
	t      *testing.T
	ctx    context.Context
	dir    string
	site   *attempt.Site
	task   attempt.Task
	model  *scripted.Server
	models attempt.Models

	// answer and onRecord may be nil.
	answer   func(event.Question) (event.Choice, error)
	onRecord func(event.Payload)

	mu     sync.Mutex
	events []event.Payload
	advice []string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWorld(t *testing.T, content files) *world {
	t.Helper()
	testkit.Need(t, "git", "bash")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	w := &world{t: t, ctx: ctx, dir: t.TempDir(), model: must(scripted.Start())}
	t.Cleanup(func() { cancel(); w.model.Close(); _ = repo.RemoveTree(w.dir) })
	project := filepath.Join(w.dir, "project")
	for name, text := range content {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(project, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(project, name), []byte(text), 0o644))
	}
	environ := []string{"PATH=/usr/bin:/bin", "HOME=" + filepath.Join(w.dir, "home")}
	track := exec.Command("sh", "-c", "git init -q && git add -f . && git -c user.name=Test -c user.email=test@example.invalid commit -qm Start")
	track.Dir, track.Env = project, environ
	check(t, track.Run())

	store := must(repo.Open(ctx, filepath.Join(w.dir, "store"), project))
	gate := must(gateway.New(gateway.Options{Environ: environ, CacheDir: filepath.Join(w.dir, "gateway"), ProjectDir: project}))
	t.Cleanup(func() { _ = gate.Close() })
	w.site = &attempt.Site{
		Repo: store, Trees: attempt.NewTrees(store), Gateway: gate, Masker: &secret.Masker{}, Workdir: "/workspace/project",
		Environments: environment.Store{Root: filepath.Join(w.dir, "environments"), Project: "project", CapBytes: 1 << 30},
		Toolchain:    sandbox.Toolchains(environ, project),
		Installed:    func(program string) bool { return program == "bash" },
		Withheld:     func() []attempt.Withheld { return nil },
	}
	w.site.Masker.Add("DB_PASSWORD", password)
	base := must(store.Snapshot(ctx, repo.SnapshotOptions{})).Commit
	w.task = attempt.Task{From: base, Base: base, Goal: "Do the work.", Number: 1}

	settings := files{"OPENAI_BASE_URL": w.model.URL() + "/v1", "OPENAI_API_KEY": "sk-decoy-0123456789"}
	w.models = attempt.Models{Adapters: model.Adapters{model.ChatCompletions: openai.NewChat}, Getenv: func(name string) string { return settings[name] }}
	w.models.Target = must(model.Resolve("openai/"+scripted.Model, w.models.Getenv, nil))
	w.models.Target.Window, w.models.Target.MaxOutput, w.models.Target.CallsTools = 128_000, 4000, true
	return w
}

func (w *world) Record(_ context.Context, payload event.Payload) error {
	w.mu.Lock()
	w.events = append(w.events, payload)
	w.mu.Unlock()
	if w.onRecord != nil {
		w.onRecord(payload)
	}
	return nil
}

func (w *world) Ask(ctx context.Context, question event.Question) (event.Choice, error) {
	if err := w.Record(ctx, question); err != nil || w.answer == nil {
		return event.Yes, err
	}
	return w.answer(question)
}

func (w *world) Reserve(_ context.Context, request attempt.Reservation) (int, error) {
	return request.OutputTokens, nil
}

func (w *world) Guidance(context.Context) (advice []string, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	advice, w.advice = w.advice, nil
	return advice, nil
}

func (w *world) Dependencies(context.Context, string) (attempt.Dependencies, error) {
	return attempt.Dependencies{}, nil
}

func (w *world) advise(said string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.advice = append(w.advice, said)
}

// adviseAt gives the advice once, at the first event that fits.
func (w *world) adviseAt(said string, fits func(event.Payload) bool) {
	once := sync.OnceFunc(func() { w.advise(said) })
	w.onRecord = func(payload event.Payload) {
		if fits(payload) {
			once()
		}
	}
}

func recorded[P event.Payload](w *world) (found []P) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, payload := range w.events {
		if p, ok := payload.(P); ok {
			found = append(found, p)
		}
	}
	return found
}

func (w *world) started(role event.Role) int {
	return len(slices.DeleteFunc(recorded[event.CommandStarted](w), func(c event.CommandStarted) bool { return c.Role != role }))
}

func (w *world) notices() string { return fmt.Sprint(recorded[event.Notice](w)) }

func (w *world) work(worker attempt.Worker) event.AttemptFinished {
	w.t.Helper()
	result, err := w.site.Work(w.ctx, w, worker, w.task)
	check(w.t, err)
	return result
}

// agent scripts the steps, and has the agent take them.
func (w *world) agent(steps ...scripted.Step) event.AttemptFinished {
	w.t.Helper()
	w.model.Add(steps...)
	return w.work(agent.Worker{Models: w.models})
}

// changed maps each path that the result touches to its new content, or to "gone".
func (w *world) changed(result event.AttemptFinished) files {
	w.t.Helper()
	if result.Commit == "" {
		w.t.Fatalf("there is no commit: %+v %+v", result.Unusable, result.Blocked)
	}
	changed := files{}
	for _, path := range must(w.site.Repo.ChangedPaths(w.task.From, result.Commit)) {
		changed[path] = "gone"
		if content, err := w.site.Repo.ReadFile(w.ctx, result.Commit, path); err == nil {
			changed[path] = string(content)
		}
	}
	return changed
}

func (w *world) wantChanged(result event.AttemptFinished, want files) {
	w.t.Helper()
	if got := w.changed(result); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		w.t.Errorf("the changes are %q, not %q; the model was told %q", got, want, w.results())
	}
}

func (w *world) lastRequest() scripted.Seen {
	requests := w.model.Requests()
	return requests[len(requests)-1]
}

// results are what the model was told of its calls, by its last request.
func (w *world) results() (texts []string) {
	if len(w.model.Requests()) == 0 {
		return nil
	}
	for _, message := range w.lastRequest().Messages {
		for _, result := range message.Results {
			texts = append(texts, result.Text)
		}
	}
	return texts
}

// wantResults takes a part of each result, in order.
func (w *world) wantResults(parts ...string) {
	w.t.Helper()
	results := w.results()
	if len(results) != len(parts) {
		w.t.Fatalf("there are %d results, not %d: %q", len(results), len(parts), results)
	}
	for i, part := range parts {
		wantAll(w.t, results[i], part)
	}
}

// sent is all that reached the model.
func (w *world) sent() string {
	var all strings.Builder
	for _, request := range w.model.Requests() {
		all.Write(request.Body)
	}
	return all.String()
}

// deniedCommand fails for want of a port of this test's, which no sandbox was granted.
func (w *world) deniedCommand() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	w.t.Cleanup(func() { listener.Close() })
	port := listener.Addr().(*net.TCPAddr).Port
	return fmt.Sprintf("exec 3<>/dev/tcp/127.0.0.1/%d || { echo could not connect to port %d; exit 1; }", port, port)
}

func call(name string, pairs ...any) model.ToolCall {
	arguments := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		arguments[pairs[i].(string)] = pairs[i+1]
	}
	return model.ToolCall{Name: name, Arguments: string(must(json.Marshal(arguments)))}
}

func calls(all ...model.ToolCall) scripted.Step { return scripted.Step{Calls: all} }

func read(path string) model.ToolCall   { return call("read", "path", path) }
func run(command string) model.ToolCall { return call("run", "command", command) }
func write(path, content string) model.ToolCall {
	return call("write", "path", path, "content", content)
}

func edit(path, old, replacement string) model.ToolCall {
	return call("edit", "path", path, "old", old, "new", replacement)
}

func finish(pairs ...any) scripted.Step {
	return calls(call("finish", append([]any{"summary", "Done."}, pairs...)...))
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func wantNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.3000s", part, text)
		}
	}
}
