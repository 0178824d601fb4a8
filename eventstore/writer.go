package eventstore

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

const (
	// maxBatchBytes is the size at which a batch takes no more commands.
	maxBatchBytes = 4 << 20
	// maxSyncDelay is how long a batch that nobody waits for stays open, in the hope of sharing a sync.
	maxSyncDelay = 3 * time.Millisecond
	// syncsPerCrowd is how many syncs the callers of WaitAmong need to go through them all, at most.
	syncsPerCrowd = 4
)

// ErrClosed is the error of a store that is shutting down.
var ErrClosed = domain.Errorf(domain.CodeUnavailable, "the server is shutting down")

// writer puts commands in order, and makes them durable in that order.
//
// Commands take turns at the open batch, each on its own goroutine. Meanwhile one goroutine syncs the batch before.
// So order is settled without waiting for the disk, and a batch that is durable implies that all earlier ones are.
type writer struct {
	// mu is held while a command decides, and while a batch is sealed or settled.
	mu     sync.Mutex
	tx     Tx
	closed bool
	// sealed is the batch that is being written, if there is one. spare is an old one, for reuse.
	sealed, spare *batch
	// overdue asks for the open batch, if nobody else does.
	overdue *time.Timer

	wake, ended chan struct{}
}

// batch is what is committed together.
type batch struct {
	writes    *pebble.Batch
	events    []*domain.Event
	onDurable []func()
	pending   *Pending
	// staged says that a command has been in it.
	staged bool
	// upkeep is how many batches with no events there will have been.
	upkeep  uint64
	written chan struct{}
}

// Pending is a batch that may not be durable yet.
type Pending struct {
	opened  time.Time
	waiters atomic.Int64
	wanted  atomic.Bool
	wake    chan<- struct{}
	durable chan struct{}
}

// Wait has the batch synced now, and returns once it is durable. A nil Pending is.
func (p *Pending) Wait() {
	if p != nil {
		p.Want()
		<-p.durable
	}
}

// WaitAmong is Wait for one of a crowd that will all need a sync soon. A sync costs as much processor time as a
// delivery does, so it is put off until a part of the crowd shares it, while the rest keep the processors busy. It is
// not put off if the disk has been idle, nor for more than maxSyncDelay.
func (p *Pending) WaitAmong(crowd int) {
	if p == nil {
		return
	}
	if int(p.waiters.Add(1))*syncsPerCrowd >= crowd || time.Since(p.opened) >= maxSyncDelay {
		p.Want()
	}
	<-p.durable
}

// Want has the batch synced now, and does not wait for that.
func (p *Pending) Want() {
	if !p.wanted.Swap(true) {
		select {
		case p.wake <- struct{}{}:
		default:
		}
	}
}

// Submit runs decide after every earlier command and before any later one, and returns once all that it saw and
// wrote is durable. decide must be quick. It may refuse with an error only before its first write.
func (s *Store) Submit(decide func(*Tx) error) error {
	pending, err := s.Stage(decide)
	pending.Wait()
	return err
}

// Sync returns once all that has been staged is durable.
func (s *Store) Sync() error {
	return s.Submit(func(*Tx) error { return nil })
}

// Stage is Submit without the wait for the disk. Nothing that decide saw or wrote may leave the process until the
// Pending has been waited for, or a later Submit has returned.
func (s *Store) Stage(decide func(*Tx) error) (*Pending, error) {
	w := &s.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.tx.writes.Len() >= maxBatchBytes {
		full := w.tx.pending
		w.mu.Unlock()
		full.Wait()
		w.mu.Lock()
	}
	if w.closed {
		return nil, ErrClosed
	}
	err := w.decide(decide)
	if !w.tx.staged {
		w.tx.staged = true
		w.overdue.Reset(maxSyncDelay)
	}
	return w.tx.pending, err
}

func (w *writer) decide(decide func(*Tx) error) error {
	// net/http would recover, and the server would go on with half a command in its batch.
	defer func() {
		if cause := recover(); cause != nil {
			die(fmt.Sprintf("%v\n%s", cause, debug.Stack()))
		}
	}()
	w.tx.readClock()
	before := w.tx.writes.Count()
	err := decide(&w.tx)
	if err != nil && w.tx.writes.Count() > before {
		panic(fmt.Sprint("a command wrote and then failed: ", err))
	}
	return err
}

// Observe has observe called with each event as it is appended, before it is durable.
func (s *Store) Observe(observe func(*domain.Event)) error {
	return s.Submit(func(tx *Tx) error {
		tx.observe = observe
		return nil
	})
}

func (s *Store) startWriter(last *domain.Event) {
	w := &s.writer
	w.wake, w.ended = make(chan struct{}, 1), make(chan struct{})
	w.tx = Tx{store: s, now: last.Time, latest: last.Time, position: last.Position, observe: func(*domain.Event) {}}
	w.open()
	w.overdue = time.AfterFunc(maxSyncDelay, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.tx.pending.Want()
	})
	go w.syncUntilClosed()
}

func (w *writer) syncUntilClosed() {
	defer close(w.ended)
	for closed := false; !closed; {
		<-w.wake
		w.mu.Lock()
		for w.tx.pending.wanted.Load() {
			sealed := w.seal()
			w.mu.Unlock()
			sealed.write()
			w.mu.Lock()
			w.settle()
		}
		closed = w.closed
		w.mu.Unlock()
	}
}

func (w *writer) open() {
	next := w.spare
	if w.spare = nil; next == nil {
		next = &batch{writes: w.tx.store.db.NewBatch(pebble.WithMaxRetainedSizeBytes(2 * maxBatchBytes))}
	}
	next.pending = &Pending{opened: time.Now(), wake: w.wake, durable: make(chan struct{})}
	next.written, next.staged = make(chan struct{}), false
	w.tx.batch = next
}

// seal ends the open batch and opens the next. The one before must have been settled.
func (w *writer) seal() *batch {
	tx := &w.tx
	tx.storeUsage()
	tx.upkeep = tx.store.position.upkeep.Load()
	if len(tx.events) == 0 && !tx.writes.Empty() {
		tx.upkeep++
		tx.Rows().Set(upkeepKey, kv.Key(nil).Number(tx.upkeep))
	}
	w.overdue.Stop()
	w.sealed = tx.batch
	w.open()
	return w.sealed
}

func (b *batch) write() {
	if !b.writes.Empty() {
		commitOrDie(b.writes, pebble.Sync)
	}
	close(b.written)
}

// settle waits until the sealed batch has been written, if there is one, and makes that known.
func (w *writer) settle() {
	b := w.sealed
	if b == nil {
		return
	}
	<-b.written
	w.tx.store.position.upkeep.Store(b.upkeep)
	if len(b.events) > 0 {
		w.tx.store.Log.publish(b.events)
	}
	for _, do := range b.onDurable {
		do()
	}
	close(b.pending.durable)
	b.writes.Reset()
	clear(b.events)
	clear(b.onDurable)
	b.events, b.onDurable = b.events[:0], b.onDurable[:0]
	w.sealed, w.spare = nil, b
}

// stopWriter commits what has been decided.
func (s *Store) stopWriter() {
	w := &s.writer
	w.mu.Lock()
	w.closed = true
	w.tx.pending.Want()
	w.mu.Unlock()
	<-w.ended
}
