package run

import (
	"testing"

	"drydock/internal/event"
	"drydock/internal/stack"
)

func TestAVersionIsSupersededOnlyByOneThatWasFetched(t *testing.T) {
	at := func(version string) event.Package {
		return event.Package{Ecosystem: "python", Name: "thing", Version: version}
	}
	s := &State{Packages: []event.Downloaded{{Package: at("2.0")}, {Package: at("1.0")}}}
	// pip takes "2.0.0" for 2.0, so a pin that matches no download excuses none.
	for pin, want := range map[string]bool{"1.0": true, "2.0": false, "2.0.0": false, "": false} {
		if got := s.superseded(at("2.0"), stack.NewInventory([]event.Package{at(pin)})); got != want {
			t.Errorf("with the pin %q, 2.0 is superseded: %v", pin, got)
		}
	}
}
