// Package logtest makes up valid logs of any size, for tests and benchmarks. Only they import it.
//
// The logs hold events alone. There are no modules, URLs, bodies or results behind them, so a server can show
// their history but not run their packages.
package logtest

import (
	"cmp"
	"errors"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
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
}

// runLength is how many events are committed together.
const runLength = 4096

// Fill writes a plan's log to a store that has no events and no running projections, and projects it.
func Fill(store *eventstore.Store, plan Plan) error {
	if store.Durable() != 0 {
		return errors.New("logtest needs an empty store")
	}
	var run []Entry
	var err error
	Generate(plan, func(entry Entry) bool {
		if run = append(run, entry); len(run) == runLength {
			err, run = Append(store, run...), run[:0]
		}
		return err == nil
	})
	return errors.Join(err, Append(store, run...))
}

// FillDir is Fill on a new data directory, on which a server can then be started.
func FillDir(dir string, plan Plan) error {
	store, err := eventstore.Open(eventstore.Options{Dir: dir})
	if err != nil {
		return err
	}
	return errors.Join(Fill(store, plan), store.Close())
}

// Append writes entries as they are, valid or not, and projects them. No projection may be running or behind.
func Append(store *eventstore.Store, entries ...Entry) error {
	if len(entries) == 0 {
		return nil
	}
	views, err := projections.Load(store)
	if err != nil {
		return err
	}
	events := make([]*domain.Event, len(entries))
	err = store.Submit(func(tx *eventstore.Tx) error {
		for i, entry := range entries {
			events[i] = tx.AppendAt(entry.Time, entry.Account, entry.Actor, entry.Data)
		}
		return nil
	})
	for _, p := range views.All() {
		if err == nil {
			err = store.Project(p, events)
		}
	}
	return err
}
