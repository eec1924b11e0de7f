package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"drydock/internal/testkit"
)

// build compiles a real program, since the test binary starts more slowly.
func build(b *testing.B, source string) string {
	program := filepath.Join(b.TempDir(), "program")
	if output, err := exec.Command("go", "build", "-o", program, source).CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	return program
}

// sideBySide runs the commands in turn, after warming each up, and returns their
// median times in milliseconds and the first one's peak memory in MB.
func sideBySide(b *testing.B, commands ...func() *exec.Cmd) (medians []float64, peak float64) {
	times := make([][]float64, len(commands))
	round := func() {
		for i, makeCommand := range commands {
			command, began := makeCommand(), time.Now()
			if output, err := command.CombinedOutput(); err != nil {
				b.Fatalf("%v: %v\n%s", command, err, output)
			}
			times[i] = append(times[i], time.Since(began).Seconds()*1000)
			if i == 0 {
				peak = max(peak, float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
			}
		}
	}
	round()
	times = make([][]float64, len(commands))
	for b.Loop() {
		round()
	}
	for _, all := range times {
		slices.Sort(all)
		medians = append(medians, all[len(all)/2])
	}
	b.ReportMetric(0, "ns/op")
	return medians, peak
}

func (u *user) command(name string, args ...string) func() *exec.Cmd {
	return func() *exec.Cmd {
		command := exec.Command(name, args...)
		command.Dir, command.Env = u.project, u.environ
		return command
	}
}

// userWithFiles has a Git repository of so many files of 1.8 KB.
func userWithFiles(b *testing.B, count int) *user {
	u := newUser(b, nil).withToolchains()
	for i := range count {
		u.write(fmt.Sprintf("project/d%d/f%d.txt", i/50, i), fmt.Sprintf("%01800d\n", i))
	}
	u.must("sh", "-c", "git init -q && git add . && git -c gc.auto=0 commit -qm Start")
	time.Sleep(2 * time.Second) // Git and Drydock both reread files that are too fresh to trust
	u.must("git", "status")
	return u
}

func BenchmarkVersion(b *testing.B) {
	u := newUser(b, nil)
	bare := build(b, u.write("bare.go", "package main\n\nfunc main() {}\n"))
	ms, _ := sideBySide(b, u.command(build(b, "."), "--version"), u.command(bare))
	b.ReportMetric(ms[0], "drydock-ms")
	b.ReportMetric(ms[1], "bare-ms")
}

func BenchmarkExecTrue(b *testing.B) {
	testkit.Need(b, "bwrap")
	u := userWithFiles(b, 20)
	ms, peak := sideBySide(b, u.command(build(b, "."), "exec", "--", "true"),
		u.command("bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "true"))
	b.ReportMetric(ms[0], "drydock-ms")
	b.ReportMetric(ms[1], "bwrap-ms")
	b.ReportMetric(ms[0]/ms[1], "x-bwrap")
	b.ReportMetric(peak, "peak-MB")
}

func BenchmarkExecTrueIn20000Files(b *testing.B) {
	drydock, large, small := build(b, "."), userWithFiles(b, 20_000), userWithFiles(b, 20)
	ms, peak := sideBySide(b, large.command(drydock, "exec", "--", "true"), small.command(drydock, "exec", "--", "true"), large.command("git", "status"))
	b.ReportMetric(ms[0]-ms[1], "added-ms")
	b.ReportMetric(ms[2], "git-status-ms")
	b.ReportMetric((ms[0]-ms[1])/ms[2], "x-git-status")
	b.ReportMetric(peak, "peak-MB")
}

// BenchmarkWarmSuite runs the shell command SUITE in the folder PROJECT, where it
// must already pass, inside the sandbox and outside.
func BenchmarkWarmSuite(b *testing.B) {
	u, suite := newUser(b, nil).withToolchains(), os.Getenv("SUITE")
	if u.project = os.Getenv("PROJECT"); u.project == "" || suite == "" {
		b.Skip("set PROJECT and SUITE")
	}
	ms, _ := sideBySide(b, u.command(build(b, "."), "exec", "--auto-approve=packages", "--", "sh", "-c", suite), u.command("sh", "-c", suite))
	b.ReportMetric(ms[0], "inside-ms")
	b.ReportMetric(ms[1], "outside-ms")
	b.ReportMetric(ms[0]/ms[1], "x-outside")
}

// tasks is a command that runs a plan of so many tasks, each of which runs script and adds a file.
func (u *user) tasks(drydock string, count, jobs int, script string) func() *exec.Cmd {
	var plan strings.Builder
	for i := range count {
		fmt.Fprintf(&plan, "[[task]]\nid = \"t%d\"\ncommand = \"%s; echo $RANDOM > d0/made%[1]d\"\n", i, script)
	}
	file := u.write(fmt.Sprintf("plan%d.toml", count), plan.String())
	return u.command(drydock, "run", "--plan", file, "--jobs", strconv.Itoa(jobs), "--auto-approve=run")
}

func BenchmarkEightWaitingTasks(b *testing.B) {
	drydock, u := build(b, "."), userWithFiles(b, 20)
	ms, _ := sideBySide(b, u.tasks(drydock, 8, 8, "sleep 2"), u.tasks(drydock, 1, 8, "sleep 2"))
	b.ReportMetric(ms[0], "eight-ms")
	b.ReportMetric(ms[1], "one-ms")
	b.ReportMetric(ms[0]/ms[1], "x-one")
}

func BenchmarkManyTasks(b *testing.B) {
	drydock, u := build(b, "."), userWithFiles(b, 20)
	ms, peak := sideBySide(b, u.tasks(drydock, 200, 4, "true"), u.tasks(drydock, 20, 4, "true"))
	b.ReportMetric(ms[0]/200, "ms/task-of-200")
	b.ReportMetric(ms[1]/20, "ms/task-of-20")
	b.ReportMetric(peak, "peak-MB")
}

func BenchmarkFurtherTaskIn20000Files(b *testing.B) {
	drydock, u, trees := build(b, "."), userWithFiles(b, 20_000), 0
	worktree := func() *exec.Cmd {
		trees++
		return u.command("git", "worktree", "add", "-qd", fmt.Sprint("../tree", trees))()
	}
	ms, peak := sideBySide(b, u.tasks(drydock, 11, 1, "true"), u.tasks(drydock, 1, 1, "true"), worktree)
	b.ReportMetric((ms[0]-ms[1])/10, "task-ms")
	b.ReportMetric(ms[2], "worktree-ms")
	b.ReportMetric((ms[0]-ms[1])/10/ms[2], "x-worktree")
	b.ReportMetric(peak, "peak-MB")
	// rename(2) itself, since mv would fall back on copying.
	u.runPlan(`task = [{id = "move", command = "perl -e 'rename q(d1), q(moved) or die $!'", checks = ["test -e moved/f50.txt -a ! -e d1"]}]`)
	wantAll(b, outline(u.latest()), "ready move:landed:1")
}
