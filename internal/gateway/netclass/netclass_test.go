package netclass

import (
	"net/netip"
	"strings"
	"testing"
)

func TestOf(t *testing.T) {
	for class, addresses := range map[Class]string{
		Public:   "198.51.100.1 2001:db8::1 64:ff9b::198.51.100.1 172.32.0.1",
		Private:  "10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 198.18.0.1 fd12::1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::",
		Loopback: "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1",
		Forbidden: "169.254.1.1 ::ffff:169.254.1.1 64:ff9b::169.254.1.1 64:ff9b::127.0.0.1 fe80::1 fe80::1%eth0 " +
			"0.0.0.0 0.1.2.3 :: ::127.0.0.1 224.0.0.1 255.255.255.255 ff02::1 fd00:ec2::254 100.100.100.200",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := Of(netip.MustParseAddr(address)); got != class {
				t.Errorf("%s is %v, want %v", address, got, class)
			}
		}
	}
}
