package gateway

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"drydock/internal/fault"
	"drydock/internal/gateway/netclass"
)

// endpoint is a host and port in canonical form. The host is safe to print.
type endpoint struct {
	host string
	port int
}

// parseEndpoint reads HOST or HOST:PORT.
func parseEndpoint(authority string, defaultPort int) (endpoint, bool) {
	e := endpoint{authority, defaultPort}
	if host, port, err := net.SplitHostPort(authority); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return endpoint{}, false
		}
		e = endpoint{host, int(number)}
	} else if strings.HasPrefix(authority, "[") && strings.HasSuffix(authority, "]") {
		e.host = authority[1 : len(authority)-1]
	}
	if address, err := netip.ParseAddr(e.host); err == nil {
		e.host = address.Unmap().String()
		return e, address.Zone() == ""
	}
	valid := isHostName(strings.TrimSuffix(e.host, "."))
	e.host = strings.ToLower(strings.TrimSuffix(e.host, "."))
	return e, valid
}

func endpointOf(u *url.URL) (endpoint, bool) {
	port, known := map[string]int{"http": 80, "https": 443}[u.Scheme]
	e, ok := parseEndpoint(u.Host, port)
	return e, ok && known
}

// isHostName refuses a name that ends in a number, which some resolvers and proxies
// would read as an address.
func isHostName(name string) bool {
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if label == "" || len(label) > 63 || label[0] == '-' || strings.ContainsFunc(label, func(r rune) bool {
			return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
		}) {
			return false
		}
	}
	last := strings.ToLower(labels[len(labels)-1])
	return len(name) <= 253 && strings.Trim(last, "0123456789") != "" && !strings.HasPrefix(last, "0x")
}

// String returns the endpoint as a flag would name it.
func (e endpoint) String() string {
	if e.usualPort() {
		return e.host
	}
	return net.JoinHostPort(e.host, strconv.Itoa(e.port))
}

func (e endpoint) usualPort() bool { return e.port == 80 || e.port == 443 }

// class returns what the host's spelling alone says about its addresses.
func (e endpoint) class() netclass.Class {
	if address, err := netip.ParseAddr(e.host); err == nil {
		return netclass.Of(address)
	}
	if e.host == "localhost" {
		return netclass.Loopback
	}
	return netclass.Public
}

// namedReach is how far a host may lead when the user has named it.
func (e endpoint) namedReach() netclass.Class {
	if e.class() == netclass.Loopback {
		return netclass.Loopback
	}
	return netclass.Private
}

// grant returns the flag that names the endpoint, or "" if none may.
func (e endpoint) grant(flag string) string {
	if e.class() == netclass.Forbidden {
		return ""
	}
	return flag + " " + e.String()
}

// hostRule is one value of --allow-host or --allow-post. Port 0 stands for 80 and 443.
type hostRule struct {
	endpoint
	subdomains bool
}

type hostList []hostRule

func parseHostList(flag string, values []string) (hostList, error) {
	var list hostList
	for _, value := range values {
		authority, subdomains := strings.CutPrefix(value, "*.")
		e, ok := parseEndpoint(authority, 0)
		if _, err := netip.ParseAddr(e.host); !ok || subdomains && (err == nil || !strings.Contains(e.host, ".")) {
			return nil, fault.Usage("bad_host", "%s %q is not a host", flag, value).
				WithFix("Give a host with no scheme or path, such as example.com, example.com:8443 or *.example.com.")
		}
		if e.class() == netclass.Forbidden {
			return nil, fault.Usage("bad_host", "%s %s is a link-local or reserved address, which no sandbox may reach", flag, value).
				WithFix("Leave the flag out. Cloud machines hand out their credentials at such addresses.")
		}
		list = append(list, hostRule{e, subdomains})
	}
	return list, nil
}

// reach reports whether the list covers e, and how far e may then lead. Anyone may
// own a subdomain and point it inwards, so a wildcard covers public addresses only.
func (l hostList) reach(e endpoint) (netclass.Class, bool) {
	onPort := func(r hostRule) bool { return r.port == e.port || r.port == 0 && e.usualPort() }
	if slices.ContainsFunc(l, func(r hostRule) bool { return onPort(r) && !r.subdomains && r.host == e.host }) {
		return e.namedReach(), true
	}
	return netclass.Public, slices.ContainsFunc(l, func(r hostRule) bool {
		return onPort(r) && r.subdomains && strings.HasSuffix(e.host, "."+r.host)
	})
}
