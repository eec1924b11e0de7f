package sandbox

import (
	"os"
	"testing"

	"drydock/internal/fault"
)

func TestFilesAndMounts(t *testing.T) {
	conform(t, func(t *testing.T, spec Spec) {
		shown, shared := publicDir(t), publicDir(t)
		write(t, shown+"/private/key", decoySecret)
		write(t, shown+"/settings", decoySecret)
		spec.Mounts = append(spec.Mounts,
			Mount{Source: shown, Target: "/opt/tool"}, Mount{Target: "/opt/tool/private"}, Mount{Target: "/opt/tool/settings", Content: "other\n"},
			Mount{Source: shared, Target: "/shared", Writable: true}, Mount{Target: "/scratch", Writable: true})
		spec.Files = map[string][]byte{"/etc/hosts": []byte("hosts\n"), HomeDir + "/.config/tool/rc": []byte("rc\n"), spec.Workdir + "/.env": []byte("env\n")}
		spec.CABundle = []byte("bundle\n")
		s := open(t, spec)

		expect(t, s, shell("ls /opt/tool/private; cat /opt/tool/settings /etc/hosts ~/.config/tool/rc .env /etc/ssl/certs/ca-certificates.crt /etc/ssl/cert.pem"),
			"other\nhosts\nrc\nenv\nbundle\nbundle")
		refused(t, s, shell("chmod +w .env && echo x >.env"), "")
		succeed(t, s, shell("touch /shared/new /scratch/new"))
		s.Close()
		if !exists(shared+"/new") || len(must(os.ReadDir(spec.Dir)))+len(must(os.ReadDir(spec.Home))) != 0 {
			t.Error("a write was lost, or a mount point was left behind")
		}
	})
}

func TestLinksLeftByAnEarlierSandboxAreNotFollowed(t *testing.T) {
	conform(t, func(t *testing.T, spec Spec) {
		outside := publicDir(t)
		s := open(t, spec)
		succeed(t, s, shell(`ln -s "$1" ~/.config; ln -s "$1/npmrc" ~/.npmrc; ln -s "$1" conf; mkdir -p ~/.netrc/locked; chmod 0 ~/.netrc/locked ~/.netrc ~`, outside))
		s.Close()

		spec.Files = map[string][]byte{HomeDir + "/.config/rc": []byte("a"), HomeDir + "/.npmrc": []byte("b"), HomeDir + "/.netrc": []byte("c")}
		s = open(t, spec)
		expect(t, s, shell("cat ~/.config/rc ~/.npmrc ~/.netrc"), "abc")
		if len(must(os.ReadDir(outside))) != 0 {
			t.Error("a mount point was made outside")
		}
		s.Close()

		spec.Files = map[string][]byte{spec.Workdir + "/conf/.env": nil}
		if _, err := Open(t.Context(), spec); !fault.Is(err, "bad_mount") || must(os.Readlink(spec.Dir+"/conf")) != outside {
			t.Errorf("with a link of the project's in the way: %v", err)
		}
	})
}

func TestBadSpecs(t *testing.T) {
	dir := publicDir(t)
	file := write(t, dir+"/file", "")
	for name, mounts := range map[string][]Mount{
		"a missing source":          {{Source: dir + "/missing", Target: "/a"}},
		"a relative target":         {{Source: dir, Target: "a"}},
		"over the root":             {{Source: dir, Target: "/a/.."}},
		"over /proc":                {{Source: dir, Target: "/proc/sys"}},
		"the host's services":       {{Source: "/tmp", Target: "/a"}},
		"a device":                  {{Source: "/dev/null", Target: "/a"}},
		"beneath a file":            {{Source: file, Target: "/a"}, {Source: dir, Target: "/a/b"}},
		"new in a read-only folder": {{Source: dir, Target: "/a"}, {Source: dir, Target: "/a/b"}},
	} {
		spec := newSpec(t, "")
		spec.Mounts = mounts
		if s, err := Open(t.Context(), spec); !fault.Is(err, "bad_mount") {
			t.Errorf("%s: got %v", name, err)
			if err == nil {
				s.Close()
			}
		}
	}
	if _, err := Open(t.Context(), newSpec(t, "docker")); !fault.Is(err, "bad_launcher") {
		t.Errorf("an unknown launcher: got %v", err)
	}
}

func TestBubblewrapIsNotTakenFromPath(t *testing.T) {
	spec, dir := newSpec(t, Bubblewrap), publicDir(t)
	write(t, dir+"/bwrap", "#!/bin/sh\nexit 1")
	t.Setenv("PATH", dir)
	succeed(t, open(t, spec), []string{"true"})
}
