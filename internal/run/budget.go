package run

import (
	"context"

	"drydock/internal/attempt"
	"drydock/internal/fault"
)

// A reply with less room than this would be cut off, and paid for in vain.
const leastUsefulOutput = 64

// Reserve caps a request's output so that even its longest reply fits the budget.
func (s seam) Reserve(_ context.Context, request attempt.Reservation) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	limits, used := s.state.Spec.Limits, s.state.Usage
	allowed := request.OutputTokens
	if limits.MaxTokens > 0 {
		spent := used.InputTokens + used.OutputTokens
		if allowed = min(allowed, int(limits.MaxTokens-spent)-request.InputTokens); allowed < leastUsefulOutput {
			return 0, fault.New("budget", "out of budget: %d of %d tokens are used, and the next request holds about %d", spent, limits.MaxTokens, request.InputTokens).
				WithFix("Resume the run with a higher --max-tokens.")
		}
	}
	if limits.MaxCost > 0 {
		spent := 0.0
		if used.Cost != nil {
			spent = *used.Cost
		}
		const million = 1e6
		left := (limits.MaxCost-spent)*million - float64(request.InputTokens)*request.InputPrice
		if left < leastUsefulOutput*request.OutputPrice {
			return 0, fault.New("budget", "out of budget: $%.4f of $%g is spent, and the next request could cost more than the rest", spent, limits.MaxCost).
				WithFix("Resume the run with a higher --max-cost.")
		}
		if left < float64(allowed)*request.OutputPrice {
			allowed = int(left / request.OutputPrice)
		}
	}
	return allowed, nil
}
