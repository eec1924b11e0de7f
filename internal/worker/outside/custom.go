package outside

import "drydock/internal/attempt"

// custom is an agent of the user's config. It reads the usual variables of its
// protocol, and only its exit code tells how it fared.
func custom(family string) adapter {
	return adapter{family: family, launch: func(l line) attempt.Program {
		env := map[string][]string{
			familyOpenAI:    {"OPENAI_API_KEY=" + l.token, "OPENAI_BASE_URL=" + l.url + "/v1", "OPENAI_API_BASE=" + l.url + "/v1"},
			familyAnthropic: {"ANTHROPIC_API_KEY=" + l.token, "ANTHROPIC_BASE_URL=" + l.url, "ANTHROPIC_API_BASE=" + l.url},
			familyGemini:    {"GEMINI_API_KEY=" + l.token, "GOOGLE_GEMINI_BASE_URL=" + l.url},
		}[family]
		return attempt.Program{Env: append(env, "DRYDOCK_MODEL="+l.target.Name)}
	}}
}
