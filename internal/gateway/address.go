package gateway

import (
	"net/netip"
	"slices"

	"drydock/internal/gateway/netclass"
)

// withinReach returns the addresses of e that a request may use, or a refusal.
func withinReach(e endpoint, addresses []netip.Addr, reach netclass.Class) ([]netip.Addr, error) {
	allowed := slices.DeleteFunc(slices.Clone(addresses), func(a netip.Addr) bool { return netclass.Of(a) > reach })
	if len(allowed) > 0 || len(addresses) == 0 {
		return allowed, nil
	}
	class, grant := netclass.Of(addresses[0]), ""
	if class <= e.namedReach() {
		grant = e.grant("--allow-host")
	}
	return nil, refuse(e, "It leads to a "+class.String()+" address.", grant)
}
