package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"

	"drydock/internal/event"
)

// Collectors limit a line or a request to a megabyte or a few.
const otlpBatchBytes = 512 << 10

// OTLP's JSON differs from that of Protocol Buffers: ids are hex, and enums are
// numbers. 64-bit integers are strings in both.
type (
	otlpRecord struct {
		Time         int64           `json:"timeUnixNano,string"`
		Observed     int64           `json:"observedTimeUnixNano,string"`
		Severity     int             `json:"severityNumber"`
		SeverityText string          `json:"severityText"`
		EventName    string          `json:"eventName"`
		Body         otlpValue       `json:"body"`
		Attributes   []otlpAttribute `json:"attributes"`
		TraceID      string          `json:"traceId,omitempty"`
		SpanID       string          `json:"spanId,omitempty"`
	}
	otlpAttribute struct {
		Key   string    `json:"key"`
		Value otlpValue `json:"value"`
	}
	otlpValue struct {
		String string `json:"stringValue,omitempty"`
		Int    int64  `json:"intValue,omitempty,string"`
		Bool   bool   `json:"boolValue,omitempty"`
	}
)

// OTLP is the Format of OpenTelemetry's file exporter: a LogsData on each line,
// which is also a valid body for a collector's /v1/logs.
func OTLP(out *json.Encoder, entries iter.Seq2[Entry, error]) error {
	var batch []json.RawMessage
	size := 0
	for entry, err := range entries {
		if err != nil {
			return err
		}
		record, err := json.Marshal(toOTLP(entry))
		if err != nil {
			return err
		}
		if size += len(record); size > otlpBatchBytes && len(batch) > 0 {
			if err := out.Encode(logsData(batch)); err != nil {
				return err
			}
			batch, size = nil, len(record)
		}
		batch = append(batch, record)
	}
	if len(batch) == 0 {
		return nil
	}
	return out.Encode(logsData(batch))
}

func logsData(records []json.RawMessage) any {
	type object = map[string]any
	return object{"resourceLogs": []object{{
		"resource":  object{"attributes": []otlpAttribute{{"service.name", otlpValue{String: "drydock"}}}},
		"scopeLogs": []object{{"scope": object{"name": "drydock.audit"}, "logRecords": records}},
	}}}
}

func toOTLP(e Entry) otlpRecord {
	r := otlpRecord{
		Time: e.Time.UnixNano(), Observed: e.Time.UnixNano(), Severity: 9, SeverityText: "INFO",
		EventName: "drydock." + e.Kind, Body: otlpValue{String: string(e.Data)},
	}
	if e.Kind == (event.Denied{}).Kind() || e.Kind == (event.Gap{}).Kind() {
		r.Severity, r.SeverityText = 13, "WARN"
	}
	for _, attribute := range []otlpAttribute{
		{"drydock.number", otlpValue{Int: e.Number}},
		{"drydock.kind", otlpValue{String: e.Kind}},
		{"drydock.run", otlpValue{String: e.Run}},
		{"drydock.seq", otlpValue{Int: e.Seq}},
		{"drydock.task", otlpValue{String: e.Task}},
		{"drydock.attempt", otlpValue{Int: int64(e.Attempt)}},
		{"drydock.blob", otlpValue{String: e.Blob}},
		{"drydock.expired", otlpValue{Bool: e.Expired}},
		{"drydock.leaf", otlpValue{String: e.Leaf}},
		{"user.name", otlpValue{String: e.User}},
		{"user.id", otlpValue{String: strconv.Itoa(e.UID)}},
	} {
		if attribute.Value != (otlpValue{}) {
			r.Attributes = append(r.Attributes, attribute)
		}
	}
	// A run is a trace, and each attempt a span of it.
	if e.Run != "" {
		trace, span := sha256.Sum256([]byte(e.Run)), sha256.Sum256(fmt.Appendf(nil, "%s/%s/%d", e.Run, e.Task, e.Attempt))
		r.TraceID, r.SpanID = hex.EncodeToString(trace[:16]), hex.EncodeToString(span[:8])
	}
	return r
}
