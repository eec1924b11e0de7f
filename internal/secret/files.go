// Package secret finds secrets: files that hold them, and values and keys in text.
package secret

import (
	"path"
	"slices"
	"strings"
)

// IsSecretFile reports whether a slash-separated path is, by its name, of a
// kind that holds credentials. Templates such as .env.example are not. It is
// asked about every file of a project, so it uses no globs.
func IsSecretFile(file string) bool {
	folders, name := path.Split(strings.ToLower(file))
	for folder := range strings.SplitSeq(folders, "/") {
		switch folder {
		case ".ssh", ".aws", ".gnupg", ".kube":
			return true
		}
	}
	if !isSecretName(name) {
		return false
	}
	words := strings.Split(name, ".")
	isTemplate := slices.ContainsFunc(words, func(word string) bool { return listed(" example sample template dist defaults ", word) })
	return !isTemplate || !slices.Contains(words, "env")
}

func isSecretName(name string) bool {
	switch name {
	case ".netrc", "_netrc", ".pgpass", ".pypirc", ".npmrc", ".git-credentials", ".htpasswd", "credentials.json", "secrets.toml",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk":
		return true
	}
	switch path.Ext(name) {
	case ".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".kdbx", ".tfstate":
		return true
	case ".json":
		if strings.HasPrefix(name, "client_secret") || strings.HasPrefix(name, "service-account") {
			return true
		}
	}
	return strings.HasPrefix(name, ".env.") || strings.HasSuffix(name, ".tfstate.backup")
}
