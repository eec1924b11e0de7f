// Package guest is process 1 of a sandbox. It builds the file tree, gives up
// its privileges, and then starts commands and opens sockets for the manager.
// When it exits, the kernel kills everything else in the sandbox.
//
// A program whose main calls Main is a complete init. The package is empty on
// systems other than Linux.
package guest
