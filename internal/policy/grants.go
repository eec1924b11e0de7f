package policy

import (
	"slices"
	"strconv"
	"strings"

	"drydock/internal/text"
)

// Grants are the user's exceptions to what a sandbox may see and reach. They
// name variables and files, and never hold their values.
type Grants struct {
	AllowHosts []string `json:"allow_hosts,omitempty" toml:"allow_hosts"`
	AllowPost  []string `json:"allow_post,omitempty" toml:"allow_post"`
	Env        []string `json:"env,omitempty" toml:"env"`
	EnvFiles   []string `json:"env_files,omitempty" toml:"env_files"`
	Services   []int    `json:"services,omitempty" toml:"services"`
	// AllowProviderWeb lets a worker have its model's provider search, fetch and run things.
	AllowProviderWeb bool `json:"allow_provider_web,omitempty" toml:"allow_provider_web"`
	// Mounts are host paths shown read-only. Only the user's config sets them.
	Mounts []string `json:"mounts,omitempty" toml:"mounts"`
}

// With returns the grants of both.
func (g Grants) With(more Grants) Grants {
	return Grants{
		AllowHosts: union(g.AllowHosts, more.AllowHosts),
		AllowPost:  union(g.AllowPost, more.AllowPost),
		Env:        union(g.Env, more.Env),
		EnvFiles:   union(g.EnvFiles, more.EnvFiles),
		Services:   union(g.Services, more.Services),
		Mounts:     union(g.Mounts, more.Mounts),

		AllowProviderWeb: g.AllowProviderWeb || more.AllowProviderWeb,
	}
}

func union[T comparable](a, b []T) []T {
	var all []T
	for _, item := range slices.Concat(a, b) {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

// Flags renders the grants as command-line text. Mounts have no flag.
func (g Grants) Flags() string {
	var args []string
	add := func(flag string, values ...string) {
		for _, value := range values {
			args = append(args, flag, value)
		}
	}
	add("--allow-host", g.AllowHosts...)
	add("--allow-post", g.AllowPost...)
	add("--env", g.Env...)
	add("--env-file", g.EnvFiles...)
	for _, port := range g.Services {
		add("--service", strconv.Itoa(port))
	}
	if g.AllowProviderWeb {
		args = append(args, "--allow-provider-web")
	}
	return text.ShellWords(args...)
}

// String describes the grants for a question or a log; it is empty for none.
func (g Grants) String() string {
	if len(g.Mounts) == 0 {
		return g.Flags()
	}
	return strings.TrimSpace(g.Flags() + " (read-only: " + strings.Join(g.Mounts, ", ") + ")")
}
