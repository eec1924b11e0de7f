package inference

import (
	"net/http"
	"net/url"
	"strings"
)

// route is what a worker's request is for.
type route struct {
	protocol string
	// path is below the endpoint's base URL. It is empty where the relay answers by itself.
	path        string
	countTokens bool
	// pathModel is the model that a Gemini path names.
	pathModel string
}

func geminiResource(model string) string {
	if strings.Contains(model, "/") {
		return model
	}
	return "models/" + model
}

// findRoute returns the zero route for anything but inference.
func findRoute(req *http.Request) route {
	if req.Method != http.MethodPost {
		return route{}
	}
	switch req.URL.Path {
	case "/v1/responses":
		return route{protocol: "responses", path: "/responses"}
	case "/v1/chat/completions":
		return route{protocol: "chat", path: "/chat/completions"}
	case "/v1/messages":
		return route{protocol: "anthropic", path: "/v1/messages"}
	case "/v1/messages/count_tokens":
		return route{protocol: "anthropic", countTokens: true}
	}
	rest, isGemini := strings.CutPrefix(req.URL.Path, "/v1beta/")
	colon := strings.LastIndexByte(rest, ':')
	if !isGemini || colon < 0 {
		return route{}
	}
	switch model := rest[:colon]; rest[colon+1:] {
	case "generateContent", "streamGenerateContent":
		return route{protocol: "gemini", path: "/v1beta/" + geminiResource(model) + rest[colon:], pathModel: model}
	case "countTokens":
		return route{protocol: "gemini", countTokens: true, pathModel: model}
	}
	return route{}
}

// query is made of fixed words, since nothing masks it.
func (r route) query(asked url.Values, apiVersion string) string {
	query := url.Values{}
	switch {
	case r.protocol == "gemini" && asked.Get("alt") == "sse":
		query.Set("alt", "sse")
	case r.protocol == "anthropic" && asked.Get("beta") == "true":
		query.Set("beta", "true")
	case apiVersion != "":
		query.Set("api-version", apiVersion)
	}
	return query.Encode()
}

// answerKnock answers what CLIs send before they begin, at times without a token.
func answerKnock(w http.ResponseWriter, req *http.Request) (answered bool) {
	switch {
	case req.Method == http.MethodPost:
		return false
	case req.URL.Path == "/api/hello", req.URL.Path == "/":
		w.WriteHeader(http.StatusOK)
	case req.URL.Path == "/v1/responses" && req.Header.Get("Upgrade") != "":
		w.WriteHeader(http.StatusUpgradeRequired) // Codex then drops WebSockets at once.
	default:
		return false
	}
	return true
}

// modelList lists the one model, with the fields of all protocols.
func modelList(path, model string) document {
	switch path {
	case "/v1/models":
		return document{"object": "list", "has_more": false, "data": []document{{"id": model, "object": "model", "type": "model", "display_name": model}}}
	case "/v1beta/models":
		return document{"models": []document{{"name": geminiResource(model)}}}
	}
	return nil
}
