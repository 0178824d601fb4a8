package main

import "github.com/prometheus/procfs"

// cpuTime is the seconds of processor time of a process, and of its living children, which for Hookwell are its sandbox.
type cpuTime struct{ own, children float64 }

func (t cpuTime) since(before cpuTime) cpuTime {
	return cpuTime{t.own - before.own, t.children - before.children}
}

func cpuTimeOf(pid int) (t cpuTime) {
	for _, p := range must(procfs.AllProcs()) {
		if stat, _ := p.Stat(); p.PID == pid { // Another process may just have ended.
			t.own = stat.CPUTime()
		} else if stat.PPID == pid {
			t.children += stat.CPUTime()
		}
	}
	return t
}
