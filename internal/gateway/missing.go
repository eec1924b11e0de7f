package gateway

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"drydock/internal/gateway/registry"
)

const maxMissingModules = 256

// noteMissingModule remembers the modules that a Go proxy has lately not had.
func (s *Session) noteMissingModule(source registry.Source, u *url.URL, status int) {
	if source.URL == nil || status != http.StatusNotFound && status != http.StatusGone {
		return
	}
	module, ok := source.GoModuleAt(u)
	s.mu.Lock()
	defer s.mu.Unlock()
	if ok && !slices.Contains(s.missing, module) {
		s.missing = append(s.missing[max(0, len(s.missing)-maxMissingModules+1):], module)
	}
}

// seeksMissingModule reports whether u is the go command's next try for a module that
// its proxy does not have: the module's home page, or its Git repository.
func (s *Session) seeksMissingModule(u *url.URL) bool {
	path, isGit := strings.CutSuffix(u.Path, "/info/refs")
	if !isGit && u.RawQuery != "go-get=1" {
		return false
	}
	home := u.Host + strings.TrimSuffix(path, "/")
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.missing, func(module string) bool {
		return strings.HasPrefix(module+"/", home+"/") || strings.HasPrefix(module+"/", strings.TrimSuffix(home, ".git")+"/")
	})
}

// refuseUnknownHost answers for a host that is neither a registry nor granted. A
// module that its proxy lacks is far likelier made up than private, so the cure is
// to mend the code, not to grant a host that a model chose.
func (s *Session) refuseUnknownHost(u *url.URL, to endpoint) *refusal {
	if !s.seeksMissingModule(u) {
		return refuse(to, "It is not a package registry or a granted host.", to.grant("--allow-host"))
	}
	refused := refuse(to, "The Go proxy has no such module or version, and Drydock does not look for it on "+to.String()+".", to.grant("--allow-host"))
	refused.Kind = NoSuchPackage
	return refused
}
