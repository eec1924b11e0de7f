package registry

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// cargoConfig is the part of Cargo's configuration that says where crates come from.
type cargoConfig struct {
	Sources    map[string]cargoSource          `toml:"source,omitempty"`
	Registries map[string]cargoRegistry        `toml:"registries,omitempty"`
	HTTP       *struct{ Proxy, CAInfo string } `toml:"http,omitempty"`
}

type cargoSource struct {
	Registry    string `toml:"registry,omitempty"`
	ReplaceWith string `toml:"replace-with,omitempty"`
}

type cargoRegistry struct {
	Index string `toml:"index"`
	Token string `toml:"token"`
}

func (c *Config) loadCargo() {
	var config, credentials cargoConfig
	home := c.user.path("CARGO_HOME", "~/.cargo")
	_ = readTOML(c.user.read(home+"/config"), &config) || readTOML(c.user.read(home+"/config.toml"), &config)
	if config.HTTP != nil {
		c.setProxy(Cargo, config.HTTP.Proxy)
		c.caFiles = append(c.caFiles, config.HTTP.CAInfo)
	}
	c.setProxy(Cargo, c.Var("CARGO_HTTP_PROXY"))

	registries := map[string]cargoRegistry{}
	for name, registry := range config.Registries {
		registries[variableName(name)] = registry
	}
	for variable, index := range c.user.vars {
		if name, ok := strings.CutPrefix(variable, "CARGO_REGISTRIES_"); ok && index != "" && strings.HasSuffix(name, "_INDEX") {
			name = strings.TrimSuffix(name, "_INDEX")
			registries[name] = cargoRegistry{index, registries[name].Token}
		}
	}
	if len(registries) > 0 {
		_ = readTOML(c.user.read(home+"/credentials"), &credentials) || readTOML(c.user.read(home+"/credentials.toml"), &credentials)
	}
	for name, stored := range credentials.Registries {
		registries[variableName(name)] = cargoRegistry{registries[variableName(name)].Index, stored.Token}
	}
	for _, name := range slices.Sorted(maps.Keys(registries)) {
		c.useCargoRegistry("CARGO_REGISTRIES_"+name, registries[name])
	}
	c.useCargoSources(config.Sources, registries)
}

func (c *Config) useCargoRegistry(prefix string, registry cargoRegistry) {
	if registry.Index == "" {
		return
	}
	c.setEnv(prefix+"_INDEX", c.chooseCargoIndex(registry.Index))
	if token := cmp.Or(c.Var(prefix+"_TOKEN"), registry.Token); token != "" {
		c.addLogin(Cargo, strings.TrimPrefix(registry.Index, "sparse+"), authorization(token))
		// Cargo will not ask a registry that wants a login unless it has some token to send.
		c.setEnv(prefix+"_TOKEN", "attached-by-the-gateway")
		c.setEnv(prefix+"_CREDENTIAL_PROVIDER", "cargo:token")
	}
}

// useCargoSources follows the replacement of the default source, which Cargo takes
// from a file alone. Sources that nothing leads to are not in use.
func (c *Config) useCargoSources(sources map[string]cargoSource, registries map[string]cargoRegistry) {
	used := map[string]cargoSource{}
	name := "crates-io"
	for sources[name].ReplaceWith != "" && used[name].ReplaceWith == "" {
		used[name] = cargoSource{ReplaceWith: sources[name].ReplaceWith}
		name = sources[name].ReplaceWith
	}
	if len(used) == 0 || sources[name].Registry+registries[variableName(name)].Index == "" {
		return
	}
	if index := sources[name].Registry; index != "" {
		used[name] = cargoSource{Registry: c.chooseCargoIndex(index)}
	}
	if text, err := toml.Marshal(cargoConfig{Sources: used}); err == nil {
		c.Files["~/.cargo/config.toml"], c.mirrored["cargo"] = text, true
	}
}

func (c *Config) chooseCargoIndex(index string) string {
	if address, ok := strings.CutPrefix(index, "sparse+"); ok {
		return "sparse+" + c.choose(Cargo, address)
	}
	return c.choose(Cargo, index)
}
