package terminal

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"drydock/internal/fault"
)

// Edit opens a text in the user's editor, and returns it as they saved it.
func (c *Console) Edit(ctx context.Context, keyboard *Keyboard, screen *Screen, name, content string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "drydock-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, name)
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		return nil, err
	}
	command := cmp.Or(strings.TrimSpace(screen.getenv("VISUAL")), strings.TrimSpace(screen.getenv("EDITOR")), "vi")
	editor := exec.CommandContext(ctx, "sh", "-c", "exec "+command+` "$0"`, file)
	editor.Cancel = func() error { return editor.Process.Signal(syscall.SIGTERM) }
	// Away from the project, whose settings files an editor might obey.
	editor.Dir, editor.Stdout, editor.Stderr = dir, screen.file, screen.file
	if keyboard.IsTerminal {
		editor.Stdin = keyboard.file
	}
	c.paging.Store(true) // Ctrl-C is the editor's
	defer c.paging.Store(false)
	if err := editor.Run(); err != nil {
		return nil, fault.New("editor", "`%s` failed: %w", command, err).WithFix("Set EDITOR to an editor that is installed.")
	}
	return os.ReadFile(file)
}
