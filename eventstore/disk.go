package eventstore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hookwell/hookwell/domain"
)

// Pebble cannot survive a commit that fails, so the store stops its writers one by one as the disk fills:
//
//	below the reserve     no delivery is accepted; the backlog still runs, which frees its bodies
//	below half of it      no run starts, and no outcome is written
//	below a quarter       no compaction writes
//
// Another program can still take the rest. For that case a ballast file holds the space that the next start needs.
const (
	minDefaultReserve = 256 << 20
	maxDefaultReserve = 1 << 30
	minMemtable       = 2 << 20
	maxBallast        = 64 << 20
	ballastFile       = "ballast"

	diskInterval = 100 * time.Millisecond
	// fullBackoff slows Pebble, which repeats a failed flush or compaction at once.
	fullBackoff = time.Second
)

// ErrDiskLow is the error of Room.
var ErrDiskLow = domain.Errorf(domain.CodeUnavailable, "the server's disk is nearly full")

// defaultReserve is a tenth of the disk within bounds, and never over half of it.
func defaultReserve(total uint64) uint64 {
	return min(max(total/10, minDefaultReserve), maxDefaultReserve, total/2)
}

type diskLevel int32

const (
	diskAmple diskLevel = iota
	diskLow
	diskCritical
	diskFull
)

// Disk watches the free space of the data directory.
type Disk struct {
	options Options
	total   uint64 // zero if unknown
	reserve uint64
	free    atomic.Uint64
	level   atomic.Int32
	// thoroughUntil is a Unix time in nanoseconds. Until then Pebble leaves less garbage in its files of large values.
	thoroughUntil atomic.Int64
	// ballasted is used by one goroutine at a time.
	ballasted bool
}

func (g *Disk) reached(level diskLevel) bool { return diskLevel(g.level.Load()) >= level }

func (g *Disk) ballastPath() string { return g.options.FS.PathJoin(g.options.Dir, ballastFile) }

func (g *Disk) ballastSize() uint64 { return min(g.reserve/4, maxBallast) }

// fitMemtable shrinks a memtable's size for a small disk. Pebble keeps half a dozen write-ahead logs of that size
// for good, and they alone must not take the disk below its reserve.
func (g *Disk) fitMemtable(size uint64) uint64 {
	if g.total == 0 {
		return size
	}
	return min(size, max(g.total/256, minMemtable))
}

// openDisk gives up the ballast if recovery needs its space.
func openDisk(o Options) (*Disk, error) {
	g := &Disk{options: o, reserve: o.DiskReserve}
	usage, err := o.FS.GetDiskUsage(o.Dir)
	if err != nil {
		return g, nil // an in-memory disk has no size
	}
	if g.total = usage.TotalBytes; g.reserve == 0 {
		g.reserve = defaultReserve(usage.TotalBytes)
	}
	if usage.AvailBytes < g.ballastSize() && o.FS.Remove(g.ballastPath()) == nil {
		o.Logger.Warn("the disk is full: the ballast file has been given up, so that the server can start")
	}
	if g.measure(); g.free.Load() < g.ballastSize()/16 {
		return nil, fmt.Errorf("the disk of %s is full: free %d MiB or more and start again; nothing has been lost", o.Dir, g.reserve>>20+1)
	}
	return g, nil
}

func (g *Disk) measure() {
	usage, err := g.options.FS.GetDiskUsage(g.options.Dir)
	if err != nil {
		return
	}
	g.free.Store(usage.AvailBytes)
	level := diskAmple
	for floor := g.reserve; level < diskFull && usage.AvailBytes < floor; floor /= 2 {
		level++
	}
	switch was, logger := diskLevel(g.level.Swap(int32(level))), g.options.Logger; {
	case level >= diskCritical && was < diskCritical:
		logger.Error("the disk is nearly full: deliveries get 503 and runs pause until there is room", "free", usage.AvailBytes, "reserve", g.reserve)
	case level == diskLow && was != diskLow:
		logger.Warn("the disk is low: deliveries get 503 until there is room; see --disk-reserve", "free", usage.AvailBytes, "reserve", g.reserve)
	case level == diskAmple && was != diskAmple:
		logger.Info("the disk has room again", "free", usage.AvailBytes)
	}
}

// watch measures the disk, and lays the ballast once there is room for it.
func (g *Disk) watch() {
	g.measure()
	if g.ballasted || g.free.Load() <= g.reserve+g.ballastSize() {
		return
	}
	g.ballasted = true
	file, err := g.options.FS.OpenReadWrite(g.ballastPath(), vfs.WriteCategoryUnspecified)
	if err == nil {
		err = errors.Join(file.Preallocate(0, int64(g.ballastSize())), file.Close())
	}
	if err != nil {
		g.options.Logger.Debug("no space is set aside for a start on a full disk", "error", err)
	}
}

// Room refuses new work while the disk is low.
func (g *Disk) Room() error {
	if g.reached(diskLow) {
		return ErrDiskLow
	}
	return nil
}

// Paused reports whether the disk is too low even for the outcomes of what has been accepted.
func (g *Disk) Paused() bool { return g.reached(diskCritical) }

// WaitWhilePaused returns once Paused is false.
func (g *Disk) WaitWhilePaused(ctx context.Context) error {
	for g.Paused() {
		if pause(ctx, diskInterval, nil); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// FreeBytes returns the free space on the data directory's disk, as last measured.
func (g *Disk) FreeBytes() uint64 { return g.free.Load() }

// Reserve returns the free space below which Room refuses.
func (g *Disk) Reserve() uint64 { return g.reserve }

// UsedBytes returns the space that the log, the vault and the projections take.
func (s *Store) UsedBytes() uint64 { return s.db.Metrics().DiskSpaceUsage() }

// guardedFS fails a compaction at its next file once the disk is full, and Pebble then deletes what it had written.
type guardedFS struct {
	vfs.FS
	gauge *Disk
}

func (g guardedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if g.gauge.reached(diskFull) && (strings.HasSuffix(name, ".sst") || strings.HasSuffix(name, ".blob")) {
		time.Sleep(fullBackoff)
		if category != "pebble-memtable-flush" {
			return nil, ErrDiskLow
		}
	}
	return g.FS.Create(name, category)
}

func (g guardedFS) Unwrap() vfs.FS { return g.FS }
