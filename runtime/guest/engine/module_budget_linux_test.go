package engine

import (
	"testing"
	"testing/fstest"
)

func TestTheModuleBudgetFollowsTheMemoryThatThereIs(t *testing.T) {
	const gib = 1 << 30
	root := fstest.MapFS{
		"proc/self/cgroup":                        {Data: []byte("1:cpu:/other\n0::/slice/hookwell\n")},
		"sys/fs/cgroup/slice/hookwell/memory.max": {Data: []byte("max\n")},
		"sys/fs/cgroup/slice/memory.max":          {Data: []byte("8589934592\n")},
		"sys/fs/cgroup/other/memory.max":          {Data: []byte("1\n")},
	}
	for _, c := range []struct{ machine, runs, want int }{
		{0, gib, MinModuleBudget},
		{withinCgroup(root, 2*gib), gib, MinModuleBudget},
		{withinCgroup(root, 64*gib), gib, 2 * gib},
		{withinCgroup(fstest.MapFS{}, 64*gib), gib, 4 * gib},
		{64 * gib, MinMemoryBudget, gib},
	} {
		if got := moduleBudget(c.machine, c.runs); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
