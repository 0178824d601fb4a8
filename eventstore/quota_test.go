package eventstore

import (
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
)

// freeSpace is the real disk, with the free space that a test says.
type freeSpace struct {
	vfs.FS
	free atomic.Uint64
}

func (d *freeSpace) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: d.free.Load(), TotalBytes: 1 << 30}, nil
}

func TestTheDefaultQuotaIsAShareOfTheDisk(t *testing.T) {
	const reserve, mib = 8 << 20, 1 << 20
	disk := &freeSpace{FS: vfs.Default}
	disk.free.Store(reserve + 100*mib)
	s := openForTest(t, Options{FS: disk, DiskReserve: reserve})
	leave := func(free uint64) {
		disk.free.Store(free)
		testkit.Eventually(t, "the disk is measured", func() bool { return s.Disk.FreeBytes() == free })
	}
	submit(t, s, func(tx *Tx) { addPackage(tx, "large", "l") })
	if got := quotaOf(t, s, "large").Limit / mib; got != 100 {
		t.Errorf("the only account may have %d MiB of 100", got)
	}
	submit(t, s, func(tx *Tx) { addPackage(tx, "small", "s") })
	if got := quotaOf(t, s, "large").Limit / mib; got != 50 {
		t.Errorf("one of two accounts may have %d MiB of 100", got)
	}

	little := finishRun(t, s, "small", "s", "", 1000)
	var runs []*domain.Event
	for range 12 {
		runs = append(runs, finishRun(t, s, "large", "l", "", mib))
	}
	leave(reserve + 8*mib)
	testkit.Eventually(t, "the account has no more than is free", func() bool {
		s.wakeReclaimer()
		return quotaOf(t, s, "large").Used.Total() < 8*mib
	})
	if isKept(t, s, runs[0]) || !isKept(t, s, runs[11]) {
		t.Error("it was not the oldest results that went")
	}
	leave(reserve - 1) // Another program fills the disk.
	_, err := s.evict()
	if testkit.OK(t, err); !isKept(t, s, little) {
		t.Error("an account that has little lost its result")
	}
}
