package dispatch

import (
	"encoding/binary"
	"errors"
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// ErrBacklogFull refuses a delivery until the queued ones have been run.
var ErrBacklogFull = domain.Errorf(domain.CodeUnavailable, "the backlog is full")

// ticket is the held row that keeps a delivery queued. It has the only copy of the body's key.
type ticket struct {
	Delivery uint64
	Attempt  uint32
	Version  uint32
	Bytes    uint32
	BodyKey  eventstore.BodyKey
}

func (t ticket) encode() []byte {
	out := binary.BigEndian.AppendUint64(make([]byte, 0, 20+len(t.BodyKey)), t.Delivery)
	for _, n := range [...]uint32{t.Attempt, t.Version, t.Bytes} {
		out = binary.BigEndian.AppendUint32(out, n)
	}
	return append(out, t.BodyKey[:]...)
}

func decodeTicket(row []byte) ticket {
	be := binary.BigEndian
	return ticket{be.Uint64(row), be.Uint32(row[8:]), be.Uint32(row[12:]), be.Uint32(row[16:]), eventstore.BodyKey(row[20:])}
}

// A ticket that is ready is under its webhook and the position of the event that queued it.
// One that waits out a backoff is under the time at which that ends.

func readyRows() eventstore.Key   { return eventstore.HeldKey("ready") }
func delayedRows() eventstore.Key { return eventstore.HeldKey("delayed") }

func withTarget(key eventstore.Key, t domain.Target) eventstore.Key {
	return key.Text(t.Package, t.Webhook, t.Handle)
}

func cutTarget(key eventstore.Key) (t domain.Target) {
	t.Package, key = key.CutText()
	t.Webhook, key = key.CutText()
	t.Handle, _ = key.CutText()
	return t
}

func readyKey(t domain.Target, queuedAt uint64) eventstore.Key {
	return withTarget(readyRows(), t).Number(queuedAt)
}

func dueKey(due time.Time) eventstore.Key { return delayedRows().Number(uint64(due.UnixMilli())) }

func delayedKey(due time.Time, t domain.Target, delivery uint64) eventstore.Key {
	return withTarget(dueKey(due), t).Number(delivery)
}

// backlog counts the deliveries that have no outcome. Only the writer's goroutine changes it.
type backlog struct {
	total     atomic.Int64
	byPackage map[string]int
}

func (b *backlog) add(pkg string, count int) {
	b.total.Add(int64(count))
	if b.byPackage[pkg] += count; b.byPackage[pkg] == 0 {
		delete(b.byPackage, pkg)
	}
}

// room keeps a quarter of the backlog from any one package, so that its flood does not refuse the others.
func (b *backlog) room(pkg string, limit int) error {
	if int(b.total.Load()) >= limit || b.byPackage[pkg] >= limit-limit/4 {
		return ErrBacklogFull
	}
	return nil
}

// enqueue stores a sealed payload as ready to run, as the event queued says.
func (d *Dispatcher) enqueue(tx *eventstore.Tx, queued *domain.Event, target domain.Target, t ticket, sealed []byte) {
	tx.PutBody(t.Delivery, sealed)
	tx.Hold(readyKey(target, queued.Position), t.encode())
	d.backlog.add(target.Package, 1)
}

// resumeBacklog counts the tickets. It reads their keys alone, and there are no more than MaxBacklog.
func (d *Dispatcher) resumeBacklog() error {
	counts := map[string]int{}
	prefix := len(readyRows())
	readyErr := d.Store.Scan(readyRows(), readyRows().End(), func(key eventstore.Key, _ []byte) bool {
		counts[string(key[prefix:len(key)-8])]++
		return true
	})
	for encoded, count := range counts {
		target := cutTarget(eventstore.Key(encoded))
		d.backlog.add(target.Package, count)
		d.scheduler.queueOf(target).waiting = count
	}
	prefix = len(delayedRows()) + 8
	return errors.Join(readyErr, d.Store.Scan(delayedRows(), delayedRows().End(), func(key eventstore.Key, _ []byte) bool {
		d.backlog.add(cutTarget(key[prefix:]).Package, 1)
		return true
	}))
}
