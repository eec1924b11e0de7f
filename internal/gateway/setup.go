package gateway

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"drydock/internal/gateway/netclass"
	"drydock/internal/gateway/registry"
)

const (
	caPath         = registry.Dir + "/ca.pem"
	trustStorePath = registry.Dir + "/ca.jks"

	// quietYarn stops Yarn 1 from asking its website for updates at a terminal. Any
	// variable for that would be an error to Yarn 4, or draw a warning from npm.
	quietYarn = "--install.non-interactive true\n--add.non-interactive true\n--remove.non-interactive true\n--upgrade.non-interactive true\n"
)

// Setup is what a sandbox needs for its package managers to use the gateway.
type Setup struct {
	Env []string
	// Files are read-only, by absolute path. They lie under /run/drydock, except for
	// settings of Cargo, Maven and Yarn that no variable can point to.
	Files map[string][]byte
	// CABundle is shown in place of the system's bundle.
	CABundle []byte
	// LoopbackPorts are those of mirrors and granted hosts on the user's loopback.
	// Clients go there without a proxy, so each needs a listener on the sandbox's own
	// loopback, given to Session.ServeLoopback.
	LoopbackPorts []int
}

// SandboxSetup returns the proxy, certificate and mirror settings for a sandbox whose
// $HOME is home. They hold no secret. It starts no process.
func (g *Gateway) SandboxSetup(_ context.Context, home string) (Setup, error) {
	setup := Setup{
		Env:           slices.Concat(proxyEnv(), quietEnv(), g.javaEnv(home), g.config.Env),
		Files:         map[string][]byte{caPath: g.authority.PEM(), trustStorePath: g.authority.JavaTrustStore(), "/etc/yarnrc": []byte(quietYarn)},
		CABundle:      g.authority.PEM(),
		LoopbackPorts: g.loopbackPorts(),
	}
	for name, content := range g.config.Files {
		if rest, ok := strings.CutPrefix(name, "~/"); ok {
			name = path.Join(home, rest)
		}
		setup.Files[name] = content
	}
	return setup, nil
}

// proxyEnv sets the tools' own variables too, since a system-wide file of theirs
// would otherwise win over the general ones.
func proxyEnv() []string {
	var env []string
	set := func(value string, names ...string) {
		for _, name := range names {
			env = append(env, name+"="+value)
		}
	}
	set(fmt.Sprintf("http://127.0.0.1:%d", Port), "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy",
		"npm_config_https_proxy", "npm_config_proxy", "YARN_HTTPS_PROXY", "YARN_HTTP_PROXY", "CARGO_HTTP_PROXY")
	set("localhost,127.0.0.1,::1", "NO_PROXY", "no_proxy")
	set(caPath, "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS",
		"npm_config_cafile", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO")
	return env
}

// quietEnv turns off the audits, update checks and telemetry that would be denied.
func quietEnv() []string {
	return []string{
		"DO_NOT_TRACK=1",
		"PIP_DISABLE_PIP_VERSION_CHECK=1",
		"npm_config_audit=false",
		"npm_config_update_notifier=false",
		"NO_UPDATE_NOTIFIER=1",
		"YARN_ENABLE_TELEMETRY=0",
		"COREPACK_ENABLE_DOWNLOAD_PROMPT=0",
		"NEXT_TELEMETRY_DISABLED=1",
		"SCARF_ANALYTICS=false",
	}
}

// javaEnv configures the build tools through their own variables, because every JVM
// announces JAVA_TOOL_OPTIONS on stderr. Other Java programs need the gateway only
// when a host is granted, so only then do they get that line.
func (g *Gateway) javaEnv(home string) []string {
	options := fmt.Sprintf("-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%[1]d -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%[1]d"+
		" -Djavax.net.ssl.trustStore=%[2]s", Port, trustStorePath)
	if !strings.ContainsAny(home, " \t'\"") { // The launch scripts split at spaces.
		options += " -Duser.home=" + home
	}
	env := []string{"MAVEN_OPTS=" + options + " -Daether.connector.http.useSystemProperties=true", "GRADLE_OPTS=" + options}
	if len(g.allowHosts)+len(g.allowPost) > 0 {
		env = append(env, "JAVA_TOOL_OPTIONS="+options)
	}
	return env
}

func (g *Gateway) loopbackPorts() []int {
	var endpoints []endpoint
	for _, rule := range slices.Concat(g.allowHosts, g.allowPost) {
		endpoints = append(endpoints, rule.endpoint)
	}
	for _, source := range g.config.Sources {
		e, _ := endpointOf(source.URL)
		endpoints = append(endpoints, e)
	}
	var ports []int
	for _, e := range endpoints {
		if e.class() == netclass.Loopback && e.port != 0 && e.port != Port {
			ports = append(ports, e.port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}
