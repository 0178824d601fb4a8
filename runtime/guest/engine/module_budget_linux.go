package engine

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// machineMemory returns how many bytes this process could have, or 0 if that is not known.
func machineMemory() int {
	var machine unix.Sysinfo_t
	if unix.Sysinfo(&machine) != nil {
		return 0
	}
	return withinCgroup(os.DirFS("/"), int(machine.Totalram)*int(machine.Unit))
}

// withinCgroup lowers an amount of memory to the limits of the process's control group and of those above it.
func withinCgroup(root fs.FS, bytes int) int {
	limits := []string{"sys/fs/cgroup/memory/memory.limit_in_bytes"} // A container's, under version 1.
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")               // Without it there is no group to heed.
	for line := range strings.Lines(string(groups)) {
		group, found := strings.CutPrefix(strings.TrimSpace(line), "0::")
		for group = path.Join("/", group); found; group, found = path.Dir(group), group != "/" {
			limits = append(limits, path.Join("sys/fs/cgroup", group, "memory.max"))
		}
	}
	for _, file := range limits {
		text, _ := fs.ReadFile(root, file)
		if limit, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			bytes = min(bytes, limit)
		}
	}
	return bytes
}

// useLargePages saves the processor many look-ups of addresses, since a run goes through much code once.
func useLargePages(code []byte) { _ = unix.Madvise(code, unix.MADV_COLLAPSE) }
