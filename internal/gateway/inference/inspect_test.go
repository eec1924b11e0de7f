package inference

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"testing"
)

// cases has fields of a request for each protocol. The model is added.
type cases map[string][]string

func (c cases) each(t *testing.T, try func(t *testing.T, protocol, body string)) {
	for protocol, all := range c {
		for _, fields := range all {
			t.Run(protocol+" "+fields[:min(len(fields), 100)], func(t *testing.T) { try(t, protocol, `{"model":"m",`+fields+"}") })
		}
	}
}

func needsTheGrant(t *testing.T, protocol, body string) {
	r := newRig(t, protocol, nil)
	r.wantDenied(r.post(body), "--allow-provider-web")
	granted := newRig(t, protocol, nil, allowingWeb)
	granted.wantSent(granted.post(body))
}

func deniedDespiteTheGrant(words string) func(t *testing.T, protocol, body string) {
	return func(t *testing.T, protocol, body string) {
		r := newRig(t, protocol, nil, allowingWeb)
		r.wantDenied(r.post(body), words)
	}
}

func TestProviderToolsNeedTheGrant(t *testing.T) {
	cases{
		"responses": {
			`"tools":[{"type":"web_search"}]`, `"tools":[{"type":"function"},{"type":"web_search_preview"}]`, `"tools":{"type":"web_search"}`,
			`"tools":[{"type":"mcp","server_label":"x"}]`, `"tools":[{"type":"code_interpreter","container":{"type":"auto"}}]`,
			`"tools":[{"type":"image_generation"}]`, `"tools":[{"type":"not_invented_yet"}]`, `"tools":[{}]`, `"tools":["web_search"]`,
			`"tools":[{"type":"shell","environment":{"type":"container_auto"}}]`, `"tools":[{"type":"namespace","tools":[{"type":"web_search"}]}]`,
			`"input":[{"type":"additional_tools","tools":[{"type":"web_search"}]}]`, `"tools":[{"t\u0079pe":"web\u005fsearch"}]`,
			`"tool_choice":{"type":"web_search_preview"}`, `"tool_choice":{"type":"allowed_tools","tools":[{"type":"mcp"}]}`,
		},
		"chat": {`"tools":[{"type":"openrouter:web_search"}]`, `"tools":[{"type":"browser_search"}]`, `"tools":[{"type":"code_interpreter"}]`},
		"anthropic": {
			`"tools":[{"type":"web_search_20250305","name":"web_search"}]`, `"tools":[{"type":"web_fetch_20250910"}]`, `"tools":[{"Type":"web_fetch_20250910"}]`,
			`"tools":[{"type":"code_execution_20250825"}]`, `"tools":[{"type":"bash_code_execution_20250825"}]`, `"tools":[{"type":"mcp_toolset"}]`,
		},
		"gemini": {
			`"tools":[{"googleSearch":{}}]`, `"tools":[{"google_search_retrieval":{}}]`, `"tools":[{"urlContext":{}}]`, `"tools":[{"codeExecution":{}}]`,
			`"tools":[{"functionDeclarations":[],"googleMaps":{}}]`, `"tools":[{"mcpServers":[{"name":"x"}]}]`,
		},
	}.each(t, needsTheGrant)
}

func TestUnknownFieldsNeedTheGrant(t *testing.T) {
	cases{
		"responses": {`"plugins":[{"id":"web"}]`},
		"chat":      {`"web_search_options":{}`, `"plugins":[{"id":"web"}]`, `"search_parameters":{"mode":"on"}`, `"enable_search":true`, `"data_sources":[{}]`},
		"anthropic": {`"mcp_servers":[{"type":"url","name":"x"}]`},
		"gemini":    {`"notInventedYet":1`},
	}.each(t, needsTheGrant)
}

