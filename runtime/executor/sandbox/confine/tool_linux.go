package confine

import (
	"fmt"
	"os"
	"strings"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// CanConfineTools reports whether Tool.Command can be used. Compilers move files between directories, which
// Landlock can allow from its second version, in Linux 5.19.
func CanConfineTools() bool {
	version, err := ll.LandlockGetABIVersion()
	return err == nil && version >= 2
}

func (t Tool) restrict() error {
	if !CanConfineTools() {
		return unix.ENOTSUP // Landlock's best effort, below, would be to do nothing.
	}
	rules := []landlock.Rule{landlock.PathAccess(ll.AccessFSReadDir, t.List...).IgnoreIfMissing()}
	for _, path := range t.Read {
		rules = append(rules, byKind(path, landlock.RODirs(path), landlock.ROFiles(path)))
	}
	for _, path := range t.Write {
		rules = append(rules, byKind(path, landlock.RWDirs(path).WithRefer(), landlock.RWFiles(path)))
	}
	// Only the scope, which keeps signals among the tool's own processes, has no stand-in on an older kernel.
	config := landlock.Config{HandledAccessFS: landlock.V3.HandledAccessFS, Scoped: landlock.V6.Scoped}
	if err := config.BestEffort().Restrict(rules...); err != nil {
		return fmt.Errorf("landlock: %w", err)
	}
	calls, narrowings := toolCalls, toolNarrowings()
	if t.Download {
		calls += networkCalls
	} else {
		// Landlock does not see modes. A linker must make its output a program, and under this mask it asks for
		// a mode that shows a file to nobody else.
		unix.Umask(0o077)
		narrowings = append(narrowings,
			when("chmod", 1, seccomp.NotEqual, 0o700), when("fchmodat", 2, seccomp.NotEqual, 0o700))
	}
	if err := filterSystemCalls(strings.Fields(calls), narrowings); err != nil {
		return fmt.Errorf("seccomp: %w", err)
	}
	return nil
}

func byKind(path string, ofDir, ofFile landlock.FSRule) landlock.FSRule {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return landlock.RODirs() // What this user cannot reach needs no rule.
	case info.IsDir():
		return ofDir
	}
	return ofFile
}

// toolCalls are the system calls of compilers, linkers and shells. Left out are those that Landlock does not see:
// sockets, owners, extended attributes, truncate, devices, mounts, namespaces, key rings, System V IPC and io_uring.
// So are setsid and setpgid, with which a process would outlive its group.
const toolCalls = `
	read write readv writev pread64 pwrite64 preadv pwritev lseek sendfile splice copy_file_range
	open openat creat close close_range dup dup2 dup3 pipe pipe2 fcntl flock ioctl
	fsync fdatasync ftruncate fallocate fadvise64 fchmod chmod fchmodat utimensat umask
	stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat getdents64
	getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 link linkat symlink symlinkat
	poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
	socketpair sendto recvfrom sendmsg recvmsg shutdown
	brk mmap munmap mprotect mremap madvise msync mincore membarrier memfd_create
	clone fork vfork execve exit exit_group wait4 waitid futex set_tid_address set_robust_list rseq arch_prctl prctl
	rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait sigaltstack restart_syscall kill tgkill
	getpid getppid gettid getpgrp getpgid getuid geteuid getgid getegid getgroups getresuid getresgid
	getrlimit setrlimit prlimit64 getrusage getpriority sched_yield sched_getaffinity sysinfo uname times getrandom
	nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time alarm setitimer`

const networkCalls = ` socket connect bind getsockopt setsockopt getsockname getpeername sendmmsg recvmmsg`

func toolNarrowings() []seccomp.NameWithConditions {
	// The second version of Landlock does not see a file being emptied as it is opened for reading.
	emptiesUnseen := func(name string, flags uint32) seccomp.NameWithConditions {
		rule := when(name, flags, seccomp.BitsSet, unix.O_TRUNC)
		rule.Conditions = append(rule.Conditions, when(name, flags, seccomp.BitsNotSet, unix.O_ACCMODE).Conditions...)
		return rule
	}
	const newNamespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID
	return []seccomp.NameWithConditions{
		emptiesUnseen("open", 1), emptiesUnseen("openat", 2),
		when("socketpair", 1, seccomp.BitsSet, unix.SOCK_DGRAM), // such a socket can send to any other
		when("ioctl", 1, seccomp.GreaterThan, 0xffff),           // those of file systems, such as for flags
		when("prlimit64", 0, seccomp.NotEqual, 0),               // the limits of another process
		when("clone", 0, seccomp.BitsSet, newNamespaces),
	}
}
