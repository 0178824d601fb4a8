package eventstore

import (
	"fmt"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// maxClockHold is the largest step back of the clock over which event times are held still. A larger one
// is followed, or a clock that was once wrong would stop the rate windows until it had caught up.
const maxClockHold = time.Minute

// Tx is a command's hold on the open batch. It is valid only inside the function given to Submit or Stage.
//
// Reading the store does not show what earlier commands wrote until that is durable: see Commit.
type Tx struct {
	*batch
	store    *Store
	now      time.Time
	position uint64
	// latest is the time of the last event.
	latest  time.Time
	observe func(*domain.Event)
}

// Now returns the time that the command's events get.
func (tx *Tx) Now() time.Time { return tx.now }

// Rows is for the projections and the tree. All else is written through the Tx's typed methods.
func (tx *Tx) Rows() kv.Batch { return kv.NewBatch(tx.writes) }

// OnDurable has do called once the batch is durable, in the order of the commands and while none is deciding. It
// must be quick.
func (tx *Tx) OnDurable(do func()) { tx.onDurable = append(tx.onDurable, do) }

// Pending returns what to wait for until the command's writes are durable.
func (tx *Tx) Pending() *Pending { return tx.pending }

// NextPosition returns the position that the next event will get.
func (tx *Tx) NextPosition() uint64 { return tx.position + 1 }

// Append adds an event to the log.
func (tx *Tx) Append(account, actor string, data domain.EventData) *domain.Event {
	if received, is := data.(*domain.DeliveryReceived); is && received.Hashes != nil {
		tx.store.Vault.commitRequest(tx.position+1, received)
	}
	e, err := tx.newEvent(account, actor, data)
	if err != nil {
		panic(fmt.Sprintf("cannot encode %T: %v", data, err))
	}
	if e.Time.Before(tx.latest) {
		tx.noteStepBack(e)
	}
	tx.position, tx.latest = e.Position, e.Time
	tx.Rows().Set(eventKey(e.Position), e.Line)
	tx.events = append(tx.events, e)
	if removed := tx.store.usage.count(e); removed != nil {
		tx.erasePackage(removed.id)
	}
	tx.observe(e)
	return e
}

// Commit makes all that has been decided durable. A command calls it only to read what earlier commands wrote.
func (tx *Tx) Commit() {
	w := &tx.store.writer
	w.settle()
	w.seal().write()
	w.settle()
}

func (tx *Tx) readClock() {
	clock, now := &tx.store.clock, tx.store.Now()
	if tx.position == 0 {
		clock.set(belief{Time: now.UTC()}) // An empty log gives no reason to doubt the clock.
	}
	if now = clock.forEvents(now).UTC().Truncate(time.Millisecond); now.After(tx.now) || tx.now.Sub(now) > maxClockHold {
		tx.now = now
	}
}
