package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
)

// megabytes returns a process's proportional set size, which counts a shared page once. Snapshots are in memory
// files, of which that has only the pages in use, so those files are counted whole instead.
func megabytes(p procfs.Proc) float64 {
	rollup := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p.PID))))
	var bytes int64
	for _, field := range []string{"Pss_Anon:", "Pss_File:"} {
		var kibibytes int64
		_, rest, _ := strings.Cut(rollup, field)
		must(fmt.Sscan(rest, &kibibytes))
		bytes += kibibytes << 10
	}
	for _, descriptor := range must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.PID))) {
		var file syscall.Stat_t
		if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, "/memfd:") && syscall.Stat(descriptor, &file) == nil {
			bytes += file.Blocks * 512
		}
	}
	return float64(bytes) / 1e6
}

func (h *hookwell) memory() string {
	var own, children float64
	for _, other := range must(procfs.AllProcs()) {
		if stat, _ := other.Stat(); other.PID == h.Cmd.Process.Pid {
			own = megabytes(other)
		} else if stat.PPID == h.Cmd.Process.Pid {
			children += megabytes(other)
		}
	}
	return fmt.Sprintf("%.0f MB (server %.0f, sandbox %.0f)", own+children, own, children)
}
