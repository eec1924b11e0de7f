package run

import (
	"context"

	"drydock/internal/event"
)

func (r *run) reviewPackages(ctx context.Context) ([]event.Reason, error) { return nil, ctx.Err() }
