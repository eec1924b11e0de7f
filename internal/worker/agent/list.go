package agent

import (
	"context"
	"path"
	"strings"

	"drydock/internal/attempt"
	"drydock/internal/reply"
)

type listArguments struct {
	Path string `json:"path,omitempty"`
}

func (a listArguments) target() string { return path.Clean(a.Path) }

func (l *loop) list(ctx context.Context, args listArguments, _ use) (outcome, error) {
	view, err := l.desk.View(ctx)
	if err != nil {
		return outcome{}, err
	}
	const origin, bytesPerToken, anyLength = "a list of the project's files", 8, 1 << 22
	folder := strings.TrimPrefix(path.Clean(args.Path)+"/", "./")
	if listing, fits := view.Map(folder, l.resultBytes()/bytesPerToken); fits {
		return outcome{text: data(origin, reply.Quoted(head(listing, l.resultBytes())))}, nil
	}
	listing, exists := view.Map(folder, anyLength)
	if !exists {
		return outcome{}, attempt.NotAllowed("%s is not a folder with files that you may see", args.target())
	}
	return outcome{text: data(origin, reply.Quoted(head(listing, l.resultBytes()/2))) + "The folder holds too much to list: search it.\n"}, nil
}
