package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"reflect"
	"time"

	"golang.org/x/sys/unix"

	"drydock/internal/sandbox/wire"
)

const (
	// lateOutput is how long a command's leftover children, such as a tee, are listened to.
	lateOutput = 100 * time.Millisecond
	// maxBuffered is the most that a command can have left in a pipe.
	maxBuffered = 1 << 20
	chunkSize   = 32 << 10
)

func streamKinds(command Command) (kinds [3]wire.Stream) {
	for i, given := range []bool{command.Stdin != nil, command.Stdout != nil, command.Stderr != nil} {
		switch {
		case command.Terminal != nil && (i < 2 || !given):
			kinds[i] = wire.Terminal
		case given:
			kinds[i] = wire.Pipe
		}
	}
	if kinds[2] == wire.Pipe && reflect.ValueOf(command.Stderr).Comparable() && command.Stderr == command.Stdout {
		kinds[2] = wire.SameAsStdout
	}
	return kinds
}

// fileKinds lists the files that init must send for these streams.
func fileKinds(kinds [3]wire.Stream) []fs.FileMode {
	var want []fs.FileMode
	if kinds[0] == wire.Terminal {
		want = append(want, fs.ModeDevice|fs.ModeCharDevice)
	}
	for _, kind := range kinds {
		if kind == wire.Pipe {
			want = append(want, fs.ModeNamedPipe)
		}
	}
	return want
}

// streams copies between a command's files and the caller's readers and writers.
type streams struct {
	terminal *os.File
	input    *input
	outputs  []*output
}

func connect(command Command, kinds [3]wire.Stream, files []*os.File) *streams {
	s := &streams{}
	next := func() *os.File {
		file := files[0]
		files = files[1:]
		return file
	}
	if kinds[0] == wire.Terminal {
		s.terminal = next()
		s.outputs = append(s.outputs, startOutput(s.terminal, command.Stdout))
		if command.Stdin != nil {
			s.input = startInput(command.Stdin, s.terminal, true)
		}
	}
	if kinds[0] == wire.Pipe {
		s.input = startInput(command.Stdin, next(), false)
	}
	if kinds[1] == wire.Pipe {
		s.outputs = append(s.outputs, startOutput(next(), command.Stdout))
	}
	if kinds[2] == wire.Pipe {
		s.outputs = append(s.outputs, startOutput(next(), command.Stderr))
	}
	return s
}

// finish is called when the command has ended. It returns a writer's failure.
func (s *streams) finish() (err error) {
	if s.input != nil {
		s.input.stop()
	}
	for _, out := range s.outputs {
		_ = out.from.SetReadDeadline(time.Now().Add(lateOutput))
	}
	for _, out := range s.outputs {
		err = errors.Join(err, <-out.done)
	}
	return err
}

type output struct {
	from *os.File
	done chan error
}

func startOutput(from *os.File, to io.Writer) *output {
	if to == nil {
		to = io.Discard
	}
	out := &output{from: from, done: make(chan error, 1)}
	go func() {
		// After a writer fails, closing tells the command as a broken pipe would.
		defer from.Close()
		err := out.copyTo(to)
		out.done <- err
		if err == nil {
			// Children that live on must neither block nor get SIGPIPE.
			_, _ = io.Copy(io.Discard, from)
		}
	}()
	return out
}

func (o *output) copyTo(to io.Writer) error {
	chunk := make([]byte, chunkSize)
	for {
		n, readErr := o.from.Read(chunk)
		if n > 0 {
			if _, err := to.Write(chunk[:n]); err != nil {
				return err
			}
		}
		if errors.Is(readErr, os.ErrDeadlineExceeded) {
			return o.copyBuffered(to, chunk)
		}
		if readErr != nil {
			return nil //nolint:nilerr // A pipe ends with EOF, and a terminal with EIO.
		}
	}
}

// copyBuffered takes what a slow writer had not reached by the deadline.
func (o *output) copyBuffered(to io.Writer, chunk []byte) error {
	_ = o.from.SetReadDeadline(time.Time{})
	for left := maxBuffered; left > 0; {
		n := 0
		_ = control(o.from, func(fd int) (err error) {
			n, err = unix.Read(fd, chunk)
			return err
		})
		if n <= 0 {
			break
		}
		if _, err := to.Write(chunk[:n]); err != nil {
			return err
		}
		left -= n
	}
	return nil
}

// control lends out a file's descriptor, which cannot be closed meanwhile.
func control(file *os.File, use func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	err = raw.Control(func(fd uintptr) { useErr = use(int(fd)) })
	return errors.Join(err, useErr)
}
