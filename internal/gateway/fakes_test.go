package gateway

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"net/http"
	"path"
	"strings"
)

// The smallest registries that real clients accept. Each holds a package "thing".

func zipped(files map[string]string) string {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for name, content := range files {
		fmt.Fprint(must(archive.Create(name)), content)
	}
	archive.Close()
	return buffer.String()
}

func tarball(name, content string) string {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o644}); err != nil {
		panic(err)
	}
	fmt.Fprint(archive, content)
	archive.Close()
	return gzipped(buffer.String())
}

func (w *world) servePythonPackage(index, fileHost string) {
	const file = "/thing-1.0-py3-none-any.whl"
	wheel := zipped(map[string]string{
		"thing.py":                     "",
		"thing-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: thing\nVersion: 1.0\n",
		"thing-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"thing-1.0.dist-info/RECORD":   "",
	})
	w.file(index+"thing/", "text/html", fmt.Sprintf(`<!DOCTYPE html><a href="%s%s#sha256=%x">%s</a>`, fileHost, file, sha256.Sum256([]byte(wheel)), file[1:]))
	w.file(file, "application/zip", wheel)
}

func (w *world) serveNPMPackage(prefix, publicURL string) {
	const manifest, file = `"name": "@corp/thing", "version": "1.0.0"`, "@corp/thing/-/thing-1.0.0.tgz"
	archive := tarball("package/package.json", "{"+manifest+"}")
	w.file(prefix+file, "application/gzip", archive)
	w.file(prefix, "application/json", fmt.Sprintf(`{"name": "@corp/thing", "dist-tags": {"latest": "1.0.0"}, "time": {"1.0.0": "2020-01-01T00:00:00Z"},
		"versions": {"1.0.0": {%s, "dist": {"tarball": %q, "shasum": "%x"}}}}`, manifest, publicURL+file, sha1.Sum([]byte(archive))))
}

func (w *world) serveGoModule(prefix string) {
	const module = "module example.com/thing\n"
	prefix += "example.com/thing/@v/"
	w.file(prefix+"list", "text/plain", "v1.0.0\n")
	w.file(prefix+"v1.0.0.info", "application/json", `{"Version": "v1.0.0"}`)
	w.file(prefix+"v1.0.0.mod", "text/plain", module)
	w.file(prefix+"v1.0.0.zip", "application/zip", zipped(map[string]string{
		"example.com/thing@v1.0.0/go.mod": module, "example.com/thing@v1.0.0/thing.go": "package thing\n",
	}))
}

func crateManifest(name string) string {
	return "[package]\nname = '" + name + "'\nversion = '1.0.0'\nedition = '2021'\n[lib]\npath = 'lib.rs'\n"
}

func (w *world) serveCrate(prefix, publicURL string) {
	crate := tarball("thing-1.0.0/Cargo.toml", crateManifest("thing"))
	w.file(prefix+"index/config.json", "application/json", `{"dl": "`+publicURL+`crates", "auth-required": true}`)
	w.file(prefix+"index/th/in/thing", "text/plain",
		fmt.Sprintf(`{"name": "thing", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`, sha256.Sum256([]byte(crate))))
	w.file(prefix+"crates/thing/1.0.0/download", "application/gzip", crate)
}

func coordinates(artifact string) string {
	return "<groupId>com.example</groupId><artifactId>" + artifact + "</artifactId><version>1.0</version>"
}

func pom(artifact, rest string) string {
	return "<project><modelVersion>4.0.0</modelVersion>" + coordinates(artifact) + rest + "</project>"
}

// serveMavenArtifacts answers for any jar, since some versions of Maven add their own.
func (w *world) serveMavenArtifacts(prefix string) {
	contents := map[string]string{".pom": pom("thing", ""), ".jar": zipped(map[string]string{"readme": ""})}
	w.HandleFunc(prefix, func(out http.ResponseWriter, r *http.Request) {
		file, isChecksum := strings.CutSuffix(r.URL.Path, ".sha1")
		content := contents[path.Ext(file)]
		if isChecksum {
			content = fmt.Sprintf("%x", sha1.Sum([]byte(content)))
		}
		fmt.Fprint(out, content)
	})
}