func TestRemoteFilesNeedTheGrant(t *testing.T) {
	const remote = `"https://files.example/a"`
	cases{
		"responses": {
			`"input":[{"role":"user","content":[{"type":"input_image","image_url":` + remote + `}]}]`,
			`"input":[{"role":"user","content":[{"type":"input_file","file_url":` + remote + `}]}]`,
			`"input":[{"type":"function_call_output","output":[{"type":"input_image","image_url":` + remote + `}]}]`,
			`"input":[{"type":"computer_call_output","output":{"image_url":"//files.example/a"}}]`,
		},
		"chat": {
			`"messages":[{"content":[{"image_url":{"url":` + remote + `}}]}]`, `"messages":[{"content":[{"image_url":` + remote + `}]}]`,
			`"messages":[{"content":[{"video_url":{"URL":"file:///a"}}]}]`, `"messages":[{"content":[{"file":{"file_data":" HTTPS://files.example/a"}}]}]`,
			`"messages":[{"content":[{"input_audio":{"data":` + remote + `}}]}]`, `"messages":[{"images":["QUJD",` + remote + `]}]`,
		},
		"anthropic": {
			`"messages":[{"content":[{"type":"image","source":{"type":"url","url":` + remote + `}}]}]`,
			`"messages":[{"content":[{"type":"tool_result","content":[{"type":"document","source":{"type":"url","url":` + remote + `}}]}]}]`,
			`"system":[{"type":"document","source":{"type":"content","content":[{"source":{"url":` + remote + `}}]}}]`,
		},
		"gemini": {
			`"contents":[{"parts":[{"fileData":{"fileUri":` + remote + `}}]}]`, `"system_instruction":{"parts":{"file_data":{"file_uri":"gs://bucket/a"}}}`,
			`"contents":[{"parts":[{"functionResponse":{"name":"f","parts":[{"fileData":{"fileUri":` + remote + `}}]}}]}]`,
		},
	}.each(t, needsTheGrant)
}

func TestOwnToolsAndInlineFilesPassUnchanged(t *testing.T) {
	const free = `{"url":"https://files.example/a","URL":1,"file_id":"x","tools":[{"type":"web_search"}]}`
	cases{
		"responses": {
			`"tools":[{"type":"function","parameters":` + free + `},{"type":"namespace","tools":[{"type":"custom"}]},{"type":"shell","environment":{"type":"local"}}]`,
			`"input":[{"id":"a","role":"user","content":[{"image_url":"data:image/png;base64,QUJD"},{"text":"https://files.example/a"}]}]`,
			`"previous_response_id":null,"background":false,"plugins":[]`, `"tool_choice":{"type":"function","name":"f"}`,
		},
		"chat": {`"n":1,"tools":[{"type":"function","function":{"parameters":` + free + `}}]`, `"messages":[ {"content" : [{"file":{"file_data":"/9j/QUJD"}}]} ]`},
		"anthropic": {
			`"tools":[{"name":"WebFetch","input_schema":` + free + `},{"type":"bash_20250124"}]`,
			`"messages":[{"content":[{"type":"tool_use","input":` + free + `},{"source":{"type":"text","data":"Note: text"}}]}]`,
		},
		"gemini": {
			`"tools":[{"functionDeclarations":[{"name":"web_fetch","parametersJsonSchema":` + free + `}]}]`,
			`"contents":[{"parts":[{"functionCall":{"name":"f","args":` + free + `}},{"functionResponse":{"name":"f","response":` + free + `}},{"inlineData":{"data":"QUJD"}}]}]`,
		},
	}.each(t, func(t *testing.T, protocol, body string) {
		r := newRig(t, protocol, nil)
		if sent := r.wantSent(r.post(body)); !strings.HasPrefix(sent, strings.TrimSuffix(body, "}")) {
			t.Errorf("the server got %s", sent)
		}
	})
}

func TestStoredStateIsRefused(t *testing.T) {
	cases{
		"responses": {
			`"previous_response_id":"resp_1"`, `"Previous_Response_ID":"resp_1"`, `"conversation":{"id":"c"}`, `"background":true`, `"prompt":{"id":"p"}`,
			`"input":[{"type":"item_reference","id":"a"}]`, `"input":[{"id":"a"}]`, `"input":[{"content":[{"file_id":"f"}]}]`,
			`"tools":[{"type":"file_search","vector_store_ids":["v"]}]`, `"tools":[{"type":"code_interpreter","container":"c"}]`,
		},
		"chat":      {`"messages":[{"content":[{"file":{"file_id":"f"}}]}]`, `"messages":[{"role":"assistant","audio":{"id":"a"}}]`},
		"anthropic": {`"container":"c"`, `"messages":[{"content":[{"source":{"type":"file","file_id":"f"}}]}]`},
		"gemini":    {`"cachedContent":"cachedContents/c"`, `"cached_content":"cachedContents/c"`},
	}.each(t, deniedDespiteTheGrant("stored at the provider"))
}

