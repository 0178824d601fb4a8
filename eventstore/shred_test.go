package eventstore

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore/kv"
)

func shred(t *testing.T, s *Store, run *domain.Event) {
	var kept Shredding
	testkit.OK(t, s.Vault.PlanShredding(&kept, run))
	submit(t, s, func(tx *Tx) { tx.Shred(&kept) })
}

func TestNoLeftoversOpenAShreddedRowOnceTheKeysHaveBeenReplaced(t *testing.T) {
	// Each bit chooses a row that is dug up beside the shredded one: that of its chunk, and that of its package's key.
	for dugUp := range 4 {
		for _, passed := range []bool{false, true} {
			s := openForTest(t, Options{Dir: "data", FS: vfs.NewMem()})
			submit(t, s, func(tx *Tx) { addPackage(tx, "acc", "pkg") })
			neighbour, run := finishRun(t, s, "acc", "pkg", "", 100), finishRun(t, s, "acc", "pkg", "", 100)
			_, key, _ := keptRow(run, KeptResult)
			value, _, err := s.Rows.Get(key)
			testkit.OK(t, err)
			row := leftover(t, s, key)
			keys := []func(*Store){leftover(t, s, splitRow(key, value).chunk), leftover(t, s, packageKeyRow("pkg"))}

			if shred(t, s, run); passed {
				testkit.OK(t, s.Erase())
			}
			if isKept(t, s, run) || !isKept(t, s, neighbour) {
				t.Fatal("the wrong row is gone")
			}
			row(s)
			for bit, digUp := range keys {
				if dugUp>>bit&1 == 1 {
					digUp(s)
				}
			}
			if _, opens, _ := s.Vault.Kept(run, KeptResult); opens == passed {
				t.Errorf("with leftovers %02b, and a pass of Erase: %t, the row opens: %t", dugUp, passed, opens)
			}
		}
	}
}

func TestShreddingLosesNothingElseUnderReadsWritesAndCrashes(t *testing.T) {
	random, disk := rand.New(rand.NewPCG(1, 2)), vfs.NewCrashableMem()
	s := openForTest(t, Options{Dir: "data", FS: disk})
	submit(t, s, func(tx *Tx) { addPackage(tx, "acc", "pkg") })
	shredded := map[*domain.Event]bool{}
	var runs []*domain.Event
	for range 60 {
		runs = append(runs, finishRun(t, s, "acc", "pkg", "", 1+random.IntN(chunkBytes/4)))
	}
	for _, run := range runs {
		if shredded[run] = random.IntN(3) == 0; shredded[run] {
			shred(t, s, run)
		}
	}
	check := func(s *Store) {
		for _, run := range runs {
			if _, found, err := s.Vault.Kept(run, KeptResult); err != nil || found == shredded[run] {
				t.Errorf("run %d, shredded: %t, is found: %t, %v", run.Position, shredded[run], found, err)
			}
		}
	}

	var done atomic.Bool
	var meanwhile sync.WaitGroup
	var crashes []*vfs.MemFS
	meanwhile.Go(func() {
		for !done.Load() {
			check(s)
		}
	})
	meanwhile.Go(func() {
		for len(crashes) == 0 || !done.Load() && len(crashes) < 8 {
			finishRun(t, s, "acc", "pkg", "", 10)
			crashes = append(crashes, disk.CrashClone(vfs.CrashCloneCfg{}))
		}
	})
	testkit.OK(t, s.Erase())
	done.Store(true)
	meanwhile.Wait()

	stores := []*Store{s}
	for _, crashed := range crashes {
		stores = append(stores, openForTest(t, Options{Dir: "data", FS: crashed}))
	}
	for _, s := range stores {
		check(s)
		testkit.OK(t, s.Erase())
		check(s)
		mark, err := s.firstKey(kv.ShredTable.Key(), kv.ShredTable.Key().End())
		keys, _, keysErr := s.Vault.getErasable(packageKeyRow("pkg"))
		if mark != nil || len(keys) != keySize || err != nil || keysErr != nil {
			t.Errorf("the pass left the mark %q and %d bytes of keys: %v, %v", mark, len(keys), err, keysErr)
		}
		if counted, stored := quotaOf(t, s, "acc").Used.Delivered, keptBytes(t, s); counted != stored {
			t.Errorf("%d bytes are counted, and %d stored", counted, stored)
		}
	}
}

func TestAPackageWithManyChunksHasAllOfThemUnderItsNewKey(t *testing.T) {
	s := openForTest(t, Options{Dir: "data", FS: vfs.NewMem()})
	var runs []*domain.Event
	submit(t, s, func(tx *Tx) {
		addPackage(tx, "acc", "pkg")
		for i := range 2*resealRows + 1 {
			data := &domain.RunFinished{Target: domain.Target{Package: "pkg"}}
			s.Vault.CommitKept(data, KeptResult, fmt.Append(nil, i))
			runs = append(runs, tx.Append("acc", "", data))
			tx.Keep(runs[i], KeptResult, fmt.Append(nil, i))
			s.usage.packages["pkg"].kept.close(tx.Rows(), series{"pkg", KeptResult, true})
		}
	})
	before, _, err := s.Vault.getErasable(packageKeyRow("pkg"))
	testkit.OK(t, err)
	shred(t, s, runs[0])
	testkit.OK(t, s.Erase())
	if after, _, _ := s.Vault.getErasable(packageKeyRow("pkg")); bytes.Contains(after, before) {
		t.Error("the package still has its old key")
	}
	for _, run := range runs[1:] {
		if !isKept(t, s, run) {
			t.Fatalf("run %d is lost", run.Position)
		}
	}
}
