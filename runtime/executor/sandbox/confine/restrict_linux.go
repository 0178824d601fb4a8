package confine

import (
	"fmt"
	"os"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	descriptorDir = "/proc/self/fd"
	// pipeBytes lets a body of the largest size cross in one write.
	pipeBytes = 1 << 20
)

// executable stays this very program after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func currentNiceness() int {
	// The system call gives 20 less the niceness, so as never to be negative.
	raw, err := unix.Getpriority(unix.PRIO_PROCESS, 0)
	if err != nil {
		return 0
	}
	return 20 - raw
}

// Pipe is os.Pipe, with a larger buffer where the system allows one.
func Pipe() (r, w *os.File, err error) {
	if r, w, err = os.Pipe(); err != nil {
		return nil, nil, err
	}
	if raw, err := w.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, pipeBytes) })
	}
	return r, w, nil
}

// CanShareDir reports whether Rules.Dir can be used. Only Landlock can tell one path from another: without
// it, a confined process can open nothing.
func CanShareDir() bool {
	version, err := ll.LandlockGetABIVersion()
	return err == nil && version > 0
}

func restrict(rules Rules) error {
	// Courtesies, which some containers refuse: a name for top, and first place when memory runs out.
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0)
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	if rules.MoreAddressSpace > 0 {
		if err := limitAddressSpace(rules.MoreAddressSpace); err != nil {
			return err
		}
	}
	if rules.Dir != "" {
		if err := shareOnly(rules); err != nil {
			return fmt.Errorf("landlock: %w", err)
		}
	}
	if err := filterSystemCalls(allowedCalls(rules), narrowings(rules)); err != nil {
		return fmt.Errorf("seccomp: %w", err)
	}
	return nil
}

// shareOnly asks for the first version of Landlock, and not for its best effort, which may be nothing.
// What later versions add is denied by seccomp.
func shareOnly(rules Rules) error {
	access := landlock.AccessFSSet(ll.AccessFSReadFile)
	if rules.Write {
		access |= ll.AccessFSWriteFile | ll.AccessFSMakeReg | ll.AccessFSRemoveFile
	}
	return landlock.V1.RestrictPaths(landlock.PathAccess(access, rules.Dir))
}

func limitAddressSpace(more uint64) error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return err
	}
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_AS, &limit); err != nil {
		return err
	}
	bytes := min(limit.Cur, pages*uint64(os.Getpagesize())+more)
	return unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: bytes, Max: bytes})
}
