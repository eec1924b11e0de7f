// Package registry finds out where the user's package managers download from.
// It knows no host: mirrors and logins come from the user's configuration, and
// defaults from the installed tools.
package registry

import (
	"net/url"
	"slices"
	"strings"
)

// The ecosystems.
const (
	Python = "python"
	NPM    = "npm"
	Go     = "go"
	Cargo  = "cargo"
	Maven  = "maven"
	// Git has no registry: its packages are repositories.
	Git = "git"
)

// Dir is where a sandbox finds the files that the gateway makes for it.
const Dir = "/run/drydock"

// Source is one registry.
type Source struct {
	Ecosystem string
	// URL has no credentials or query, and its path ends in a slash.
	URL *url.URL
	// Chosen is set when the user configured it, and not for a tool's default.
	Chosen bool
}

// Config is what the user's variables and files say about registries.
type Config struct {
	Sources []Source
	// Env and Files repeat the user's settings for a sandbox, without any secret.
	// A file's name is absolute, or starts with "~/".
	Env   []string
	Files map[string][]byte
	// Proxies holds the proxy that an ecosystem's own configuration names.
	Proxies map[string]string

	user     *user
	logins   []login
	caFiles  []string
	caInline []string
	// mirrored names the tools whose default registry the user has replaced.
	mirrored map[string]bool
}

// Load reads the user's configuration. It starts no process. A file that cannot
// be parsed counts as missing.
func Load(environ []string, projectDir string) *Config {
	c := &Config{
		Files:    map[string][]byte{},
		Proxies:  map[string]string{},
		user:     newUser(environ, projectDir),
		mirrored: map[string]bool{},
	}
	for _, load := range []func(){c.loadPip, c.loadUV, c.loadPoetry, c.loadNPM, c.loadYarn, c.loadGo, c.loadCargo, c.loadMaven, c.loadNetrc} {
		load()
	}
	return c
}

// Var returns the first of the user's variables that is set.
func (c *Config) Var(names ...string) string {
	for _, name := range names {
		if value := c.user.vars[name]; value != "" {
			return value
		}
	}
	return ""
}

// Owns reports whether an absolute path is clear of the project.
func (c *Config) Owns(path string) bool { return c.user.owns(path) }

// choose adds a registry that the user configured, and returns its address as the
// sandbox may see it: spelled as it was, since lock files repeat it, less any secret.
func (c *Config) choose(ecosystem, address string) string {
	base := parseBase(address)
	if base == nil {
		if strings.Contains(address, "@") {
			return "" // It may hold a password that cannot be told from the rest.
		}
		return address
	}
	c.Sources = addSource(c.Sources, Source{ecosystem, base, true})
	given, _ := url.Parse(address)
	if given.User != nil {
		password, _ := given.User.Password()
		c.addLogin(ecosystem, address, basic(given.User.Username(), password))
	}
	given.User, given.RawQuery = nil, ""
	return given.String()
}

// chooseAll is choose for a list with spaces between its items.
func (c *Config) chooseAll(ecosystem, addresses string) string {
	items := strings.Fields(addresses)
	for i, item := range items {
		items[i] = c.choose(ecosystem, item)
	}
	return strings.Join(items, " ")
}

func (c *Config) setEnv(name, value string) {
	if value != "" {
		c.Env = append(c.Env, name+"="+value)
	}
}

func (c *Config) setProxy(ecosystem, proxy string) {
	if proxy != "" {
		c.Proxies[ecosystem] = proxy
	}
}

// parseBase returns address in the form of Source.URL, or nil if it is not HTTP.
func parseBase(address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil
	}
	return &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host), Path: strings.TrimRight(u.Path, "/") + "/"}
}

func addSource(sources []Source, s Source) []Source {
	if slices.ContainsFunc(sources, func(o Source) bool { return o.Ecosystem == s.Ecosystem && *o.URL == *s.URL }) {
		return sources
	}
	return append(sources, s)
}

// Origin returns the scheme, host and port of u in a form that can be compared.
func Origin(u *url.URL) string {
	port := u.Port()
	if port == "" && u.Scheme == "https" {
		port = "443"
	} else if port == "" {
		port = "80"
	}
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Hostname()), ".") + ":" + port
}

// below returns the path of u relative to base, if it lies there.
func below(base, u *url.URL) (string, bool) {
	rest, ok := strings.CutPrefix(u.Path, base.Path)
	return rest, ok && Origin(base) == Origin(u)
}
