package stack

import (
	"encoding/json"
	"strings"
)

type packageJSON struct {
	PackageManager       string
	Scripts              map[string]string
	Workspaces           any
	Dependencies         map[string]string
	DevDependencies      map[string]string
	OptionalDependencies map[string]string
}

// parsePackageJSON keeps what it can read: npm reports a broken file better than we could.
func parsePackageJSON(source string) packageJSON {
	var manifest packageJSON
	_ = json.Unmarshal([]byte(source), &manifest)
	return manifest
}

func nodeStack(tree Tree, installed Installed) (Stack, bool) {
	if !tree.Has("package.json") {
		return Stack{}, false
	}
	manifest := parsePackageJSON(tree.Read("package.json"))
	manager, version := nodeManager(tree, manifest)
	stack := Stack{Name: "Node", Needs: manager, Tools: "node_modules/.bin"}
	program := manager
	// Corepack fetches the version that the project names, and puts it on PATH for scripts.
	if manager != "npm" && manager != "bun" && (version != "" || !installed(manager)) && installed("corepack") {
		stack.Needs, stack.Tools = "corepack", "~/.corepack/bin:"+stack.Tools
		program = "mkdir -p ~/.corepack/bin && corepack enable --install-directory ~/.corepack/bin && " + manager
	}
	hasPackages := len(manifest.Dependencies)+len(manifest.DevDependencies)+len(manifest.OptionalDependencies) > 0
	if hasPackages || manifest.Workspaces != nil || manager != "npm" {
		stack.Setup = program + " install"
	}
	for _, name := range []string{"test", "check", "build"} {
		script := manifest.Scripts[name]
		if script == "" || strings.Contains(script, "no test specified") {
			continue
		}
		stack.Check = manager + " run " + name
		if strings.Contains(script, "react-scripts test") { // it would watch for ever
			stack.Check = "CI=true " + stack.Check
		}
		break
	}
	return stack, true
}

func nodeManager(tree Tree, manifest packageJSON) (name, version string) {
	name, version, _ = strings.Cut(manifest.PackageManager, "@")
	switch {
	case name == "pnpm" || name == "yarn" || name == "npm" || name == "bun":
		return name, version
	case tree.Has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
		return "pnpm", ""
	case tree.Has("yarn.lock") && !tree.Has("package-lock.json"):
		return "yarn", ""
	case tree.Has("bun.lock", "bun.lockb") && !tree.Has("package-lock.json"):
		return "bun", ""
	}
	return "npm", ""
}
