package registry

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

func parseURL(t *testing.T, address string) *url.URL {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

// TestMirrorsAndLogins checks for each way of naming a private registry that the
// gateway has the login, and that the sandbox has the setting without it.
func TestMirrorsAndLogins(t *testing.T) {
	const (
		mirror    = "https://m.example.com/r/"
		withLogin = "https://me:secret@m.example.com/r/"
		pair      = "Basic bWU6c2VjcmV0"
	)
	for name, c := range map[string]struct {
		env          string
		files        map[string]string
		shown, login string
	}{
		"pip variable": {env: "PIP_INDEX_URL=" + withLogin + "simple", shown: "PIP_INDEX_URL=" + mirror + "simple", login: pair},
		"pip file": {files: map[string]string{
			".config/pip/pip.conf": "\ufeff[global]\r\nextra-index-url = https://no.example.com\r\n[install]\r\nextra_index_url:\r\n  " + withLogin + "\r\n  /wheels\r\n",
		}, shown: "PIP_EXTRA_INDEX_URL=" + mirror + " /wheels", login: pair},
		"pip under pyenv": {env: "PATH=HOME/.pyenv/shims", files: map[string]string{
			".pyenv/shims/python3": "", ".pyenv/version": "3.13\n", ".pyenv/versions/3.13/pip.conf": "[global]\nindex-url=" + withLogin,
		}, shown: "PIP_INDEX_URL=" + mirror, login: pair},
		"netrc": {env: "PIP_INDEX_URL=" + mirror, files: map[string]string{
			".netrc": "# note\nmacdef x\nmachine m.example.com login no password no\n\nmachine m.example.com\n login me\n password secret\ndefault login no password no",
		}, shown: mirror, login: pair},
		"netrc default": {env: "PIP_INDEX_URL=" + mirror, files: map[string]string{".netrc": "default login me password secret"}, shown: mirror},
		"uv file": {env: "UV_INDEX_MY_CORP_USERNAME=me UV_INDEX_MY_CORP_PASSWORD=secret", files: map[string]string{
			".config/uv/uv.toml": "publish-token = 'secret'\n[[index]]\nname = 'my-corp'\nurl = '" + mirror + "'\ndefault = true",
		}, shown: "url = '" + mirror + "'\ndefault = true", login: pair},
		"uv old keys": {files: map[string]string{".config/uv/uv.toml": "index-url = '" + withLogin + "'\n[pip]\nextra-index-url = ['" + withLogin + "']"},
			shown: "index-url = '" + mirror + "'\n\n[pip]", login: pair},
		"uv variable": {env: "UV_INDEX=corp=" + withLogin + "?token=secret", shown: "UV_INDEX=corp=" + mirror, login: pair},
		"poetry": {files: map[string]string{
			".config/pypoetry/config.toml": "[repositories.corp]\nurl = '" + mirror + "simple/'",
			".config/pypoetry/auth.toml":   "[http-basic.corp]\nusername = 'me'\npassword = 'secret'",
		}, login: pair},
		"npm token": {files: map[string]string{
			".npmrc": "registry = " + mirror + " ; ours\n//m.example.com/:_authToken=wrong\n//m.example.com/r/:_authToken=\"secret\"\nomit-lockfile-registry-resolved=true\notp=secret",
		}, shown: "omit-lockfile-registry-resolved=true\nregistry=" + mirror + "\n", login: "Bearer secret"},
		"npm password": {env: "NPM_CONFIG_REGISTRY=" + mirror, files: map[string]string{
			".npmrc": "//m.example.com/r/:username=me\n//m.example.com/r/:_password=c2VjcmV0",
		}, shown: "registry=" + mirror, login: pair},
		"npm login alone": {files: map[string]string{".npmrc": "//m.example.com/r/:_auth=bWU6c2VjcmV0"}, login: pair},
		"yarn 1":          {files: map[string]string{".yarnrc": `registry "` + withLogin + `"`}, shown: "YARN_REGISTRY=" + mirror, login: pair},
		"yarn 4": {env: "TOKEN=secret", files: map[string]string{
			".yarnrc.yml": "npmScopes:\n  corp:\n    npmRegistryServer: " + mirror + "\n    npmAuthToken: ${TOKEN:-none}\n",
		}, shown: "npmRegistryServer: " + mirror, login: "Bearer secret"},
		"go": {files: map[string]string{".config/go/env": "GOPROXY=" + withLogin + "|b.example.com,direct\n"},
			shown: "GOPROXY=" + mirror + "|https://b.example.com,direct", login: pair},
		"cargo registry": {files: map[string]string{
			".cargo/config.toml":      "[registries.my-corp]\nindex = 'sparse+" + mirror + "'",
			".cargo/credentials.toml": "[registry]\ntoken = 'secret for publishing'\n[registries.my-corp]\ntoken = 'secret'",
		}, shown: "CARGO_REGISTRIES_MY_CORP_INDEX=sparse+" + mirror, login: "secret"},
		"cargo mirror": {files: map[string]string{
			".cargo/config.toml": "[source.crates-io]\nreplace-with = 'm'\n[source.m]\nregistry = 'sparse+" + withLogin + "'",
		}, shown: "registry = 'sparse+" + mirror + "'", login: pair},
		"maven": {env: "PASSWORD=secret", files: map[string]string{".m2/settings.xml": `<?xml version="1.0" encoding="ISO-8859-1"?>
			<settings xmlns="urn:example"><mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>` + mirror + `</url></mirror></mirrors>
			<profiles><profile><id>p</id><properties><key>secret</key></properties></profile></profiles>
			<servers><server><id>m</id><username>me</username><password>${env.PASSWORD}</password></server></servers></settings>`,
		}, shown: "<url>" + mirror + "</url>", login: pair},
		"address that does not parse": {env: "PIP_INDEX_URL=https://me:secret%/@m.example.com/r/"},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			writeFiles(t, home, c.files)
			config := Load(append(strings.Fields(strings.ReplaceAll(c.env, "HOME", home)), "HOME="+home), "")
			shown := fmt.Sprintf("%s %s", config.Env, config.Files)
			if all := fmt.Sprint(shown, config.Sources); !strings.Contains(shown, c.shown) || strings.Contains(all, "secret") || strings.Contains(all, "c2VjcmV0") {
				t.Errorf("the sandbox is shown %s\nwant %s", all, c.shown)
			}
			if got := config.Login(parseURL(t, mirror+"files/a")).Get("Authorization"); got != c.login {
				t.Errorf("login %q, want %q", got, c.login)
			}
			for _, elsewhere := range []string{"https://m.example.com/other", "http://m.example.com/r/a", "https://m.example.com:444/r/a", "https://n.example.com/r/a"} {
				if config.Login(parseURL(t, elsewhere)) != nil {
					t.Errorf("the login goes to %s", elsewhere)
				}
			}
		})
	}
}

func TestBrokenFilesCountAsMissing(t *testing.T) {
	home, files := t.TempDir(), map[string]string{}
	for _, name := range []string{".npmrc", ".yarnrc", ".yarnrc.yml", ".netrc", ".m2/settings.xml", ".cargo/config.toml", ".config/uv/uv.toml", ".config/go/env", ".pip/pip.conf"} {
		files[name] = "=\n[[\x00${\n<a: {\n:_\nmachine"
	}
	writeFiles(t, home, files)
	config := Load([]string{"HOME=" + home, "GOPROXY=https://go.example.com"}, "")
	if last := config.Sources[len(config.Sources)-1]; last.URL.Host != "go.example.com" {
		t.Errorf("sources %v", config.Sources)
	}
}
