package main

import (
	"fmt"

	"github.com/prometheus/procfs"
)

// megabytes returns the proportional set sizes, which count a shared page once, of a process and of its children.
func (p *process) megabytes() (own, children float64) {
	for _, other := range must(procfs.AllProcs()) {
		stat, _ := other.Stat() // it may have ended
		if other.PID == p.cmd.Process.Pid {
			own = float64(must(other.ProcSMapsRollup()).Pss) / 1e6
		} else if stat.PPID == p.cmd.Process.Pid {
			children += float64(must(other.ProcSMapsRollup()).Pss) / 1e6
		}
	}
	return own, children
}

func (p *process) memory() string {
	own, children := p.megabytes()
	return fmt.Sprintf("%.0f MB (server %.0f, sandbox %.0f)", own+children, own, children)
}
