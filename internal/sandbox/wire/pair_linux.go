package wire

import "syscall"

const closeOnExec = syscall.MSG_CMSG_CLOEXEC

func socketPair() ([2]int, error) {
	return syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
}
