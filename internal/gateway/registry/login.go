package registry

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// login is a credential and the part of a server that it is for.
type login struct {
	ecosystem string
	scope     *url.URL
	header    http.Header
}

func authorization(value string) http.Header { return http.Header{"Authorization": {value}} }

func basic(name, password string) http.Header {
	return authorization("Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+password)))
}

// addLogin notes a credential for the registry at address. The first one stands.
func (c *Config) addLogin(ecosystem, address string, header http.Header) {
	scope := parseBase(address)
	if scope == nil || len(header) == 0 {
		return
	}
	if ecosystem == Python {
		// A Python registry keeps its files beside its index, not below it.
		for _, index := range []string{"/simple/", "/+simple/"} {
			if root, ok := strings.CutSuffix(scope.Path, index); ok {
				scope.Path = root + "/"
			}
		}
	}
	c.logins = append(c.logins, login{ecosystem, scope, header})
}

// Login returns the headers that log the user in for a download of u, or nil.
func (c *Config) Login(u *url.URL) http.Header {
	if !plainPath(u.Path) {
		return nil
	}
	var best login
	for _, l := range c.logins {
		rest, ok := below(l.scope, u)
		if ok && l.ecosystem == NPM && isNPMAccountPath(rest) {
			return nil
		}
		if ok && (best.scope == nil || len(l.scope.Path) > len(best.scope.Path)) {
			best = l
		}
	}
	return best.header
}

// plainPath reports whether no server could read a decoded path as leading upwards.
func plainPath(path string) bool {
	return !strings.ContainsAny(path, "\\;%\x00") && !slices.Contains(strings.Split(path, "/"), "..")
}

// isNPMAccountPath recognises the pages where registries show tokens and profiles.
func isNPMAccountPath(path string) bool {
	parts := strings.FieldsFunc(strings.ToLower(path), func(r rune) bool { return r == '/' })
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "." })
	return len(parts) > 0 && parts[0] == "-" || len(parts) == 2 && parts[0] == "auth"
}

// loadNetrc gives the chosen registries their entries. A "default" entry names no
// host, so it goes to none.
func (c *Config) loadNetrc() {
	if len(c.Sources) == 0 {
		return
	}
	machines := parseNetrc(string(c.user.read(c.user.path("NETRC", "~/.netrc"))))
	for _, source := range c.Sources {
		for _, name := range []string{source.URL.Host, source.URL.Hostname()} {
			if entry := machines[name]; entry != nil {
				c.addLogin(source.Ecosystem, source.URL.String(), basic(entry["login"], entry["password"]))
			}
		}
	}
}

func parseNetrc(text string) map[string]map[string]string {
	machines, entry := map[string]map[string]string{}, map[string]string{}
	var key string
	inMacro := false
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if inMacro || len(words) == 0 || strings.HasPrefix(words[0], "#") {
			inMacro = inMacro && len(words) > 0
			continue
		}
		for _, word := range words {
			switch {
			case key == "" && word == "default":
				entry = map[string]string{}
			case key == "":
				key = word
			case key == "machine":
				entry, key = map[string]string{}, ""
				if name := strings.ToLower(word); machines[name] == nil {
					machines[name] = entry
				}
			default:
				inMacro = key == "macdef"
				entry[key], key = unquote(word), ""
			}
		}
	}
	return machines
}

func unquote(s string) string {
	if len(s) >= 2 && s[0] == s[len(s)-1] && (s[0] == '"' || s[0] == '\'') {
		return s[1 : len(s)-1]
	}
	return s
}
