package eventstore

import (
	"context"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore/kv"
)

func TestAFullDiskLetsFlushesThroughAndHoldsCompactionsBack(t *testing.T) {
	// An in-memory disk has no size, so the level stays where the test puts it.
	s, err := Open(Options{Dir: "data", FS: vfs.NewMem()})
	testkit.OK(t, err)
	defer s.Close()
	s.Disk.level.Store(int32(diskFull))
	row := kv.StorageTable.Key().Text("row")
	for range 2 {
		testkit.OK(t, s.Submit(func(tx *Tx) error {
			tx.Rows().Set(row, []byte("value"))
			return nil
		}))
		testkit.OK(t, s.db.Flush())
	}
	// This fails, or waits behind Pebble's own compaction, which keeps failing.
	ctx, cancel := context.WithTimeout(t.Context(), 2*fullBackoff)
	defer cancel()
	if s.db.Compact(ctx, row, row.End(), false) == nil {
		t.Error("a compaction wrote to a full disk")
	}
	s.Disk.level.Store(int32(diskAmple))
	testkit.OK(t, s.db.Compact(t.Context(), row, row.End(), false))
}
