// Package projections runs every projection on a watermill router, and keeps the writer's own view of them.
package projections

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/projections/catalog"
	"github.com/hookwell/hookwell/projections/history"
	"github.com/hookwell/hookwell/projections/ledger"
	"github.com/hookwell/hookwell/projections/ratestate"
)

const (
	// linger lets a projection take many events in one batch. A reader does not wait for it: see CatchUp.
	linger = 50 * time.Millisecond
	// historyLinger is longer, because history reads and writes rows for each webhook that a batch is about.
	historyLinger = 4 * linger
)

// Views are the projections of one store.
type Views struct {
	Catalog   *catalog.Catalog
	History   *history.History
	Ledger    *ledger.Ledger
	RateState *ratestate.RateState
	Tree      *tree.Tree
}

func newViews(store *eventstore.Store) Views {
	return Views{catalog.New(store), history.New(store), ledger.New(store.Rows), ratestate.New(store.Rows), tree.New(store)}
}

// Load returns the projections as they are stored, without running them.
func Load(store *eventstore.Store) (Views, error) {
	views := newViews(store)
	return views, views.Catalog.Reload()
}

// All lists the projections.
func (v Views) All() []eventstore.Projection {
	return []eventstore.Projection{v.Catalog, v.History, v.Ledger, v.RateState, v.Tree}
}

// Set is the running projections.
type Set struct {
	Views
	store       *eventstore.Store
	state       *WriterState
	router      *message.Router
	subscribers map[string]*eventstore.Subscriber
	// projecting is shared by the projections that are applying events, and taken by Rebuild to pause them.
	projecting sync.RWMutex
	// open is shared by the handlers under way, and taken for good by Close.
	open    sync.RWMutex
	closing sync.Once
}

// Start runs the projections, and returns when they have caught up with the log. Nothing may be appended until then.
// One whose rows are of another version is rebuilt.
func Start(ctx context.Context, store *eventstore.Store, logger *slog.Logger) (*Set, error) {
	if err := dropOutdated(store, logger); err != nil {
		return nil, err
	}
	views, err := Load(store)
	if err != nil {
		return nil, fmt.Errorf("%w: mend the projections with `hookwell rebuild`", err)
	}
	quiet := watermill.NewSlogLoggerWithLevelMapping(logger, map[slog.Level]slog.Level{slog.LevelInfo: slog.LevelDebug})
	router, err := message.NewRouter(message.RouterConfig{}, quiet)
	if err != nil {
		return nil, err
	}
	s := &Set{Views: views, store: store, router: router, subscribers: map[string]*eventstore.Subscriber{}}
	for _, p := range views.All() {
		position, err := eventstore.Projected(store.Rows, p)
		if err != nil {
			return nil, err
		}
		wait := linger
		if p == views.History {
			wait = historyLinger
		}
		s.subscribers[p.Name()] = s.route(p.Name(), store.Log.Subscriber(position, wait), func(events []*domain.Event) error {
			s.projecting.RLock()
			defer s.projecting.RUnlock()
			return store.Project(p, events)
		})
	}
	failed := make(chan error, 1)
	go func() { failed <- router.Run(context.Background()) }()
	select {
	case <-router.Running():
	case err := <-failed:
		return nil, err
	}
	if err = s.CatchUp(ctx); err == nil {
		err = s.startWriterState()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot bring the projections up to date: %w", err), s.Close())
	}
	return s, nil
}

func (s *Set) startWriterState() (err error) {
	s.state = &WriterState{
		ledger: s.Ledger, ledgerFeed: s.subscribers[s.Ledger.Name()], unprojected: map[domain.LedgerKey]positionedEntry{},
	}
	if s.state.Rates, err = s.RateState.Load(s.store.Now()); err != nil {
		return err
	}
	return errors.Join(s.state.loadCatalog(s.store, s.Views), s.store.Observe(s.state.apply), s.store.Identify(s.state.identify))
}

func (s *Set) route(name string, subscriber *eventstore.Subscriber, handle func([]*domain.Event) error) *eventstore.Subscriber {
	s.router.AddConsumerHandler(name, name, subscriber, func(m *message.Message) error {
		if !s.open.TryRLock() {
			return context.Canceled
		}
		defer s.open.RUnlock()
		events, err := eventstore.EventsOf(m)
		if err != nil {
			return err
		}
		return handle(events)
	})
	return subscriber
}

// Follow hands every event from now on to handle, until the Set is closed. The Subscriber can be made to catch up.
func (s *Set) Follow(name string, handle func([]*domain.Event) error) (*eventstore.Subscriber, error) {
	subscriber := s.route(name, s.store.Log.Subscriber(s.store.Log.Durable(), linger), handle)
	return subscriber, s.router.RunHandlers(context.Background())
}

// CatchUp returns once the given projections, or all of them, have applied every event that is durable now.
func (s *Set) CatchUp(ctx context.Context, only ...eventstore.Projection) error {
	if len(only) == 0 {
		only = s.All()
	}
	for _, p := range only {
		if err := s.subscribers[p.Name()].CatchUp(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Lags returns, by projection, how many durable events it has yet to apply.
func (s *Set) Lags() map[string]uint64 {
	lags := make(map[string]uint64, len(s.subscribers))
	for name, subscriber := range s.subscribers {
		lags[name] = subscriber.Lag()
	}
	return lags
}

// Submit is Store.Submit with the writer's view, from which every command decides.
func (s *Set) Submit(decide func(*eventstore.Tx, *WriterState) error) error {
	return s.store.Submit(func(tx *eventstore.Tx) error { return decide(tx, s.state) })
}

// Stage is Store.Stage with the writer's view.
func (s *Set) Stage(decide func(*eventstore.Tx, *WriterState) error) (*eventstore.Pending, error) {
	return s.store.Stage(func(tx *eventstore.Tx) error { return decide(tx, s.state) })
}

// Close stops the projections and the followers, and returns when none is running.
func (s *Set) Close() error {
	err := s.router.Close()
	// The router can start a handler for a message that was on its way, and not wait for it.
	s.closing.Do(s.open.Lock)
	return err
}
