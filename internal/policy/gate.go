package policy

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"drydock/internal/fault"
)

// Gate is something that needs the user's yes.
type Gate string

// The gates. GateGrant offers a grant after a denial, and no flag answers it.
const (
	GateRun      Gate = "run"
	GatePackages Gate = "packages"
	GateWrite    Gate = "write"
	GatePublish  Gate = "publish"
	GateGrant    Gate = "grant"
)

// BareAutoApprove is what --auto-approve means without a value.
const BareAutoApprove = "run,packages,write"

// ParseAutoApprove reads the value of --auto-approve.
func ParseAutoApprove(list string) ([]Gate, error) {
	var gates []Gate
	for name := range strings.SplitSeq(list, ",") {
		gate := Gate(strings.TrimSpace(name))
		if !slices.Contains([]Gate{GateRun, GatePackages, GateWrite, GatePublish}, gate) {
			return nil, fault.Usage("usage", "--auto-approve: there is no gate named %q", name).
				WithFix("Name some of run, packages, write and publish, such as --auto-approve=run,packages.")
		}
		gates = append(gates, gate)
	}
	return gates, nil
}

// Verdict is what the checks say of a run's result.
type Verdict string

// The verdicts.
const (
	Ready       Verdict = "ready"
	NeedsReview Verdict = "needs_review"
	Rejected    Verdict = "rejected"
)

var sensitivePatterns = []string{
	// CI systems
	".github/{workflows,actions}/**", ".{gitea,forgejo}/workflows/**", ".{circleci,buildkite,woodpecker,gitlab}/**",
	"{.gitlab-ci,.travis,.drone,.woodpecker,.cirrus,appveyor,.appveyor,azure-pipelines,bitbucket-pipelines,cloudbuild}.{yml,yaml}",
	"jenkinsfile",
	// Shells and editors
	".envrc", "{.mise,mise,.mise.local,mise.local}.toml", ".{vscode,idea,zed,devcontainer,helix}/**", ".devcontainer.json",
	"*.code-workspace", "{.exrc,.nvim.lua,.nvimrc,.lvimrc,.dir-locals.el}",
	// Git and its hooks
	"{.gitattributes,.gitmodules,.lfsconfig}", ".{husky,githooks,git-hooks,hooks}/**", "{githooks,git-hooks}/**",
	"{.pre-commit-config,lefthook,.lefthook}.{yml,yaml}",
	// Agents
	"{agents,agents.override,claude,claude.local,gemini}.md", ".{claude,codex,gemini,cursor,opencode,windsurf,continue,agents}/**",
	"{.cursorrules,.windsurfrules,.clinerules,.mcp.json,opencode.json,opencode.jsonc,.aider.conf.yml}",
	".github/copilot-instructions.md", ".github/instructions/**", "drydock.toml",
}

// IsSensitive reports whether tools on the host obey the file unasked, or would
// if it were a link to a folder.
func IsSensitive(path string) bool {
	path = strings.ToLower(path)
	return path == ".github" || slices.ContainsFunc(sensitivePatterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated("**/"+pattern, path)
	})
}
