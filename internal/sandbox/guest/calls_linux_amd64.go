package guest

import "golang.org/x/sys/unix"

// Older forms of calls, which newer architectures do not have.
const sysPoll, sysSelect, sysEpollWait = unix.SYS_POLL, unix.SYS_SELECT, unix.SYS_EPOLL_WAIT
