package attempt

import (
	"context"
	"slices"
	"sync"

	"drydock/internal/repo"
	"drydock/internal/stack"
	"drydock/internal/text"
)

// rememberedTrees bounds memory in a large project, where each task makes a new tree.
const rememberedTrees = 8

// Trees reads commits as package stack wants them, and remembers those used last.
type Trees struct {
	repo  *repo.Repo
	mu    sync.Mutex
	trees map[string]stack.Tree
	// used has the keys of trees, the latest last.
	used []string
}

// NewTrees returns a reader for the commits of r.
func NewTrees(r *repo.Repo) *Trees { return &Trees{repo: r, trees: map[string]stack.Tree{}} }

// At returns the files of a commit.
func (t *Trees) At(ctx context.Context, commit string) (stack.Tree, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.used = append(slices.DeleteFunc(t.used, func(c string) bool { return c == commit }), commit)
	if len(t.used) > rememberedTrees {
		delete(t.trees, t.used[0])
		t.used = t.used[1:]
	}
	if tree, ok := t.trees[commit]; ok {
		return tree, nil
	}
	files, err := t.repo.Files(ctx, commit)
	if err != nil {
		return stack.Tree{}, err
	}
	var texts sync.Map
	tree := stack.Tree{Read: func(path string) string {
		if known, ok := texts.Load(path); ok {
			return known.(string)
		}
		data, _ := t.repo.ReadFile(context.WithoutCancel(ctx), commit, path) // the tree outlives its first caller
		decoded, _ := text.Decode(data)
		texts.Store(path, decoded)
		return decoded
	}}
	for _, file := range files {
		tree.Paths = append(tree.Paths, file.Path)
	}
	slices.Sort(tree.Paths)
	t.trees[commit] = tree
	return tree, nil
}
