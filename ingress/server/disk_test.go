package server_test

import (
	"crypto/rand"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// dialledDisk is the real disk, with the size and free space that a test says.
type dialledDisk struct {
	vfs.FS
	total uint64
	free  atomic.Uint64
}

func newDialledDisk(total uint64) *dialledDisk {
	disk := &dialledDisk{FS: vfs.Default, total: total}
	disk.free.Store(total)
	return disk
}

func (d *dialledDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: d.free.Load(), TotalBytes: d.total}, nil
}

func TestAFillingDiskStopsDeliveriesThenRunsAndBothResume(t *testing.T) {
	disk := newDialledDisk(1 << 30)
	s := servertest.Start(t, func(c *server.Config) { c.Store.FS, c.Store.DiskReserve = disk, 1000 })
	leave := func(free uint64) {
		disk.free.Store(free)
		testkit.Eventually(t, "the disk is measured", func() bool { return s.Store.Disk.FreeBytes() == free })
	}
	hook := s.NewHook(`"concurrency": 1`)
	for range 4 {
		hook.Post("?do=sleep&with=500", "{}")
	}
	leave(499)
	time.Sleep(50 * time.Millisecond) // an outcome may be on its way to the writer
	durable := s.Store.Log.Durable()
	if got := hook.Post("", "{}", "Idempotency-Key", "k"); got.Status != http.StatusServiceUnavailable {
		t.Fatalf("a full disk answered %d", got.Status)
	}
	if time.Sleep(1500 * time.Millisecond); s.Store.Log.Durable() != durable || s.Deliveries.Backlog() == 0 {
		t.Fatal("outcomes were written below the floor")
	}

	leave(999)
	s.AwaitBacklog(0)
	if got := hook.Post("", "{}", "Idempotency-Key", "k"); got.Status != http.StatusServiceUnavailable {
		t.Fatalf("a low disk answered %d", got.Status)
	}
	leave(1000)
	if got := hook.Post("", "{}", "Idempotency-Key", "k"); got.Status != http.StatusAccepted {
		t.Fatalf("a disk with room answered %d", got.Status)
	}
	if history := hook.History(); len(history) != 5 || history[0].Outcome != domain.Delivered {
		t.Fatalf("history has %d deliveries, the last %s", len(history), history[0].Outcome)
	}
}

func TestTheDefaultReserveSuitsTheDisk(t *testing.T) {
	for total, want := range map[uint64]uint64{200 << 20: 100 << 20, 1 << 30: 256 << 20, 5 << 30: 512 << 20, 1 << 40: 1 << 30} {
		store, err := eventstore.Open(eventstore.Options{Dir: t.TempDir(), FS: newDialledDisk(total)})
		testkit.OK(t, err)
		if store.Disk.Reserve() != want || store.Disk.Room() != nil {
			t.Errorf("a disk of %d has the reserve %d", total, store.Disk.Reserve())
		}
		testkit.OK(t, store.Close())
	}
}

func TestAStartOnAFullDiskSpendsTheBallast(t *testing.T) {
	disk := newDialledDisk(1 << 30)
	options := eventstore.Options{Dir: t.TempDir(), FS: disk, DiskReserve: 4 << 20}
	ballast := filepath.Join(options.Dir, "ballast")
	store, err := eventstore.Open(options)
	testkit.OK(t, err)
	testkit.OK(t, store.Close())
	_, err = os.Stat(ballast)
	testkit.OK(t, err)

	disk.free.Store(0)
	if _, err := eventstore.Open(options); err == nil || !strings.Contains(err.Error(), "is full: free") {
		t.Errorf("with no room even then, got %v", err)
	}
	if _, err := os.Stat(ballast); err == nil {
		t.Error("the ballast is still there")
	}
}

// smallDisk is the real disk, as if the data directory had total bytes to itself.
type smallDisk struct {
	vfs.FS
	total int64
}

func (d smallDisk) GetDiskUsage(dir string) (vfs.DiskUsage, error) {
	free := d.total
	err := filepath.Walk(dir, func(_ string, info os.FileInfo, err error) error {
		if err == nil { // Pebble deletes files meanwhile
			free -= info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	})
	return vfs.DiskUsage{AvailBytes: uint64(max(free, 0)), TotalBytes: uint64(d.total)}, err
}

func TestASmallDiskThatItsBacklogFilledRecoversByItself(t *testing.T) {
	var held gate
	s := servertest.Start(t, held.install, func(c *server.Config) { c.Store.FS, c.Store.DiskReserve = smallDisk{vfs.Default, 200 << 20}, 0 })
	hook := s.NewHook(`"rateLimitPerMinute": 600, "concurrency": 1`)
	body, accepted := make([]byte, 1<<20), 0
	for rand.Read(body); hook.Post("?do=return", string(body)).Status == http.StatusAccepted; accepted++ {
		time.Sleep(20 * time.Millisecond) // a disk this small can fill between two measurements
	}
	if accepted < 20 || accepted > 100 {
		t.Fatalf("%d MiB were accepted", accepted)
	}
	servertest.Do(s, api.RemovePackage, control.PackageRemoval{Package: hook.Package, Force: true}) // the quickest way to end them all
	close(held.open)
	testkit.Eventually(t, "the bodies' space is free again", func() bool {
		return s.Deliveries.Backlog() == 0 && s.Store.Disk.Room() == nil
	})
}
