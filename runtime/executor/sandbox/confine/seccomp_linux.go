package confine

import (
	"os"
	"runtime"
	"slices"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/sys/unix"
)

// allowedCalls lists the system calls of the Go runtime, of wazero and, in a build with cgo, of the C library.
func allowedCalls(rules Rules) []string {
	names := []string{
		"read", "write", "futex", "epoll_pwait", "epoll_ctl", "pread64", "pwrite64", "writev", "close", "fcntl",
		"mmap", "munmap", "mprotect", "madvise", "mremap", "mincore", "brk", "membarrier", "memfd_create",
		"clone", "exit", "exit_group", "gettid", "getpid", "tgkill", "sched_yield", "sched_getaffinity",
		"set_robust_list", "rseq", "arch_prctl",
		"rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack", "restart_syscall",
		"nanosleep", "clock_nanosleep", "clock_gettime", "gettimeofday", "getrandom", "getrusage",
	}
	if rules.Dir != "" {
		names = append(names, "openat", "fstat", "lseek")
	}
	if rules.Dir != "" && rules.Write {
		names = append(names, "renameat", "renameat2", "unlinkat", "fsync")
	}
	return names
}

// narrowings returns, for some allowed calls, the arguments with which they are denied all the same.
func narrowings(rules Rules) []seccomp.NameWithConditions {
	// O_PATH and O_TRUNC are not seen by the first version of Landlock.
	deniedOpens := uint64(unix.O_PATH | unix.O_TRUNC)
	if !rules.Write {
		deniedOpens |= unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT
	}
	return []seccomp.NameWithConditions{
		when("clone", 0, seccomp.BitsNotSet, unix.CLONE_THREAD),  // threads, but no processes
		when("tgkill", 0, seccomp.NotEqual, uint64(os.Getpid())), // signals only to itself
		when("fcntl", 1, seccomp.GreaterThan, unix.F_SETFL),      // F_SETOWN would signal another process
		when("openat", 2, seccomp.BitsSet, deniedOpens),
	}
}

func when(name string, argument uint32, operation seccomp.Operation, value uint64) seccomp.NameWithConditions {
	condition := seccomp.Condition{Argument: argument, Operation: operation, Value: value}
	return seccomp.NameWithConditions{Name: name, Conditions: []seccomp.Condition{condition}}
}

// filterSystemCalls makes every call fail with EPERM that is not allowed, or that a narrowing matches, in all threads.
func filterSystemCalls(allowed []string, narrowings []seccomp.NameWithConditions) error {
	// No-new-privileges is set on one thread, and that thread must load the filters.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	info, err := arch.GetInfo("")
	if err != nil {
		return err
	}
	onOtherProcessors := func(name string) bool {
		_, onThisProcessor := info.SyscallNames[name]
		return !onThisProcessor
	}
	load := func(otherwise seccomp.Action, groups ...seccomp.SyscallGroup) error {
		policy := seccomp.Policy{DefaultAction: otherwise, Syscalls: groups}
		return seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: policy})
	}
	// A filter each: after a condition that fails, the library's program takes the argument for the
	// number of the call in the rules that follow.
	for _, rule := range narrowings {
		if onOtherProcessors(rule.Name) {
			continue
		}
		group := seccomp.SyscallGroup{Action: seccomp.ActionErrno, NamesWithCondtions: []seccomp.NameWithConditions{rule}}
		if err := load(seccomp.ActionAllow, group); err != nil {
			return err
		}
	}
	return load(seccomp.ActionErrno,
		seccomp.SyscallGroup{Action: seccomp.ActionAllow, Names: slices.DeleteFunc(allowed, onOtherProcessors)},
		// A filter cannot read clone3's flags. Told that it does not exist, the C library uses clone.
		seccomp.SyscallGroup{Action: seccomp.ActionErrno | seccomp.Action(unix.ENOSYS), Names: []string{"clone3"}},
	)
}
