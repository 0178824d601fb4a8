package eventstore

import (
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/hookwell/hookwell/domain/testkit"
)

func TestFewSmallSyncsMakeTheLogLonger(t *testing.T) {
	const syncs = 500
	disk := vfs.NewCrashableMem()
	s := openForTest(t, Options{Dir: "data", FS: disk})
	sizes := map[int64]bool{}
	for range syncs {
		appendNamed(t, s, strings.Repeat("n", 4000))
		names, err := disk.List("data/" + pebbleDir)
		testkit.OK(t, err)
		for _, name := range names {
			if info, err := disk.Stat("data/" + pebbleDir + "/" + name); err == nil && strings.HasSuffix(name, ".log") {
				sizes[info.Size()] = true
			}
		}
	}
	if len(sizes) < 2 || len(sizes) > syncs/10 {
		t.Errorf("the log had %d lengths", len(sizes))
	}
	crashed := openForTest(t, Options{Dir: "data", FS: disk.CrashClone(vfs.CrashCloneCfg{})})
	if crashed.Log.Durable() != s.Log.Durable() {
		t.Errorf("%d of %d events outlived a power cut", crashed.Log.Durable(), s.Log.Durable())
	}
}

func TestABackupIsWholeThoughTheWriterOvertakesIt(t *testing.T) {
	var s *Store
	var readsToOvertake atomic.Int32
	disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileRead && strings.HasSuffix(op.Path, ".log") && readsToOvertake.Add(-1) == 0 {
			for range 100 {
				appendNamed(t, s, strings.Repeat("n", 4000))
			}
		}
		return nil
	}))
	// A new store's first log does not say how far it had been synced, so a gap in it would pass for its end.
	testkit.OK(t, openForTest(t, Options{Dir: "data", FS: disk}).Close())
	s = openForTest(t, Options{Dir: "data", FS: disk})
	for range 10 {
		appendNamed(t, s, strings.Repeat("n", 4000))
	}
	readsToOvertake.Store(6) // The copy is past all that is written by then, if it has not ended.
	testkit.OK(t, s.Backup(io.Discard))
}
