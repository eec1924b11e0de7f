package registry

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
)

// Roots returns the system's certificate authorities, and every one that the user
// has told a package manager to trust. It is slow.
func (c *Config) Roots() *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	files := slices.Clone(c.caFiles)
	for _, name := range []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"} {
		files = append(files, c.Var(name))
	}
	for _, dir := range filepath.SplitList(c.Var("SSL_CERT_DIR")) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		file = c.user.expandHome(file)
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && c.user.owns(file) {
			pem, _ := os.ReadFile(file)
			pool.AppendCertsFromPEM(pem)
		}
	}
	for _, pem := range c.caInline {
		pool.AppendCertsFromPEM([]byte(pem))
	}
	return pool
}
