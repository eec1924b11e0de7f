// Package guest is process 1 of a sandbox. It builds the file tree, gives up
// its privileges, and then starts commands and opens sockets for the manager.
// When it exits, the kernel kills everything else in the sandbox.
//
// Any program that imports it is a complete init when started with wire.InitFlag.
// The package is empty on systems other than Linux.
package guest
