package inference

import (
	"slices"
	"strings"
)

// plainFields are the top-level fields that ask for nothing beyond a reply.
// Vendors keep adding ones that do, so any other needs the user's grant.
var plainFields = map[string][]string{
	"responses": strings.Fields(`model input instructions tools tool_choice parallel_tool_calls max_tool_calls max_output_tokens
		reasoning text include store stream stream_options temperature top_p top_logprobs truncation context_management service_tier
		metadata client_metadata user safety_identifier prompt_cache_key prompt_cache_retention prompt_cache_options`),
	"chat": strings.Fields(`model messages tools tool_choice parallel_tool_calls functions function_call max_tokens max_completion_tokens n
		reasoning reasoning_effort include_reasoning thinking enable_thinking chat_template_kwargs verbosity response_format prediction
		store stream stream_options usage temperature top_p top_k min_p seed stop frequency_penalty presence_penalty repetition_penalty
		logit_bias logprobs top_logprobs service_tier metadata user safety_identifier cache_control prompt_cache_key prompt_cache_retention`),
	"anthropic": strings.Fields(`model messages system tools tool_choice max_tokens thinking output_config output_format context_management
		stream temperature top_p top_k stop_sequences service_tier speed metadata cache_control`),
	"gemini": strings.Fields(`model contents systemInstruction system_instruction tools toolConfig tool_config
		generationConfig generation_config safetySettings safety_settings labels`),
}

const (
	usesStoredState = "uses what is stored at the provider, which the gateway can neither see nor meter"
	picksModel      = "may choose another model"
	evadesLimit     = "gets round the output limit"
)

// forbiddenFields are top-level fields that no grant allows, by their folded names.
var forbiddenFields = map[string]string{
	"previousresponseid": usesStoredState, "conversation": usesStoredState, "container": usesStoredState,
	"cachedcontent": usesStoredState, "background": usesStoredState, "prompt": usesStoredState,
	"models": picksModel, "fallbacks": picksModel, "fallback": picksModel, "contextwindowfallbacks": picksModel, "route": picksModel,
	"preset": picksModel, "deploymentid": picksModel, "engine": picksModel, "apibase": picksModel, "baseurl": picksModel, "extrabody": picksModel,
	"n": evadesLimit, "bestof": evadesLimit, "npredict": evadesLimit, "ncmpl": evadesLimit, "maxnewtokens": evadesLimit,
	"maxtokens": evadesLimit, "maxcompletiontokens": evadesLimit, "maxoutputtokens": evadesLimit,
}

// promptFields hold the conversation and its tools, where files and tools can be named.
var promptFields = strings.Fields("input instructions messages system prediction contents systeminstruction tools")

func (in *inspection) checkFields(body object) *Refusal {
	plain := plainFields[in.protocol]
	for _, f := range body {
		why, forbidden := forbiddenFields[f.folded]
		switch {
		case slices.Contains(plain, f.name):
		case slices.ContainsFunc(plain, func(name string) bool { return fold(name) == f.folded }):
			return refuse("the field %s is not spelled as the protocol has it", quote(f.name))
		case !f.value.isSet():
		case forbidden:
			return refuse("the field %s %s", quote(f.name), why)
		default:
			in.needsWeb("the field %s is not known to keep the provider off the web", quote(f.name))
		}
		if slices.Contains(promptFields, f.folded) {
			if refusal := in.walk(f, nil, 0); refusal != nil {
				return refusal
			}
		}
	}
	return in.checkToolChoice(body.get("tool_choice"))
}
