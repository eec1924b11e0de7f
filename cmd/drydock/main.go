// Drydock hands coding work to models without handing over the machine.
package main

import (
	"os"

	"drydock/internal/cli"
	"drydock/internal/model"
	"drydock/internal/model/anthropic"
	"drydock/internal/model/gemini"
	"drydock/internal/model/openai"
	"drydock/internal/run"
	"drydock/internal/sandbox"
)

func main() {
	sandbox.RunInitIfAsked()
	host := run.Host{Environ: os.Environ(), Adapters: model.Adapters{
		model.Responses: openai.NewResponses, model.ChatCompletions: openai.NewChat,
		model.Anthropic: anthropic.New, model.Gemini: gemini.New,
	}}
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr, host))
}
