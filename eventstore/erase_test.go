package eventstore

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// leftover returns a function that puts a row back as it is now, as someone who dug it out of the disk could.
func leftover(t *testing.T, s *Store, key kv.Key) func(*Store) {
	value, found, err := s.Rows.Get(key)
	if testkit.OK(t, err); !found {
		t.Fatalf("no row %q", key)
	}
	return func(s *Store) { submit(t, s, func(tx *Tx) { tx.Rows().Set(key, value) }) }
}

func TestEraseDestroysTheKeyOfADroppedRowAndKeepsTheOthers(t *testing.T) {
	s := openForTest(t, Options{})
	row := func(i int) kv.Key { return erasableKey("test").Number(uint64(i)) }
	const rows = 3 * resealRows
	submit(t, s, func(tx *Tx) {
		for i := range rows {
			tx.putErasable(row(i), fmt.Append(nil, i))
		}
	})
	digUp := leftover(t, s, row(0))
	submit(t, s, func(tx *Tx) { tx.Rows().Delete(row(0)) })

	// Odd rows are dropped while the pass runs, and must stay dropped.
	var dropping sync.WaitGroup
	for part := range 8 {
		dropping.Go(func() {
			for i := 2*part + 1; i < rows; i += 16 {
				submit(t, s, func(tx *Tx) { tx.Rows().Delete(row(i)) })
			}
		})
	}
	for range 5 {
		testkit.OK(t, s.Erase())
	}
	dropping.Wait()
	testkit.OK(t, s.Close())

	s = openForTest(t, s.options)
	for i := 1; i < rows; i++ {
		value, found, err := s.Vault.getErasable(row(i))
		if err != nil || found != (i%2 == 0) || found && string(value) != fmt.Sprint(i) {
			t.Fatalf("row %d is %q, %v, %v", i, value, found, err)
		}
	}
	digUp(s)
	if value, _, err := s.Vault.getErasable(row(0)); err == nil {
		t.Fatalf("the dropped row still opens, as %q", value)
	}
}

func TestWhatIsKeptExpiresAndItsKeyIsDestroyed(t *testing.T) {
	start := time.Date(2027, 1, 1, 0, 30, 0, 0, time.UTC)
	var offset atomic.Int64
	s := openForTest(t, Options{Now: func() time.Time { return start.Add(time.Duration(offset.Load())) }})
	var run *domain.Event
	lifetimes := []struct {
		kind KeptKind
		age  time.Duration
	}{{KeptRecording, 48 * time.Hour}, {KeptLogs, domain.LogRetention}, {KeptResult, domain.ResultRetention}}
	submit(t, s, func(tx *Tx) {
		addPackage(tx, "acc", "pkg")
		data := &domain.RunFinished{Target: domain.Target{Package: "pkg"}, KeptUntil: start.Add(48 * time.Hour)}
		for _, l := range lifetimes {
			s.Vault.CommitKept(data, l.kind, []byte("text"))
		}
		run = tx.Append("acc", "", data)
		for _, l := range lifetimes {
			tx.Keep(run, l.kind, []byte("text"))
		}
	})
	readable := func(at time.Duration, kind KeptKind) bool {
		offset.Store(int64(at))
		s.clock.set(belief{Time: s.Now()})
		testkit.OK(t, s.Erase())
		value, found, err := s.Vault.Kept(run, kind)
		testkit.OK(t, err)
		return found && string(value) == "text"
	}
	for _, l := range lifetimes {
		_, key, _ := keptRow(run, l.kind)
		digUp := leftover(t, s, key)
		if !readable(l.age-time.Second, l.kind) || readable(l.age, l.kind) || readable(l.age+30*time.Minute, l.kind) {
			t.Errorf("%c does not expire after %v", l.kind, l.age)
		}
		if _, found, _ := s.Rows.Get(key); found {
			t.Errorf("the row of %c is still there", l.kind)
		}
		if digUp(s); readable(0, l.kind) {
			t.Errorf("with the clock set back, the leftover of %c opens", l.kind)
		}
	}
	if used := quotaOf(t, s, "acc").Used; used.Total() != used.Log {
		t.Errorf("what has expired still counts: %+v", used)
	}
}
