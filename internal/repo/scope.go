package repo

import (
	"context"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"drydock/internal/repo/gitrules"
	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

const (
	ignoreFile     = ".gitignore"
	attributesFile = ".gitattributes"
)

// scope is what governs the files of one folder.
type scope struct {
	*gitrules.Rules
	user *userRepo
	// inner leads from the user's folder to this one: "" or "some/folder/".
	inner string
}

// indexed returns the file's entry in the user's index, or nil.
func (s *scope) indexed(name string) *indexEntry { return s.user.tracked[s.inner+name] }

func (s *scope) holdsGitData(name string) bool { return s.user.holdsGitData(s.inner + name) }

// scopes finds the scope of any folder in one version of the project. Rules
// start anew wherever the project itself has a nested repository, so that a
// snapshot, its checkouts and an apply all agree.
type scopes struct {
	repo *Repo
	// read returns a file of rules, or "" if there is none.
	read     func(path string) (string, error)
	byFolder sync.Map
}

func (r *Repo) scopesOnDisk(root nofollow.Dir) *scopes {
	return &scopes{repo: r, read: func(path string) (string, error) {
		content, _ := root.ReadFile(path, maxRulesBytes) // As for Git, an unreadable file has no rules.
		return string(content), nil
	}}
}

func (r *Repo) scopesInTree(files map[string]object.Entry) *scopes {
	return &scopes{repo: r, read: func(path string) (string, error) {
		file, exists := files[path]
		if !exists || file.Mode == object.ModeLink {
			return "", nil
		}
		content, err := r.objects.Read("blob", file.ID)
		if len(content) > maxRulesBytes {
			return "", err
		}
		return string(content), err
	}}
}

// scopesInCommit is for a few paths: it reads only the folders on the way to them.
func (r *Repo) scopesInCommit(commit string) *scopes {
	return &scopes{repo: r, read: func(path string) (string, error) {
		files, err := r.readTree(commit, func(dir string) bool { return strings.HasPrefix(path, dir+"/") })
		if err != nil {
			return "", err
		}
		return r.scopesInTree(files).read(path)
	}}
}

func (s *scopes) of(ctx context.Context, dir string) (*scope, error) {
	if known, ok := s.byFolder.Load(dir); ok {
		return known.(*scope), nil
	}
	found, err := s.find(ctx, dir)
	if err == nil {
		s.byFolder.Store(dir, found)
	}
	return found, err
}

func (s *scopes) find(ctx context.Context, dir string) (*scope, error) {
	ignore, err := s.read(path.Join(dir, ignoreFile))
	if err != nil {
		return nil, err
	}
	attributes, err := s.read(path.Join(dir, attributesFile))
	if err != nil {
		return nil, err
	}
	if folder := filepath.Join(s.repo.project, dir); dir == "." || nofollow.StatPath(folder+"/.git").Exists() {
		user, err := s.repo.userRepoAt(ctx, folder)
		if err != nil {
			return nil, err
		}
		if dir == "." || user.gitDir != "" {
			return &scope{Rules: user.rules(ignore, attributes), user: user}, nil
		}
	}
	parent, err := s.of(ctx, path.Dir(dir))
	if err != nil {
		return nil, err
	}
	name := path.Base(dir)
	return &scope{parent.Enter(name, ignore, attributes), parent.user, parent.inner + name + "/"}, nil
}

// conversion returns how a file of the given mode is converted.
func (s *scopes) conversion(ctx context.Context, file string, mode uint32) (gitrules.Conversion, error) {
	if mode == object.ModeLink {
		return gitrules.Conversion{}, nil
	}
	folder, err := s.of(ctx, path.Dir(file))
	if err != nil {
		return gitrules.Conversion{}, err
	}
	return folder.Conversion(path.Base(file)), nil
}

// watched returns the files outside the tree that the scopes so far came from.
func (s *scopes) watched() (watched []entry) {
	for _, value := range s.byFolder.Range {
		if found := value.(*scope); found.inner == "" {
			watched = append(watched, found.user.watched...)
		}
	}
	return watched
}
