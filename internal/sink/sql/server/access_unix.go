//go:build unix

package server

import "syscall"

// mayWrite asks without opening the file, since closing it would release the locks that SQLite holds on it.
func mayWrite(path string) error {
	const writable = 2
	return syscall.Access(path, writable)
}
