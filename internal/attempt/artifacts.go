package attempt

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"drydock/internal/event"
	"drydock/internal/repo/nofollow"
	"drydock/internal/sandbox"
	"drydock/internal/secret"
	"drydock/internal/text"
)

const (
	// The folder lies in the sandbox's home, so it counts against the limit on disk.
	artifactsFolder  = "artifacts"
	artifactsSetting = "DRYDOCK_ARTIFACTS=" + sandbox.HomeDir + "/" + artifactsFolder

	mostArtifacts     = 20
	artifactBytes     = 5 << 20
	allArtifactsBytes = 20 << 20
	// mostArtifactEntries bounds the search, folders included.
	mostArtifactEntries = 1000
)

func (w *Workspace) makeArtifactsFolder() error {
	home, err := nofollow.Open(w.at.slot.Home())
	if err != nil {
		return err
	}
	defer home.Close()
	if err := errors.Join(home.RemoveAll(artifactsFolder), home.Mkdir(artifactsFolder, 0o700)); err != nil || os.Geteuid() != 0 {
		return err
	}
	uid, gid := sandbox.HostOwner()
	return home.Chown(artifactsFolder, uid, gid)
}

// recordArtifacts records the files that commands left for the user.
func (w *Workspace) recordArtifacts(ctx context.Context) error {
	if !w.equipped {
		return nil
	}
	home, err := nofollow.Open(w.at.slot.Home())
	if err != nil {
		return Notify(ctx, w.manager, "No artifacts are kept, since the sandbox's home cannot be read.")
	}
	defer home.Close()
	var leftOut []string
	count, room := 0, allArtifactsBytes
	for _, file := range artifactFiles(home) {
		artifact, why := event.Artifact{Name: strings.TrimPrefix(file, artifactsFolder+"/")}, "over 20 files"
		if count < mostArtifacts {
			artifact.Data, why = readArtifact(home, file, w.site.Masker)
		}
		if why == "" && len(artifact.Data) > room {
			why = "over 20 MB in all"
		}
		if why != "" {
			leftOut = append(leftOut, text.Line(artifact.Name)+" ("+why+")")
			continue
		}
		if err := w.manager.Record(ctx, artifact); err != nil {
			return err
		}
		count, room = count+1, room-len(artifact.Data)
	}
	if len(leftOut) == 0 {
		return nil
	}
	return Notify(ctx, w.manager, "Not kept as artifacts: %s.", text.List(leftOut, 10))
}

// artifactFiles lists all but the folders that it could enter, the shallowest first.
func artifactFiles(home nofollow.Dir) (files []string) {
	for queue, seen := []string{artifactsFolder}, 0; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		stat, err := home.Lstat(at)
		if err == nil && !stat.Exists() {
			continue
		}
		names, err := home.Names(at)
		if err != nil || !stat.IsDir() || seen >= mostArtifactEntries {
			files = append(files, at)
			continue
		}
		slices.Sort(names)
		for _, name := range names[:min(len(names), mostArtifactEntries)] {
			queue, seen = append(queue, path.Join(at, name)), seen+1
		}
	}
	return files
}

// readArtifact returns a file, masked, or why it is left out.
func readArtifact(home nofollow.Dir, file string, masker *secret.Masker) (data []byte, why string) {
	switch stat, err := home.Lstat(file); {
	case err != nil || !stat.IsRegular():
		return nil, "not a regular file"
	case secret.IsSecretFile(file):
		return nil, "named like a secret file"
	case stat.Size > artifactBytes:
		return nil, "over 5 MB"
	}
	data, err := home.ReadFile(file, artifactBytes)
	if err != nil {
		return nil, "unreadable"
	}
	data = masker.Mask(masker.Veil(data).Content) // Veil also reads UTF-16
	// The record holds base64, which masking there would break.
	if encoded, err := json.Marshal(data); err != nil || !bytes.Equal(masker.MaskJSON(encoded), encoded) {
		return nil, "it may hold a secret"
	}
	return data, ""
}
