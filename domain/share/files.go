package share

import "syscall"

// Files is what each part of the server may have of the process's file descriptors. An eighth is left over, for the
// pipes of child processes, modules that are being read, and look-ups of names.
type Files struct {
	Ingress int
	// Admin is for the admin listener, and as many again are for the local one.
	Admin    int
	Database int
	Fetches  int
}

// OpenFiles divides the process's limit on open files.
func OpenFiles() Files {
	limit := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // Without an answer, the usual limit stands.
	part := func(divisor, most uint64) int { return int(min(limit.Cur/divisor, most)) }
	return Files{Ingress: part(2, 4096), Admin: part(16, 512), Database: part(8, 1000), Fetches: part(8, 4096)}
}
