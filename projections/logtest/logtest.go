// Package logtest makes up valid logs of any size, for tests and benchmarks. Only they import it.
//
// The logs hold events alone. There are no real modules, URLs, bodies or results behind them, so a server can show
// their history but not run their packages.
package logtest

import (
	"cmp"
	"errors"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
	"github.com/hookwell/hookwell/projections"
)

// Plan describes a log. The same plan, with End set, gives the same events.
type Plan struct {
	Seed uint64
	// Deliveries is how many rows of history there are. Each makes about two events, and none is left queued.
	Deliveries int
	// Accounts are the operator "me", then "user-2" and so on. The default is 1.
	Accounts int
	// Packages is how many each account has, named "package-1" and so on, each with the Webhooks. The default is 4.
	Packages int
	// The events fall in the Span before End. The defaults are 30 days and now. Where the rate limits
	// leave too little room in that time, the rest of the deliveries are throttled.
	Span time.Duration
	End  time.Time
}

func (p *Plan) fillDefaults() {
	p.Accounts, p.Packages, p.Span = cmp.Or(p.Accounts, 1), cmp.Or(p.Packages, 4), cmp.Or(p.Span, 30*24*time.Hour)
	if p.End.IsZero() {
		p.End = time.Now()
	}
}

// Entry is an event before it has a position.
type Entry struct {
	Time           time.Time
	Account, Actor string
	Data           domain.EventData
	// Forge, if set, changes the event once the writer has made it.
	Forge func(*domain.Event)
}

// Store is a store whose clock a test sets, with no running projections.
type Store struct {
	*eventstore.Store
	now atomic.Pointer[time.Time]
}

// Open opens a data directory, and creates it if need be.
func Open(dir string) (s *Store, err error) {
	s = &Store{}
	s.now.Store(new(time.Now()))
	// Each event is a batch of its own, since a batch has one time, so syncing would take far too long.
	s.Store, err = eventstore.Open(eventstore.Options{Dir: dir, FS: unsynced{vfs.Default}, Now: func() time.Time { return *s.now.Load() }})
	return s, err
}

type unsynced struct{ vfs.FS }

func (u unsynced) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := u.FS.Create(name, category)
	return unsyncedFile{file}, err
}

func (u unsynced) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := u.FS.ReuseForWrite(old, name, category)
	return unsyncedFile{file}, err
}

type unsyncedFile struct{ vfs.File }

func (unsyncedFile) SyncData() error { return nil }

// batchEvents is how many events are projected together.
const batchEvents = 4096

// Fill writes a plan's log to a store that has no events, and projects it.
func (s *Store) Fill(plan Plan) (err error) {
	if s.Log.Durable() != 0 {
		return errors.New("logtest needs an empty store")
	}
	if _, err := s.Modules.Put(module); err != nil {
		return err
	}
	var batch []Entry
	Generate(plan, func(entry Entry) bool {
		if batch = append(batch, entry); len(batch) == batchEvents {
			err, batch = s.Append(batch...), batch[:0]
		}
		return err == nil
	})
	return errors.Join(err, s.Append(batch...))
}

// FillDir is Fill on a new data directory, on which a server can then be started.
func FillDir(dir string, plan Plan) error {
	s, err := Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(s.Fill(plan), s.Close())
}

// Append writes entries as they are, valid or not, and projects them.
func (s *Store) Append(entries ...Entry) error {
	views, err := projections.Load(s.Store)
	events := make([]*domain.Event, len(entries))
	for i := 0; i < len(entries) && err == nil; i++ {
		s.now.Store(&entries[i].Time)
		err = s.Submit(func(tx *eventstore.Tx) error {
			events[i] = tx.Append(entries[i].Account, entries[i].Actor, entries[i].Data)
			if entries[i].Forge != nil {
				entries[i].Forge(events[i])
				_ = events[i].Encode() // It has been encoded once.
				tx.Rows().Set(kv.LogTable.Key().Number(events[i].Position), events[i].Line)
			}
			return nil
		})
	}
	for _, p := range views.All() {
		if err == nil && len(events) > 0 {
			err = s.Project(p, events)
		}
	}
	return err
}
