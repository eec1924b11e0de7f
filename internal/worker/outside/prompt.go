package outside

import (
	_ "embed"
	"fmt"
	"strings"

	"drydock/internal/attempt"
	"drydock/internal/worker/brief"
)

// role comes first, so that no agent takes the start of a goal for a command of its own, such as /clear.
//
//go:embed role.md
var role string

const failureBytes = 8 << 10

// prompt is all that an agent is told. restarted says that advice ended an earlier start.
func prompt(task attempt.Task, toolchains, advice []string, restarted bool) string {
	parts := []string{brief.System(role, task, toolchains), brief.Request(task, failureBytes)}
	for i := range task.Images {
		parts = append(parts, "This picture goes with the request: "+attempt.InHome(imageFile(task, i))+"\n")
	}
	if task.Unusable != nil {
		parts = append(parts, "An earlier try was thrown away: "+task.Unusable.Problem+"\n")
	}
	if restarted {
		parts = append(parts, "You began this already, and the user interrupted you. The files hold your work so far.\n")
	}
	for _, said := range advice {
		parts = append(parts, brief.Advice(said)+"\n")
	}
	return strings.Join(parts, "\n")
}

func imageFile(task attempt.Task, i int) string {
	return fmt.Sprintf("pictures/%d.%s", i+1, strings.TrimPrefix(task.Images[i].MediaType, "image/"))
}
