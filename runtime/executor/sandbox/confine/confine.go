// Package confine starts a copy of this program that inherits nothing, and lets that copy give up all that
// a sandbox does not need. Only on Linux can it give up files and sockets.
package confine

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// niceness is how far below the server the child runs. When both want a processor, the child still gets
// about a tenth of it.
const niceness = 10

// Rules say what a confined process keeps.
type Rules struct {
	// Dir, if set, is the one directory that can be read. It needs CanShareDir.
	Dir string
	// Write makes Dir writable too.
	Write bool
	// MoreAddressSpace, if set, is how many more bytes the process may map. It holds only on Linux.
	MoreAddressSpace uint64
}

// Command returns a command that runs this program with no environment. It is in a process group of its
// own, so the terminal's Ctrl-C reaches the server alone.
func Command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Args[0], cmd.Env, cmd.Dir, cmd.SysProcAttr = processName, []string{}, "/", attributes()
	return cmd, nil
}

// processName is what ps shows.
const processName = "hookwell-guests"

// KeepOnly closes every inherited descriptor but the standard three and those given, and returns those.
func KeepOnly(keep ...int) ([]*os.File, error) {
	entries, err := os.ReadDir(descriptorDir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		// What the Go runtime has opened is marked close-on-exec, as nothing inherited can be.
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if err == nil && flags&unix.FD_CLOEXEC == 0 && fd > 2 && !slices.Contains(keep, fd) {
			unix.Close(fd)
		}
	}
	var files []*os.File
	for _, fd := range keep {
		if err := unix.SetNonblock(fd, true); err != nil {
			return nil, err
		}
		files = append(files, os.NewFile(uintptr(fd), "server"))
	}
	return files, nil
}

// Apply confines this process for good. It must have been started by Command.
func Apply(rules Rules) error {
	// A service manager signals every process of the service, and the server needs its child while it drains.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	// A core file would hold the bodies of the runs.
	if err := unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}); err != nil {
		return err
	}
	// Asked of the group, since on Linux a thread has a priority of its own. A refusal costs only speed.
	_ = unix.Setpriority(unix.PRIO_PGRP, 0, currentNiceness()+niceness)
	return restrict(rules)
}
