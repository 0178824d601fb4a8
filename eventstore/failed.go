package eventstore

import (
	"time"

	"github.com/hookwell/hookwell/eventstore/kv"
)

// Failed names the entry of a delivery that has failed, which is set aside with its body for its owner to retry.
type Failed struct {
	Package  string
	Delivery uint64
	// Until is when the entry expires.
	Until time.Time
}

func failedRows() kv.Key { return erasableKey("failed") }

func (f Failed) key() kv.Key {
	return failedRows().Text(f.Package).Number(f.Delivery, uint64(f.Until.UnixMilli()))
}

// SetAside takes a delivery out of the queue, and keeps its entry and its body until a time.
func (tx *Tx) SetAside(e *Entry, until time.Time) {
	tx.Rows().Delete(queuedKey(e.Target.Package, e.Delivery))
	tx.putErasable(Failed{e.Target.Package, e.Delivery, until}.key(), e.encode())
}

// Requeue undoes SetAside, with the entry as it now is.
func (tx *Tx) Requeue(f Failed, e *Entry) {
	tx.Rows().Delete(f.key())
	tx.UpdateEntry(e)
}

// DropFailed deletes the entry and the body of a delivery that is set aside.
func (tx *Tx) DropFailed(f Failed) {
	// An entry that cannot be read goes on counting, which is no reason to keep it.
	if e, err := tx.store.Queue.FailedEntry(f); e != nil && err == nil {
		tx.chargeBody(-1, e)
		tx.releaseSharedBody(e)
		tx.dropSteps(e)
	}
	tx.Rows().Delete(f.key())
	tx.Rows().DeleteOnce(bodyRow(f.Delivery))
}

// FailedEntry returns an entry that is set aside, or nil.
func (q *Queue) FailedEntry(f Failed) (*Entry, error) { return q.entry(f.key()) }

// EachFailed visits the deliveries that are set aside, for as long as visit returns true. With a Failed that an
// earlier call visited, it begins after that one.
func (q *Queue) EachFailed(after Failed, visit func(Failed) bool) error {
	from := failedRows()
	if after.Package != "" {
		from = after.key().End()
	}
	return q.rows.Scan(from, failedRows().End(), func(key kv.Key, _ []byte) bool {
		pkg, rest := key[len(failedRows()):].CutText()
		delivery, until := rest.CutNumber()
		return visit(Failed{pkg, delivery, time.UnixMilli(int64(until.LastNumber()))})
	})
}
