// Package netclass says how close to the user an IP address leads.
package netclass

import (
	"net/netip"
	"slices"
)

// Class orders addresses by how close to the user they lead. A request has a
// reach, which is the closest class that it may use.
type Class int

// The classes. No request has Forbidden within its reach.
const (
	Public Class = iota
	Private
	Loopback
	Forbidden
)

func (c Class) String() string {
	return [...]string{"public", "private", "loopback", "link-local or reserved"}[c]
}

// Of returns the class of an address.
func Of(address netip.Addr) Class {
	address = address.Unmap().WithZone("")
	within := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return netip.MustParsePrefix(p).Contains(address) })
	}
	switch bytes := address.As16(); {
	case address.IsLoopback():
		return Loopback
	case !address.IsGlobalUnicast(), within("0.0.0.0/8", "::/96", "2001::/32"):
		return Forbidden
	case within("fd00:ec2::/32", "fd20:ce::254/128", "100.100.100.200/32", "168.63.129.16/32", "192.0.0.0/24"):
		return Forbidden // Clouds' metadata services that are not link-local.
	case within("64:ff9b::/96"):
		return ofEmbedded(bytes[12:16])
	case within("2002::/16"):
		return ofEmbedded(bytes[2:6])
	case address.IsPrivate(), within("100.64.0.0/10", "198.18.0.0/15", "240.0.0.0/4", "fec0::/10", "64:ff9b:1::/48"):
		return Private
	}
	return Public
}

// ofEmbedded judges the IPv4 address that a NAT64 or 6to4 one is turned into.
func ofEmbedded(bytes []byte) Class {
	if class := Of(netip.AddrFrom4([4]byte(bytes))); class != Loopback {
		return class
	}
	return Forbidden
}
