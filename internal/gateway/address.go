package gateway

import (
	"net/netip"
	"slices"
)

// addressClass orders addresses by how close to the user they lead. A request has a
// reach, which is the closest class that it may use.
type addressClass int

const (
	public addressClass = iota
	private
	loopback
	forbidden
)

func (c addressClass) String() string {
	return [...]string{"public", "private", "loopback", "link-local or reserved"}[c]
}

func classify(address netip.Addr) addressClass {
	address = address.Unmap().WithZone("")
	within := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return netip.MustParsePrefix(p).Contains(address) })
	}
	switch bytes := address.As16(); {
	case address.IsLoopback():
		return loopback
	case !address.IsGlobalUnicast(), within("0.0.0.0/8", "::/96", "2001::/32"):
		return forbidden
	case within("fd00:ec2::/32", "fd20:ce::254/128", "100.100.100.200/32", "168.63.129.16/32", "192.0.0.0/24"):
		return forbidden // Clouds' metadata services that are not link-local.
	case within("64:ff9b::/96"):
		return classifyEmbedded(bytes[12:16])
	case within("2002::/16"):
		return classifyEmbedded(bytes[2:6])
	case address.IsPrivate(), within("100.64.0.0/10", "198.18.0.0/15", "240.0.0.0/4", "fec0::/10", "64:ff9b:1::/48"):
		return private
	}
	return public
}

// classifyEmbedded judges the IPv4 address that a NAT64 or 6to4 one is turned into.
func classifyEmbedded(bytes []byte) addressClass {
	if class := classify(netip.AddrFrom4([4]byte(bytes))); class != loopback {
		return class
	}
	return forbidden
}

// withinReach returns the addresses of e that a request may use, or a refusal.
func withinReach(e endpoint, addresses []netip.Addr, reach addressClass) ([]netip.Addr, error) {
	allowed := slices.DeleteFunc(slices.Clone(addresses), func(a netip.Addr) bool { return classify(a) > reach })
	if len(allowed) > 0 || len(addresses) == 0 {
		return allowed, nil
	}
	class, grant := classify(addresses[0]), ""
	if class <= e.namedReach() {
		grant = e.grant("--allow-host")
	}
	return nil, refuse(e, "It leads to a "+class.String()+" address.", grant)
}