func TestOnlyTheTargetsModelPasses(t *testing.T) {
	for protocol, d := range dialects {
		for _, model := range []string{`"other"`, `"m:online"`, `"M"`, `["m"]`, `null`} {
			r := newRig(t, protocol, nil, allowingWeb)
			r.wantDenied(r.post(`{"model":`+model+`}`), "may use only m")
		}
		if r := newRig(t, protocol, nil); protocol == "gemini" {
			r.wantDenied(send(r.newRequest(http.MethodPost, strings.Replace(d.path, "/m:", "/other:", 1), d.with(""))), "may use only m")
		} else {
			r.wantDenied(r.post(`{}`), "may use only m")
		}
	}
	cases{"anthropic": {`"tools":[{"type":"advisor_20260301","model":"other"}]`}}.each(t, deniedDespiteTheGrant("may use only m"))
	cases{"chat": {`"models":["other"]`, `"route":"fallback"`, `"preset":"p"`}, "anthropic": {`"fallbacks":[{"model":"other"}]`}}.
		each(t, deniedDespiteTheGrant("another model"))
}

func TestBodiesWithTwoReadingsAreRefused(t *testing.T) {
	cases{
		"chat":      {`"model":"other"`, `"MODEL":"other"`, `"mod\u0065l":"other"`, `"max_tokens":1,"max_to\u212Aens":9`, `"stream":true,"stream_options":{"a":1,"a":2}`},
		"responses": {`"tools":[{"type":"function","type":"web_search"}]`},
		"gemini":    {`"generationConfig":{},"generation_config":{}`, `"generationConfig":{"maxOutputTokens":1,"max_output_tokens":9}`},
	}.each(t, deniedDespiteTheGrant("twice"))
	for body, words := range map[string]string{
		`{"Model":"m"}`: "not spelled", `{"model":"m"}{"model":"other"}`: "one JSON object", `[{"model":"m"}]`: "one JSON object", ``: "one JSON object",
		`{"model":"m","messages":` + strings.Repeat("[", 99) + "1" + strings.Repeat("]", 99) + `}`: "nested",
	} {
		deniedDespiteTheGrant(words)(t, "chat", body)
	}
}

func TestCompressedBodiesAreRefused(t *testing.T) {
	r := newRig(t, "chat", nil)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(r.with("")))
	w.Close()
	req := r.newRequest(http.MethodPost, r.path, packed.String())
	req.Header.Set("Content-Encoding", "gzip")
	r.wantDenied(send(req), "compressed")
}

func TestAPictureIsNotEstimatedByItsLength(t *testing.T) {
	long := strings.Repeat("QUJD", 50_000)
	for block, want := range map[string]bool{`{"source":{"data":"` + long + `"}}`: false, `{"text":"` + long + `"}`: true} {
		raw, in := []byte(`{"model":"m","messages":[{"content":[`+block+`]}]}`), &inspection{protocol: "anthropic", model: "m"}
		body, _ := parseBody(raw)
		refusal := in.check(body, false)
		if tokens := in.inputTokens(raw, func(text string) int { return len(text) }); refusal != nil || tokens < 2000 || tokens > 3000 != want {
			t.Errorf("%.20s: %d tokens, %v", block, tokens, refusal)
		}
	}
}

func FuzzABodyMeansTheSameOnceInspected(f *testing.F) {
	f.Add(` {"model":"m", "a":[true,null,-1.5e3,{"b":"\\\"}"}],"messages":[{"content":[{"url":"x"}]}],"z":false}`)
	f.Fuzz(func(t *testing.T, raw string) {
		body, refusal := parseBody([]byte(raw))
		var before, after any
		if refusal != nil || json.Unmarshal([]byte(strings.TrimSpace(raw)), &before) != nil || strings.ToValidUTF8(raw, "") != raw {
			return
		}
		for protocol := range dialects {
			(&inspection{protocol: protocol, model: "m"}).checkFields(body)
		}
		if err := json.Unmarshal(body.encode(), &after); err != nil || !reflect.DeepEqual(before, after) {
			t.Errorf("%s became %s: %v", raw, body.encode(), err)
		}
	})
}
