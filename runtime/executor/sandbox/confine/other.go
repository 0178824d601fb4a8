//go:build !linux

package confine

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const descriptorDir = "/dev/fd"

func executable() (string, error) { return os.Executable() }

func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func currentNiceness() int {
	nice, _ := unix.Getpriority(unix.PRIO_PROCESS, 0)
	return nice
}

// Pipe is os.Pipe.
func Pipe() (r, w *os.File, err error) { return os.Pipe() }

// CanShareDir reports whether Rules.Dir can be used.
func CanShareDir() bool { return true }

func restrict(Rules) error { return nil }

// CanConfineTools reports whether Tool.Command can be used.
func CanConfineTools() bool { return false }

func (Tool) restrict() error { return errors.ErrUnsupported }
