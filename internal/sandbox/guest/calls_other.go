//go:build linux && !amd64

package guest

// Only amd64 has these older forms of calls. The numbers match nothing.
const sysPoll, sysSelect, sysEpollWait = 1 << 32, 2 << 32, 3 << 32
