package replier

import (
	_ "embed"

	"drydock/internal/attempt"
	"drydock/internal/worker/brief"
)

var (
	//go:embed prompts/create.md
	createPrompt string
	//go:embed prompts/change.md
	changePrompt string
)

const (
	continuePrompt = "Your reply was cut off at the output limit. Go on from exactly where it stopped. Repeat nothing and add no introduction."
	askForScript   = "Now write run.sh for these files. Reply with that one file."
	stopReading    = "No more files can be shown. Make the change with what you have seen."
)

func systemPrompt(task attempt.Task, toolchains []string) string {
	if task.Create {
		return brief.System(createPrompt, task, toolchains)
	}
	return brief.System(changePrompt, task, toolchains)
}
