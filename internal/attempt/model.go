package attempt

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"drydock/internal/event"
	"drydock/internal/fault"
	"drydock/internal/gateway/inference"
	"drydock/internal/model"
	"drydock/internal/secret"
)

// Over a whole reply, not even indentation packs more into a token.
const mostBytesPerToken = 16

// Models says how to reach a run's model.
type Models struct {
	Adapters model.Adapters
	Target   model.Target
	Getenv   func(string) string
	// StallTimeout is zero for the client's default.
	StallTimeout time.Duration
}

func (c Models) transport(masker *secret.Masker, observer inference.Observer) (http.RoundTripper, error) {
	t := c.Target
	endpoint := inference.Endpoint{Protocol: string(t.Protocol), BaseURL: t.BaseURL, KeyHeader: t.KeyHeader, KeyPrefix: t.KeyPrefix, Key: t.Key}
	return inference.NewTransport(endpoint, masker.Mask, observer, c.Getenv)
}

// Probe returns the target as its endpoint describes it. It makes no model call.
func (c Models) Probe(ctx context.Context, masker *secret.Masker, record func(event.Payload) error) (model.Target, error) {
	transport, err := c.transport(masker, noCalls{})
	if err != nil {
		return model.Target{}, err
	}
	return model.Probe(ctx, c.Target, recordedFirst{transport, record, c.Target.Key != ""}), nil
}

type recordedFirst struct {
	next   http.RoundTripper
	record func(event.Payload) error
	hasKey bool
}

func (r recordedFirst) RoundTrip(request *http.Request) (*http.Response, error) {
	shown := url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: request.URL.Path}
	if err := r.record(event.Requesting{Method: request.Method, URL: shown.String(), Credential: r.hasKey}); err != nil {
		return nil, err
	}
	return r.next.RoundTrip(request)
}

type noCalls struct{}

func (noCalls) Calling(context.Context, inference.Call) error {
	return errors.New("a probe may not call the model")
}

func (noCalls) Called(context.Context, inference.Result) {}

// Model is one attempt's line to the model. It makes one request at a time,
// each budgeted, recorded and metered.
type Model struct {
	Target  model.Target
	manager Manager
	masker  *secret.Masker
	client  *model.Client
	paid    []event.ModelReplied

	// These describe the request under way.
	reservation Reservation
	streamed    int
	stream      *batcher
	meterErr    error
}

// Connect opens a line for one attempt. The paid replies answer its first
// requests, so that a resumed attempt retraces its steps for nothing.
func (c Models) Connect(bench Bench, paid []event.ModelReplied) (*Model, error) {
	m := &Model{Target: c.Target, manager: bench.Manager, masker: bench.Masker, paid: paid}
	transport, err := c.transport(bench.Masker, meter{m})
	if err != nil {
		return nil, err
	}
	var options []model.Option
	if c.StallTimeout > 0 {
		options = append(options, model.WithStallTimeout(c.StallTimeout))
	}
	m.client, err = model.NewClient(c.Adapters, c.Target, transport, options...)
	return m, err
}

// Complete returns the model's reply, once that is on record. Only the record is
// masked: a key that the model made up must reach the diff, to be flagged there.
func (m *Model) Complete(ctx context.Context, request model.Request) (event.ModelReplied, error) {
	if len(m.paid) > 0 {
		reply := m.paid[0]
		m.paid = m.paid[1:]
		return reply, nil
	}
	m.reservation = m.expect(request)
	var err error
	if request.MaxOutput, err = m.manager.Reserve(ctx, m.reservation); err != nil {
		return event.ModelReplied{}, err
	}
	m.reservation.OutputTokens = request.MaxOutput
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	m.stream = newBatcher(func(_, text string) {
		if err := m.manager.Record(ctx, event.ModelText{Text: text}); err != nil {
			cancel(err)
		}
	})
	live := m.masker.Writer(m.stream.writer(""))
	reply, err := m.client.Complete(ctx, request, model.Progress{
		Text: func(delta string) {
			if m.streamed += len(delta); m.streamed > request.MaxOutput*mostBytesPerToken {
				cancel(fault.New("budget", "%v went on far past the %d tokens that it was allowed, so its reply was cut off", m.Target, request.MaxOutput).
					WithFix("Its server ignores the output limit. Resume the run, with another --model or a higher --max-tokens."))
			}
			_, _ = live.Write([]byte(delta))
		},
		Retrying: func(cause string, wait time.Duration) {
			live.Discard() // what it holds back is not part of the next reply
			if err := m.manager.Record(ctx, event.ModelRetrying{Cause: cause, Seconds: wait.Seconds()}); err != nil {
				cancel(err)
			}
		},
	})
	_ = live.Close()
	m.stream.flush()
	if err != nil {
		return event.ModelReplied{}, errors.Join(cmp.Or(context.Cause(ctx), err), m.meterErr)
	}
	err = m.manager.Record(ctx, event.ModelReplied{Text: m.masker.MaskString(reply.Text), Truncated: reply.Truncated})
	return event.ModelReplied{Text: reply.Text, Truncated: reply.Truncated}, errors.Join(err, m.meterErr)
}

// RequestTokens estimates the size of a request.
func RequestTokens(request model.Request) int {
	const tokensPerImage = 1600
	tokens := model.EstimateTokens(request.System)
	for _, message := range request.Messages {
		tokens += model.EstimateTokens(message.Text) + len(message.Images)*tokensPerImage
	}
	return tokens
}

func (m *Model) expect(request model.Request) Reservation {
	expected := Reservation{InputTokens: RequestTokens(request), OutputTokens: m.Target.MaxOutput}
	if price := m.Target.Price; price != nil {
		expected.InputPrice, expected.OutputPrice = max(price.Input, price.CacheWrite), price.Output
	}
	return expected
}

// meter sees every request on the wire, retries included.
type meter struct{ *Model }

func (m meter) Calling(ctx context.Context, call inference.Call) error {
	m.streamed = 0
	// A broken stream was paid for too, so a retry must fit the budget again.
	allowed, err := m.manager.Reserve(ctx, m.reservation)
	if err != nil {
		return err
	}
	if allowed < m.reservation.OutputTokens {
		return fault.New("budget", "out of budget: a reply broke off, and asking again could overspend").
			WithFix("Resume the run, with a higher --max-cost or --max-tokens if need be.")
	}
	return m.manager.Record(ctx, event.ModelCalling{Model: m.Target.String(), URL: call.URL, Credential: m.Target.Key != "", Body: string(call.Body)})
}

func (m meter) Called(ctx context.Context, result inference.Result) {
	const bytesPerToken = 3
	usage := result.Usage
	estimated := !usage.Reported && result.Status == http.StatusOK
	if estimated {
		usage.Input = cmp.Or(usage.Input, int64(m.reservation.InputTokens))
		usage.Output = max(usage.Output, int64(m.streamed/bytesPerToken))
	}
	metered := event.ModelMetered{
		Status: result.Status, Input: usage.Input + usage.CacheRead + usage.CacheWrite, Output: usage.Output,
		CacheRead: usage.CacheRead, CacheWrite: usage.CacheWrite, Estimated: estimated,
	}
	if price := m.Target.Price; price != nil {
		metered.Cost = new(price.Cost(usage.Input, usage.Output, usage.CacheRead, usage.CacheWrite))
	}
	m.stream.flush()
	m.meterErr = errors.Join(m.meterErr, m.manager.Record(ctx, metered))
}
