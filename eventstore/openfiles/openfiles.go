// Package openfiles divides the process's limit on open files, so that no other part of the server can leave the
// database without any.
package openfiles

import "syscall"

// Parts is what each part of the server may have of the process's file descriptors. An eighth is left over, for the
// pipes of child processes, modules that are being read, and look-ups of names.
type Parts struct {
	Ingress int
	// Admin is for the admin listener, and as many again are for the local one.
	Admin    int
	Database int
	Fetches  int
}

// Divide returns the parts of the limit as it is now.
func Divide() Parts {
	limit := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // Without an answer, the usual limit stands.
	part := func(divisor, most uint64) int { return int(min(limit.Cur/divisor, most)) }
	return Parts{Ingress: part(2, 4096), Admin: part(16, 512), Database: part(8, 1000), Fetches: part(8, 4096)}
}
