package inference

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"sync"
)

// deepestPrompt is twice what any protocol nests, free-form values aside. It keeps the walk linear.
const deepestPrompt = 24

// inspection reads one request of a worker for what it may not ask of the provider.
type inspection struct {
	protocol, model string
	// web is the first thing found that needs the grant. The walk goes on, for what no grant allows.
	web *Refusal
	// blobs are pictures, files and sealed reasoning, whose length says little of their tokens.
	blobs []value
}

func (in *inspection) needsWeb(format string, args ...any) {
	if in.web == nil {
		in.web = refuse(format, args...)
		in.web.NeedsWeb = true
	}
}

func parseBody(raw []byte) (object, *Refusal) {
	body := value(bytes.TrimSpace(raw))
	if !body.is('{') || !json.Valid(body) {
		return nil, refuse("its body is not one JSON object")
	}
	return body.fields()
}

func (in *inspection) check(body object, allowWeb bool) *Refusal {
	// Gemini has the model in the path.
	if named := body.get("model"); named != nil || in.protocol != "gemini" {
		if refusal := in.checkModel(named.text()); refusal != nil {
			return refusal
		}
	}
	if refusal := in.checkFields(body); refusal != nil || allowWeb {
		return refusal
	}
	return in.web
}

func (in *inspection) checkModel(name string) *Refusal {
	if name == in.model || in.protocol == "gemini" && name == geminiResource(in.model) {
		return nil
	}
	return refuse("it asks for the model %s, and this worker may use only %s", quote(name), in.model)
}

// walk checks a field of the prompt and all below it. It goes by names and not
// by places, since compatible servers take files in places of their own.
func (in *inspection) walk(f field, parent object, depth int) *Refusal {
	switch {
	case depth > deepestPrompt:
		return refuse("its prompt is nested more than %d deep", deepestPrompt)
	case !f.value.isSet(), depth > 0 && isFreeForm(f, parent):
	case namesStoredState(f):
		return refuse("the field %s %s", quote(f.name), usesStoredState)
	case f.value.is('"') && f.folded == "tools":
		in.needsWeb(runsAtProvider, quote(f.value.text()))
	case f.value.is('"'):
		in.checkString(f, parent)
	case f.value.is('['):
		for _, f.value = range f.value.parts() {
			if refusal := in.walk(f, parent, depth+1); refusal != nil {
				return refusal
			}
		}
	case f.value.is('{'):
		return in.walkObject(f, depth)
	}
	return nil
}

func (in *inspection) walkObject(f field, depth int) *Refusal {
	o, refusal := f.value.fields()
	switch kind := o.get("type").text(); {
	case refusal != nil:
	case f.folded == "tools":
		refusal = in.checkTool(o)
	case kind == "item_reference", kind == "" && o.get("id").isSet() && (f.folded == "audio" || f.folded == "input" && !o.get("role").isSet()):
		refusal = refuse("a reference to an earlier item %s", usesStoredState)
	}
	for i := 0; refusal == nil && i < len(o); i++ {
		refusal = in.walk(o[i], o, depth+1)
	}
	return refusal
}

// isFreeForm is true of tools' schemas, arguments and results. The provider
// acts on nothing in them, and a tool may well have a parameter called "url".
func isFreeForm(f field, parent object) bool {
	switch f.folded {
	case "parameters", "parametersjsonschema", "inputschema", "inputexamples", "outputschema", "responsejsonschema", "arguments":
		return true
	case "args", "response":
		return parent.get("name").isSet()
	case "input":
		return strings.HasSuffix(parent.get("type").text(), "tool_use")
	}
	return false
}

func namesStoredState(f field) bool {
	switch f.folded {
	case "fileid", "fileids", "vectorstoreids", "filesearchstorenames", "containerid", "skillid":
		return true
	}
	return f.folded == "container" && f.value.is('"')
}

var hasScheme = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\x00- ]*[A-Za-z][\w+.\t\r\n-]*:`) })

func (in *inspection) checkString(f field, parent object) {
	isAddress := strings.HasSuffix(f.folded, "url") || strings.HasSuffix(f.folded, "uri")
	switch f.folded {
	case "signature", "thoughtsignature", "encryptedcontent":
		in.blobs = append(in.blobs, f.value)
		return
	case "data", "filedata", "image", "images", "video", "audio", "file":
		// These hold base64, but some servers also fetch an address from them.
		if f.folded == "data" && parent.get("type").text() == "text" {
			return
		}
	default:
		if !isAddress {
			return
		}
	}
	if text := f.value.text(); strings.HasPrefix(text, "data:") || !isAddress && !hasScheme().MatchString(text) {
		in.blobs = append(in.blobs, f.value)
		return
	}
	in.needsWeb("the field %s has the provider fetch a remote file", quote(f.name))
}

// inputTokens guesses the size of the prompt.
func (in *inspection) inputTokens(raw []byte, estimate func(string) int) int {
	const picture, bytesPerFileToken = 2000, 200
	tokens := estimate(string(raw))
	for _, blob := range in.blobs {
		tokens -= max(0, estimate(string(blob))-max(picture, len(blob)/bytesPerFileToken))
	}
	return tokens
}
