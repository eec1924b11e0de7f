package registry

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// mavenSettings is the part of settings.xml that says where artifacts come from.
type mavenSettings struct {
	XMLName        xml.Name       `xml:"settings"`
	Mirrors        []mavenMirror  `xml:"mirrors>mirror"`
	Profiles       []mavenProfile `xml:"profiles>profile"`
	ActiveProfiles []string       `xml:"activeProfiles>activeProfile"`
	Servers        []mavenServer  `xml:"servers>server"`
	Proxies        []mavenProxy   `xml:"proxies>proxy"`
}

type mavenMirror struct {
	ID       string `xml:"id"`
	MirrorOf string `xml:"mirrorOf"`
	URL      string `xml:"url"`
	Blocked  bool   `xml:"blocked,omitempty"`
}

type mavenProfile struct {
	ID                 string            `xml:"id"`
	ActiveByDefault    bool              `xml:"activation>activeByDefault"`
	Repositories       []mavenRepository `xml:"repositories>repository"`
	PluginRepositories []mavenRepository `xml:"pluginRepositories>pluginRepository"`
}

type mavenRepository struct {
	ID        string `xml:"id"`
	URL       string `xml:"url"`
	Releases  *bool  `xml:"releases>enabled"`
	Snapshots *bool  `xml:"snapshots>enabled"`
}

type mavenServer struct {
	ID       string `xml:"id"`
	Username string `xml:"username"`
	Password string `xml:"password"`
	Headers  []struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	} `xml:"configuration>httpHeaders>property"`
}

type mavenProxy struct {
	Active   string `xml:"active"`
	Host     string `xml:"host"`
	Port     string `xml:"port"`
	Username string `xml:"username"`
	Password string `xml:"password"`
}

func (c *Config) loadMaven() {
	var settings mavenSettings
	settings.read(c.user.read("~/.m2/settings.xml"))
	// The stock global file is long and says nothing, so it is parsed only if it might.
	global := c.user.read(filepath.Join(c.user.path("MAVEN_HOME", c.user.prefix("mvn")), "conf", "settings.xml"))
	if text := withoutXMLComments(global); bytes.Count(text, []byte("<url>")) > bytes.Count(text, []byte("<blocked>")) {
		settings.read(text)
	}

	found := len(c.Sources)
	settings.Mirrors = slices.DeleteFunc(settings.Mirrors, func(m mavenMirror) bool { return m.Blocked })
	for i, mirror := range settings.Mirrors {
		settings.Mirrors[i].URL = c.chooseMavenRepository(mirror.ID, mirror.URL, settings.Servers)
		c.mirrored["mvn"] = c.mirrored["mvn"] || mirrorsCentral(mirror.MirrorOf)
	}
	for _, profile := range settings.Profiles {
		for _, list := range [][]mavenRepository{profile.Repositories, profile.PluginRepositories} {
			for i, repository := range list {
				list[i].URL = c.chooseMavenRepository(repository.ID, repository.URL, settings.Servers)
			}
		}
	}
	for _, proxy := range slices.Backward(settings.Proxies) {
		c.setProxy(Maven, proxy.address(c.expandMaven))
	}
	if len(c.Sources) > found {
		settings.Servers, settings.Proxies = nil, nil
		c.Files["~/.m2/settings.xml"], _ = xml.MarshalIndent(settings, "", "  ") // Strings and flags always encode.
	}
}

// read adds a file's settings after those that are already there.
func (s *mavenSettings) read(text []byte) {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	if more := *s; len(text) > 0 && decoder.Decode(&more) == nil {
		*s = more
	}
}

func withoutXMLComments(text []byte) []byte {
	var kept []byte
	for len(text) > 0 {
		before, rest, _ := bytes.Cut(text, []byte("<!--"))
		kept = append(kept, before...)
		_, text, _ = bytes.Cut(rest, []byte("-->"))
	}
	return kept
}

func (c *Config) expandMaven(value string) string {
	return expand(strings.TrimSpace(value), c.user.vars, "env.")
}

func (c *Config) chooseMavenRepository(id, address string, servers []mavenServer) string {
	address = c.expandMaven(address)
	for _, server := range servers {
		if strings.TrimSpace(server.ID) != strings.TrimSpace(id) {
			continue
		}
		header := http.Header{}
		// A password in braces is encrypted, and would only lock the account.
		if password := c.expandMaven(server.Password); password != "" && password[0] != '{' {
			header = basic(c.expandMaven(server.Username), password)
		}
		for _, extra := range server.Headers {
			header.Set(strings.TrimSpace(extra.Name), c.expandMaven(extra.Value))
		}
		c.addLogin(Maven, address, header)
	}
	return c.choose(Maven, address)
}

func mirrorsCentral(mirrorOf string) bool {
	patterns := strings.Fields(strings.ReplaceAll(mirrorOf, ",", " "))
	return !slices.Contains(patterns, "!central") &&
		slices.ContainsFunc(patterns, func(p string) bool { return p == "*" || p == "central" || p == "external:*" })
}

func (p mavenProxy) address(expand func(string) string) string {
	if expand(p.Active) == "false" || expand(p.Host) == "" {
		return ""
	}
	proxy := url.URL{Scheme: "http", Host: net.JoinHostPort(expand(p.Host), cmp.Or(expand(p.Port), "8080"))}
	if p.Username != "" {
		proxy.User = url.UserPassword(expand(p.Username), expand(p.Password))
	}
	return proxy.String()
}
