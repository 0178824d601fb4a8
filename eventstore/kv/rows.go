package kv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

// Rows reads the tables. A row that the writer put is visible a moment before it is durable, so look only
// for rows that a durable event, or a lock held until the commit, says are there.
type Rows struct{ reader pebble.Reader }

// NewRows returns the rows of a database or of a snapshot.
func NewRows(reader pebble.Reader) Rows { return Rows{reader} }

// Get returns a copy of a row's value.
func (r Rows) Get(key Key) (value []byte, found bool, err error) {
	found, err = r.View(key, func(borrowed []byte) error {
		value = bytes.Clone(borrowed)
		return nil
	})
	return value, found, err
}

// View lends a row's value to use.
func (r Rows) View(key Key, use func(value []byte) error) (found bool, err error) {
	value, closer, err := r.reader.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer closer.Close()
	return true, use(value)
}

// Visit is given each row of a scan, borrowed until it returns, and says whether to go on.
type Visit func(key Key, value []byte) bool

// Scan visits the rows with from <= key < to, in order.
func (r Rows) Scan(from, to Key, visit Visit) error {
	return r.scan(from, to, (*pebble.Iterator).First, (*pebble.Iterator).Next, visit)
}

// ScanBack is Scan in reverse order.
func (r Rows) ScanBack(from, to Key, visit Visit) error {
	return r.scan(from, to, (*pebble.Iterator).Last, (*pebble.Iterator).Prev, visit)
}

func (r Rows) scan(from, to Key, start, step func(*pebble.Iterator) bool, visit Visit) error {
	if bytes.Compare(from, to) >= 0 {
		return nil
	}
	rows, err := r.reader.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		return err
	}
	for more := start(rows); more; more = step(rows) {
		var value []byte
		if value, err = valueOf(rows); err != nil || !visit(rows.Key(), value) {
			break
		}
	}
	return cmp.Or(rows.Close(), err) // Close reports any error of the scan.
}

// valueOf is ValueAndErr. Pebble panics as it reports a file of large values whose footer is damaged.
func valueOf(rows *pebble.Iterator) (value []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a .blob file cannot be read (%v)", cause)
		}
	}()
	return rows.ValueAndErr()
}

// Batch collects writes that commit together.
type Batch struct{ batch *pebble.Batch }

// NewBatch wraps a batch, which its owner commits.
func NewBatch(batch *pebble.Batch) Batch { return Batch{batch} }

// Pebble's batches fail only when they are indexed, and ours are not.

// Set writes a row.
func (b Batch) Set(key Key, value []byte) { _ = b.batch.Set(key, value, nil) }

// Delete removes a row.
func (b Batch) Delete(key Key) { _ = b.batch.Delete(key, nil) }

// DeleteOnce removes a row that has been set exactly once since it was last removed. It leaves no tombstone
// for later scans to wade through.
func (b Batch) DeleteOnce(key Key) { _ = b.batch.SingleDelete(key, nil) }

// DeleteRange removes the rows with from <= key < to.
func (b Batch) DeleteRange(from, to Key) { _ = b.batch.DeleteRange(from, to, nil) }
