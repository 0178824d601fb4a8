package eventstore

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hookwell/hookwell/eventstore/openfiles"
)

// ErrInUse means that another process has the data directory open.
var ErrInUse = errors.New("another Hookwell is using the data directory")

func openPebble(o Options, disk *Disk) (*pebble.DB, error) {
	dir := o.FS.PathJoin(o.Dir, pebbleDir)
	if err := makeDir(o.FS, dir); err != nil {
		return nil, err
	}
	options := &pebble.Options{
		FS:     guardedFS{orderedMarkers{&walFS{FS: o.FS}}, disk},
		Logger: pebbleLogger{o.Logger},
		// Named, so that a newer Pebble never upgrades users' data unasked.
		FormatMajorVersion: pebble.FormatValueSeparation,
		// Most bodies are deleted before their memtable is flushed. Memtables are charged to the cache.
		MemTableSize:                disk.fitMemtable(32 << 20),
		MemTableStopWritesThreshold: 4,
		CacheSize:                   128 << 20,
		// Each flush overlaps every table, so compacting several at once rewrites far less.
		L0CompactionThreshold: 12,
		L0StopWritesThreshold: 64,
		FlushDelayDeleteRange: time.Minute,
		MaxOpenFiles:          openfiles.Divide().Database,
		EventListener: &pebble.EventListener{
			BackgroundError: func(err error) {
				if !errors.Is(err, ErrDiskLow) {
					o.Logger.Error("storage error", "error", err)
				}
			},
			WriteStallBegin: func(info pebble.WriteStallBeginInfo) { o.Logger.Warn("writes are stalled", "reason", info.Reason) },
		},
	}
	// Ledger look-ups are mostly misses.
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	options.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		policy := separateLargeValues()
		if time.Now().UnixNano() < disk.thoroughUntil.Load() {
			policy.TargetGarbageRatio = 0.05
		}
		return policy
	}
	db, err := pebble.Open(dir, options)
	return db, explainInUse(err, o)
}

// separateLargeValues keeps them in files of their own. The bodies of a backlog are then written once, and not again
// by each compaction, and a scan does not hold one large value for each table that it passes over.
func separateLargeValues() pebble.ValueSeparationPolicy {
	return pebble.ValueSeparationPolicy{
		Enabled: true, MinimumSize: 2 << 10, MaxBlobReferenceDepth: 64,
		// Pebble looks for files to rewrite only as it compacts. One that was too young then might wait for days.
		RewriteMinimumAge: 0, TargetGarbageRatio: 0.3,
	}
}

func explainInUse(err error, o Options) error {
	if errors.Is(err, syscall.EAGAIN) {
		return fmt.Errorf("%w %s", ErrInUse, o.Dir)
	}
	return err
}

// orderedMarkers syncs the directory around the creation of each of Pebble's marker files. Pebble creates a
// manifest, creates the marker that names it and removes the old marker, all before one sync of the directory.
// On a file system that reorders those, a power cut would leave a store that does not open.
type orderedMarkers struct{ vfs.FS }

func (disk orderedMarkers) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if !strings.HasPrefix(disk.PathBase(name), "marker.") {
		return disk.FS.Create(name, category)
	}
	if err := syncDir(disk, disk.PathDir(name)); err != nil {
		return nil, err
	}
	file, err := disk.FS.Create(name, category)
	if err != nil {
		return nil, err
	}
	if err := syncDir(disk, disk.PathDir(name)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

type pebbleLogger struct{ *slog.Logger }

func (l pebbleLogger) Infof(format string, args ...any)  { l.Debug(fmt.Sprintf(format, args...)) }
func (l pebbleLogger) Errorf(format string, args ...any) { l.Error(fmt.Sprintf(format, args...)) }

// Fatalf must not return: Pebble would then report the failed commit as a success.
func (l pebbleLogger) Fatalf(format string, args ...any) { die(fmt.Sprintf(format, args...)) }

// die ends the process after a failed write, when only recovery from the disk can tell what is stored.
func die(cause any) {
	fmt.Fprintln(os.Stderr, "hookwell: the event store cannot go on:", cause)
	os.Exit(1)
}

func commitOrDie(batch *pebble.Batch, options *pebble.WriteOptions) {
	// Pebble panics on some write errors with a lock held. If a caller recovered, all later writes would hang.
	defer func() {
		if cause := recover(); cause != nil {
			die(cause)
		}
	}()
	if err := batch.Commit(options); err != nil {
		die(err)
	}
}
