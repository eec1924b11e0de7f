package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// ErrIncomplete says that a stream ended before its protocol's last event.
var ErrIncomplete = errors.New("the stream ended before its last event")

// Refusal says that the model, or a filter before it, declined to answer.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

// APIError is an error that an endpoint sent, as an HTTP status or inside a stream.
type APIError struct {
	// Status is the HTTP status, or 0 for an error in a stream that names none.
	Status  int
	Message string

	body       string // in lower case; codes and details sit in too many places to parse each
	retryAfter time.Duration
	inStream   bool
}

func (e *APIError) Error() string { return e.Message }

// Mentions reports whether the error holds any of the lower-case phrases.
func (e *APIError) Mentions(phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(e.body, phrase) {
			return true
		}
	}
	return false
}

// Invalid reports whether the endpoint found fault with the request's content.
func (e *APIError) Invalid() bool {
	return e.Status == http.StatusBadRequest || e.Status == http.StatusUnprocessableEntity
}

// errorBody covers the shapes in which servers send errors.
type errorBody struct {
	Error   json.RawMessage // an object like this one, or a string
	Message string
	Detail  any
	Code    any
	Details []struct{ RetryDelay string }
}

// ParseError reads an error in any provider's shape, or in none. Status is 0
// for one that came inside a stream.
func ParseError(status int, body []byte) *APIError {
	// Unmarshal keeps the fields that fit, and the raw text stands in for the rest.
	var parsed errorBody
	var plain string
	_ = json.Unmarshal(bytes.Trim(body, "[] \r\n"), &parsed)
	inner := bytes.Clone(parsed.Error)
	_ = json.Unmarshal(inner, &plain)
	_ = json.Unmarshal(inner, &parsed)
	detail, _ := parsed.Detail.(string)

	e := &APIError{
		Status:   status,
		Message:  cmp.Or(parsed.Message, plain, detail, string(bytes.TrimSpace(body)), http.StatusText(status)),
		body:     strings.ToLower(string(body)),
		inStream: status == 0,
	}
	if code, ok := parsed.Code.(float64); ok && status < 400 && code >= 400 && code < 600 {
		e.Status = int(code)
	}
	for _, d := range parsed.Details {
		if delay, err := time.ParseDuration(d.RetryDelay); err == nil {
			e.retryAfter = max(delay, 0)
		}
	}
	return e
}

// retryAfter returns the wait that a response asks for, or 0.
func retryAfter(h http.Header) time.Duration {
	const day = 24 * time.Hour
	for _, header := range []struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if n, err := strconv.ParseFloat(h.Get(header.name), 64); err == nil && n >= 0 {
			return time.Duration(min(n*float64(header.unit), float64(day)))
		}
	}
	if date, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return min(max(time.Until(date), 0), day)
	}
	return 0
}
