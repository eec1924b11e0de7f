// Package secret finds secrets: files that hold them, and known values in text.
package secret

import (
	"path"
	"slices"
	"strings"
)

var (
	secretNames = []string{
		".env", ".env.*", "*.env", ".netrc", "_netrc", ".pgpass", ".pypirc", ".npmrc", ".git-credentials", ".htpasswd",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk",
		"*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx",
		"credentials.json", "client_secret*.json", "service-account*.json", "secrets.toml", "*.tfstate", "*.tfstate.backup",
	}
	secretFolders = []string{".ssh", ".aws", ".gnupg", ".kube"}
	templateWords = []string{"example", "sample", "template", "dist", "defaults"}
)

// IsSecretFile reports whether a slash-separated path is, by its name, of a
// kind that holds credentials. Templates such as .env.example are not.
func IsSecretFile(file string) bool {
	folders := strings.Split(strings.ToLower(file), "/")
	name := folders[len(folders)-1]
	if slices.ContainsFunc(folders[:len(folders)-1], func(f string) bool { return slices.Contains(secretFolders, f) }) {
		return true
	}
	matches := func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	}
	if !slices.ContainsFunc(secretNames, matches) {
		return false
	}
	words := strings.Split(name, ".")
	isTemplate := slices.ContainsFunc(words, func(w string) bool { return slices.Contains(templateWords, w) })
	return !isTemplate || !slices.Contains(words, "env")
}
