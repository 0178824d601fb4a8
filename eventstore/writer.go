package eventstore

import (
	"fmt"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

const (
	// maxWaiting bounds the queue in front of the writer. Past it, Submit blocks.
	maxWaiting = 4096
	// maxBatchBytes is the size at which a batch takes no more commands.
	maxBatchBytes = 4 << 20
	// maxClockHold is the largest step back of the clock over which event times are held still. A larger one
	// is followed, or a clock that was once wrong would stop the rate windows until it had caught up.
	maxClockHold = time.Minute
)

// ErrClosed is the error of a store that is shutting down.
var ErrClosed = domain.Errorf(domain.CodeUnavailable, "the server is shutting down")

type writer struct {
	mu       sync.RWMutex // held to send on commands, and to close it
	closed   bool
	commands chan *command
	ended    chan struct{}
}

type command struct {
	decide func(*Tx) error
	done   chan error
	err    error
}

// Tx is the writer's open batch. It is valid only inside the function given to Submit.
type Tx struct {
	batch    *pebble.Batch
	store    *Store
	now      time.Time
	position uint64
	// latest is the time of the last event.
	latest    time.Time
	events    []*domain.Event
	observe   func(*domain.Event)
	onDurable []func()
}

// Now returns the time that the batch's events get.
func (tx *Tx) Now() time.Time { return tx.now }

// Rows is for the projections and the tree. All else is written through the Tx's typed methods.
func (tx *Tx) Rows() kv.Batch { return kv.NewBatch(tx.batch) }

// OnDurable has the writer call do once the batch is durable, in the order of the commands. It must be quick.
func (tx *Tx) OnDurable(do func()) { tx.onDurable = append(tx.onDurable, do) }

// Append adds an event to the log.
func (tx *Tx) Append(account, actor string, data domain.EventData) *domain.Event {
	e, err := domain.NewEvent(tx.position+1, tx.now, account, actor, data)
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

// Submit runs decide on the writer's goroutine, after every earlier command, and returns once all that it
// saw and wrote is durable. decide must be quick. It may refuse with an error only before its first write.
func (s *Store) Submit(decide func(*Tx) error) error {
	c := &command{decide: decide, done: make(chan error, 1)}
	s.writer.mu.RLock()
	if s.writer.closed {
		s.writer.mu.RUnlock()
		return ErrClosed
	}
	s.writer.commands <- c
	s.writer.mu.RUnlock()
	return <-c.done
}

// Observe has the writer call observe with each event as it is appended, before it is durable.
func (s *Store) Observe(observe func(*domain.Event)) error {
	return s.Submit(func(tx *Tx) error {
		tx.observe = observe
		return nil
	})
}

func (s *Store) startWriter(last *domain.Event) {
	s.writer.commands, s.writer.ended = make(chan *command, maxWaiting), make(chan struct{})
	tx := &Tx{
		batch: s.db.NewBatch(pebble.WithMaxRetainedSizeBytes(2 * maxBatchBytes)),
		store: s, now: last.Time, latest: last.Time, position: last.Position, observe: func(*domain.Event) {},
	}
	go func() {
		defer close(s.writer.ended)
		defer tx.batch.Close()
		var taken []*command
		for first := range s.writer.commands {
			taken = s.decideWaiting(tx, first, taken[:0])
			tx.Commit()
			for _, c := range taken {
				c.done <- c.err
			}
			clear(taken)
		}
	}()
}

func (s *Store) decideWaiting(tx *Tx, next *command, taken []*command) []*command {
	now := s.Now()
	if tx.position == 0 {
		s.clock.set(belief{Time: now.UTC()}) // An empty log gives no reason to doubt the clock.
	}
	if now = s.clock.forEvents(now).UTC().Truncate(time.Millisecond); now.After(tx.now) || tx.now.Sub(now) > maxClockHold {
		tx.now = now
	}
	for {
		writes := tx.batch.Count()
		if next.err = next.decide(tx); next.err != nil && tx.batch.Count() > writes {
			panic(fmt.Sprint("a command wrote and then failed: ", next.err))
		}
		taken = append(taken, next)
		if len(s.writer.commands) == 0 || len(taken) == maxWaiting || tx.batch.Len() >= maxBatchBytes {
			return taken
		}
		next = <-s.writer.commands
	}
}

// Commit makes the batch durable. A command calls it only to read what earlier commands of its batch wrote.
func (tx *Tx) Commit() {
	tx.storeUsage()
	if !tx.batch.Empty() {
		upkeep := &tx.store.position.upkeep
		count := upkeep.Load()
		if len(tx.events) == 0 {
			count++
			tx.Rows().Set(upkeepKey, kv.Key(nil).Number(count))
		}
		commitOrDie(tx.batch, pebble.Sync)
		upkeep.Store(count)
		tx.batch.Reset()
	}
	if len(tx.events) > 0 {
		tx.store.Log.publish(tx.events)
	}
	for _, do := range tx.onDurable {
		do()
	}
	clear(tx.events)
	clear(tx.onDurable)
	tx.events, tx.onDurable = tx.events[:0], tx.onDurable[:0]
}

func (s *Store) stopWriter() {
	s.writer.mu.Lock()
	s.writer.closed = true
	close(s.writer.commands)
	s.writer.mu.Unlock()
	<-s.writer.ended
}
