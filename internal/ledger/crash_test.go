package ledger

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"drydock/internal/audit"
	"drydock/internal/event"
	"drydock/internal/fault"
)

const writerVariable = "LEDGER_TEST_WRITES_IN"

func TestMain(m *testing.M) {
	if dir := os.Getenv(writerVariable); dir != "" {
		writeUntilKilled(dir)
	}
	m.Run()
}

// writeUntilKilled prints a line after each record. It also ends with its reader.
func writeUntilKilled(dir string) {
	for {
		l := must(Open(dir))
		for range 3 {
			must(l.Append("r", event.Scope{}, event.Output{Text: long(NewRunID())}))
			must(fmt.Println())
		}
		must(0, l.Expire(time.Now(), 0, 0))
		must(0, l.Close())
	}
}

func TestWritersThatAreKilledRaiseNoAlarmAndLoseNothing(t *testing.T) {
	dir, confirmed := t.TempDir(), 0
	for round := range 15 {
		var writers []*exec.Cmd
		var lines []*bufio.Scanner
		for range 3 {
			writer := exec.Command(os.Args[0])
			writer.Env, writer.Stderr = append(os.Environ(), writerVariable+"="+dir), os.Stderr
			writers, lines = append(writers, writer), append(lines, bufio.NewScanner(must(writer.StdoutPipe())))
			check(t, writer.Start())
		}
		for range round {
			if confirmed++; !lines[0].Scan() {
				t.Error("a writer failed")
			}
		}
		l := must(Open(dir))
		busy, busyErr := l.Verify(t.Context())
		for i, writer := range writers {
			_ = writer.Process.Kill()
			for lines[i].Scan() {
				confirmed++
			}
			if _ = writer.Wait(); writer.ProcessState.Exited() {
				t.Error("a writer failed")
			}
		}
		after, afterErr := l.Verify(t.Context())
		var stored int
		check(t, l.db.QueryRow("SELECT count(*) FROM events WHERE run = 'r'").Scan(&stored))
		check(t, l.Close())
		if !busy.OK || !after.OK || len(after.Gaps) > 0 || stored < confirmed {
			t.Fatalf("round %d: %v, %v while writing; %v, %v after; %d of %d records", round, busy.Problem, busyErr, after.Problem, afterErr, stored, confirmed)
		}
	}
}

func TestACrashBeforeTheAnchorMovesRaisesNoAlarm(t *testing.T) {
	l := history(t)
	before := must(l.folder.Anchor())
	add(t, l, "b", event.Notice{})
	check(t, l.folder.MoveAnchor(before))
	l = open(t, l.dir)
	wantSound(t, l, 11)
	add(t, l, "b", event.Notice{})
	wantSound(t, l, 12)
}

func TestACrashBeforeTheFirstRecordRaisesNoAlarm(t *testing.T) {
	l := open(t, t.TempDir())
	wantSound(t, l, 0)
	must(l.folder.NewKey())
	wantSound(t, l, 0)
	add(t, l, "", event.Notice{})
	wantSound(t, l, 1)
}

// restart is the worst that a loss of power can do: the anchor reached the disk,
// and the records after the ninth did not.
func restart(t *testing.T, dir string) *Ledger {
	l := open(t, dir)
	anchor := must(l.folder.Anchor())
	anchor.Boot = "an earlier boot"
	check(t, l.folder.MoveAnchor(anchor))
	tamper(t, l, "DELETE FROM events WHERE number > 9")
	return l
}

func TestALossOfPowerIsNotedAndRaisesNoAlarm(t *testing.T) {
	l := history(t)
	check(t, open(t, l.dir).Close()) // not the last to close, so it flushes nothing
	l = restart(t, l.dir)
	must(l.Checkpoint())
	if gaps := wantSound(t, l, 9).Gaps; len(gaps) != 1 || gaps[0].Accepted {
		t.Errorf("before the next record the gaps are %+v", gaps)
	}
	add(t, l, "b", event.Notice{})
	add(t, l, "b", event.Notice{})
	if gaps := wantSound(t, l, 12).Gaps; len(gaps) != 1 || gaps[0].Record != 10 {
		t.Errorf("afterwards the gaps are %+v", gaps)
	}
}

func TestARestartDoesNotExcuseTheLossOfWhatWasFlushed(t *testing.T) {
	for name, flush := range map[string]func(*Ledger){
		"close":      func(l *Ledger) { check(t, l.Close()) },
		"checkpoint": func(l *Ledger) { must(l.Checkpoint()) },
		"apply":      func(l *Ledger) { add(t, l, "b", event.Applying{}) },
	} {
		t.Run(name, func(t *testing.T) {
			l := history(t)
			flush(l)
			wantProblem(t, restart(t, l.dir), audit.CutOff, 10)
		})
	}
}

func TestDamageIsLeftByteForByte(t *testing.T) {
	overwrite := func(file []byte) []byte { return append(file[:4096], bytes.Repeat([]byte{0xff}, len(file)-4096)...) }
	for name, c := range map[string]struct {
		spoil func([]byte) []byte
		// crashed leaves a write-ahead log, which SQLite would copy into the file.
		crashed bool
	}{
		"emptied":              {func([]byte) []byte { return nil }, false},
		"cut short":            {func(file []byte) []byte { return file[:len(file)/2] }, false},
		"pages":                {overwrite, false},
		"pages, after a crash": {overwrite, true},
	} {
		t.Run(name, func(t *testing.T) {
			source, dir := history(t), t.TempDir()
			check(t, source.Close())
			source = open(t, source.dir)
			add(t, source, "b", event.Notice{})
			check(t, os.CopyFS(dir, os.DirFS(source.dir)))
			path := filepath.Join(dir, "state.db")
			file := c.spoil(must(os.ReadFile(path)))
			check(t, os.WriteFile(path, file, 0o600))
			if !c.crashed {
				check(t, os.Remove(path+"-wal"))
			}
			l, err := Open(dir)
			if err == nil {
				_, err = l.Verify(t.Context())
				if _, err := l.Append("b", event.Scope{}, event.Notice{}); err == nil {
					t.Error("a record was added")
				}
				check(t, l.Close())
			}
			if same := bytes.Equal(file, must(os.ReadFile(path))); !fault.Is(err, "bad_state") || !same {
				t.Errorf("got %v; unchanged: %v", err, same)
			}
		})
	}
}
