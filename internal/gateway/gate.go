package gateway

import (
	"context"
	"sync"
)

// gate is a session's packages question.
type gate struct {
	once     sync.Once
	answered chan struct{}
	open     bool
}

// passGate waits for the answer. The question belongs to the session, so it stays
// open when the client that raised it gives up and tries again.
func (s *Session) passGate(ctx context.Context, to endpoint) error {
	s.gate.once.Do(func() {
		if s.enter() {
			go s.askForPackages()
		}
	})
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-s.gate.answered:
	}
	if !s.gate.open {
		return refuse(to, "Downloading packages was not approved.", "--auto-approve=packages")
	}
	return nil
}

func (s *Session) askForPackages() {
	defer s.leave()
	defer close(s.gate.answered)
	if registries, err := s.gateway.Registries(s.ctx); err == nil {
		yes, err := s.observer.PermitPackages(s.ctx, registries)
		s.gate.open = yes && err == nil
	}
}
