package environment

import (
	"errors"
	"os"
	"syscall"
)

// await waits for a sealed environment's lock: LOCK_SH to read it, LOCK_EX to
// write it. It is the lock that lockfile takes, and is held only while files are copied.
func await(dir string, how int) (release func(), err error) {
	for {
		file, err := os.OpenFile(dir+lockSuffix, os.O_CREATE|os.O_RDWR, 0o600)
		if err != nil {
			return nil, err
		}
		release := func() {
			_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // A child that is just starting may share the descriptor.
			file.Close()
		}
		if err := syscall.Flock(int(file.Fd()), how); err != nil {
			if release(); errors.Is(err, syscall.EINTR) {
				continue
			}
			return nil, os.NewSyscallError("flock", err)
		}
		// The last holder may have removed the file, with the environment.
		opened, openedErr := file.Stat()
		named, namedErr := os.Stat(file.Name())
		if openedErr == nil && namedErr == nil && os.SameFile(opened, named) {
			return release, nil
		}
		release()
	}
}
