package registry

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// yarnRegistry is a registry in the .yarnrc.yml of Yarn 2 and later.
type yarnRegistry struct {
	Server string `yaml:"npmRegistryServer,omitempty"`
	Token  string `yaml:"npmAuthToken,omitempty"`
	Ident  string `yaml:"npmAuthIdent,omitempty"`
}

type yarnConfig struct {
	Main       yarnRegistry            `yaml:",inline"`
	Scopes     map[string]yarnRegistry `yaml:"npmScopes,omitempty"`
	Registries map[string]yarnRegistry `yaml:"npmRegistries,omitempty"`
	CAFile     string                  `yaml:"httpsCaFilePath,omitempty"`
}

func (c *Config) loadYarn() {
	classic := c.Var("YARN_REGISTRY")
	for line := range strings.Lines(string(c.user.read("~/.yarnrc"))) {
		if words := strings.Fields(line); len(words) == 2 && unquote(words[0]) == "registry" {
			classic = cmp.Or(classic, unquote(words[1]))
		}
	}
	c.setEnv("YARN_REGISTRY", c.choose(NPM, classic))
	server := c.choose(NPM, c.Var("YARN_NPM_REGISTRY_SERVER"))
	c.setEnv("YARN_NPM_REGISTRY_SERVER", server)

	var config yarnConfig
	if text := c.user.read("~/.yarnrc.yml"); len(text) > 0 && yaml.Unmarshal(text, &config) == nil {
		c.useYarnConfig(config)
	}
	c.chooseYarnRegistry(yarnRegistry{cmp.Or(server, config.Main.Server), c.Var("YARN_NPM_AUTH_TOKEN"), c.Var("YARN_NPM_AUTH_IDENT")})
	c.mirrored["yarn"] = classic+server+config.Main.Server != ""
}

func (c *Config) useYarnConfig(config yarnConfig) {
	c.caFiles = append(c.caFiles, config.CAFile)
	shared := yarnConfig{Main: c.chooseYarnRegistry(config.Main), Scopes: map[string]yarnRegistry{}}
	for _, scope := range slices.Sorted(maps.Keys(config.Scopes)) {
		if registry := c.chooseYarnRegistry(config.Scopes[scope]); registry.Server != "" {
			shared.Scopes[scope] = registry
		}
	}
	for _, address := range slices.Sorted(maps.Keys(config.Registries)) {
		registry := config.Registries[address]
		if registry.Server = address; strings.HasPrefix(address, "//") {
			registry.Server = "https:" + address
		}
		c.chooseYarnRegistry(registry)
	}
	if text, err := yaml.Marshal(shared); err == nil && (shared.Main.Server != "" || len(shared.Scopes) > 0) {
		c.Files["~/.yarnrc.yml"] = text
	}
}

// chooseYarnRegistry returns the registry as the sandbox may see it.
func (c *Config) chooseYarnRegistry(r yarnRegistry) yarnRegistry {
	vars := c.user.vars
	server, token, ident := expand(r.Server, vars, ""), expand(r.Token, vars, ""), expand(r.Ident, vars, "")
	switch name, password, isPair := strings.Cut(ident, ":"); {
	case token != "":
		c.addLogin(NPM, server, authorization("Bearer "+token))
	case isPair:
		c.addLogin(NPM, server, basic(name, password))
	case ident != "":
		c.addLogin(NPM, server, authorization("Basic "+ident))
	}
	return yarnRegistry{Server: c.choose(NPM, server)}
}
