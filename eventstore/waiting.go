package eventstore

import (
	"bytes"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// WaitingRuns has the entries of follow-up runs that are not yet queued. They are keyed by export and then by time, and
// memory has only a count and the first place of each export's list. So start-up reads one row of each list, however
// long that is. An entry's NotBefore is its time.
type WaitingRuns struct {
	vault *Vault

	mu        sync.Mutex
	lists     map[string]*waitingList // by handle
	byPackage map[string]int
}

// WaitingList counts the runs of one export that wait.
type WaitingList struct {
	Target domain.Target `cbor:"1,keyasint"`
	Count  int           `cbor:"2,keyasint"`
}

type waitingList struct {
	WaitingList
	// No durable entry comes before first, so a scan need not wade through those that have been deleted.
	first kv.Key
}

// A place orders a list: it is a time and a delivery.
func placeOf(due time.Time, delivery uint64) kv.Key {
	return kv.Key(nil).Number(uint64(due.UnixMilli()), delivery)
}

var lastPlace = kv.Key(nil).Number(math.MaxInt64, 0)

func dueAt(place kv.Key) int64 {
	due, _ := place.CutNumber()
	return int64(due)
}

func waitingRows(target domain.Target) kv.Key { return erasableKey("waiting").Text(target.Handle) }

func waitingKey(e *Entry) kv.Key {
	return waitingRows(e.Target).Bytes(placeOf(e.NotBefore, e.Delivery)...)
}

func waitingCounts() kv.Key { return kv.UsageTable.Key().Text("waiting") }

// LoadWaiting finds the runs that wait. Only one WaitingRuns may change a store.
func LoadWaiting(s *Store) (*WaitingRuns, error) {
	w := &WaitingRuns{vault: s.Vault, lists: map[string]*waitingList{}, byPackage: map[string]int{}}
	var failure error
	err := eachUsageRow(s.Rows, waitingCounts(), func(handle string, list *WaitingList) {
		rows := waitingRows(list.Target)
		failure = errors.Join(failure, s.Rows.Scan(rows, rows.End(), func(key kv.Key, _ []byte) bool {
			w.lists[handle] = &waitingList{*list, bytes.Clone(key[len(rows):])}
			w.byPackage[list.Target.Package] += list.Count
			return false
		}))
	})
	return w, errors.Join(err, failure)
}

// Add stores a delivery that has no entry, with its body as SealBody returned it.
func (w *WaitingRuns) Add(tx *Tx, e *Entry, sealed []byte) {
	tx.storeBody(e, sealed)
	tx.putErasable(waitingKey(e), e.encode())
	w.count(tx, e, 1)
	handle, place := e.Target.Handle, placeOf(e.NotBefore, e.Delivery)
	tx.OnDurable(func() { w.lowerFirst(handle, place) })
}

// Remove takes an entry off its list. The caller then queues it with UpdateEntry, or ends it with Dequeue.
func (w *WaitingRuns) Remove(tx *Tx, e *Entry) {
	tx.Rows().Delete(waitingKey(e))
	w.count(tx, e, -1)
}

func (w *WaitingRuns) count(tx *Tx, e *Entry, sign int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	handle, pkg := e.Target.Handle, e.Target.Package
	list := w.lists[handle]
	if list == nil {
		list = &waitingList{WaitingList{Target: e.Target}, lastPlace}
		w.lists[handle] = list
	}
	if w.byPackage[pkg] += sign; w.byPackage[pkg] == 0 {
		delete(w.byPackage, pkg)
	}
	if list.Count += sign; list.Count == 0 {
		delete(w.lists, handle)
	}
	storeUsageRow(tx.Rows(), waitingCounts().Text(handle), &list.WaitingList, list.Count != 0)
}

func (w *WaitingRuns) lowerFirst(handle string, place kv.Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if list := w.lists[handle]; list != nil && bytes.Compare(place, list.first) < 0 {
		list.first = place
	}
}

// CountIn returns how many runs wait in a package.
func (w *WaitingRuns) CountIn(pkg string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.byPackage[pkg]
}

// Lists returns the lists for which want is true, in no order. No run of a list is due before earliest.
func (w *WaitingRuns) Lists(want func(list WaitingList, earliest time.Time) bool) (lists []WaitingList) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, list := range w.lists {
		if want(list.WaitingList, time.UnixMilli(dueAt(list.first))) {
			lists = append(lists, list.WaitingList)
		}
	}
	return lists
}

// HasDue reports whether a list may have a run whose time has come.
func (w *WaitingRuns) HasDue(target domain.Target, now time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	list := w.lists[target.Handle]
	return list != nil && dueAt(list.first) <= now.UnixMilli()
}

// Entry returns the entry of a run that waits for a time, or nil.
func (w *WaitingRuns) Entry(target domain.Target, due time.Time, delivery uint64) (*Entry, error) {
	return (&Queue{vault: w.vault}).entry(waitingRows(target).Bytes(placeOf(due, delivery)...))
}

// First returns up to limit entries from the front of a list, and moves its first place up to them. One caller at a
// time may use it, while no Remove is under way.
func (w *WaitingRuns) First(target domain.Target, limit int) ([]*Entry, error) {
	// An entry that becomes durable during the scan lowers the place again.
	w.mu.Lock()
	list := w.lists[target.Handle]
	if list == nil {
		w.mu.Unlock()
		return nil, nil
	}
	first := list.first
	list.first = lastPlace
	w.mu.Unlock()

	entries, err := w.from(target, first, limit)
	if err == nil && len(entries) == 0 {
		return nil, nil
	} else if err == nil {
		first = placeOf(entries[0].NotBefore, entries[0].Delivery)
	}
	w.lowerFirst(target.Handle, first)
	return entries, err
}

// After returns up to limit entries of a list that come after a time and a delivery, soonest first.
func (w *WaitingRuns) After(target domain.Target, due time.Time, delivery uint64, limit int) ([]*Entry, error) {
	if due.IsZero() {
		return w.from(target, nil, limit)
	}
	return w.from(target, placeOf(due, delivery+1), limit)
}

func (w *WaitingRuns) from(target domain.Target, place kv.Key, limit int) (entries []*Entry, failure error) {
	rows := waitingRows(target)
	err := w.vault.scanErasable(rows.Bytes(place...), rows.End(), func(_ kv.Key, encoded []byte) bool {
		e := &Entry{}
		entries, failure = append(entries, e), cbor.Unmarshal(encoded, e)
		return failure == nil && len(entries) < limit
	})
	return entries, errors.Join(err, failure)
}
