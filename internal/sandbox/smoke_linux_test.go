package sandbox
import ("testing";"os")
func playRole(string, []string) error {return nil}
func TestSmoke(t *testing.T){ conform(t, func(t *testing.T, spec Spec){
 tc:=Toolchains(os.Environ(), spec.Dir); t.Log(tc)
 spec.Mounts=append(spec.Mounts, tc.Mounts...); spec.Env=tc.Env; spec.CABundle=[]byte("x")
 s:=open(t,spec)
 t.Log(run(t,s,shell(`id; ls / /etc /dev; grep -E 'Cap|Sig|Secc' /proc/self/status; python3 -V; cargo -V; uv -V; getent hosts a.example.com; touch x ~/y /tmp/z`)))
 t.Log(s.Lookups())
})}
