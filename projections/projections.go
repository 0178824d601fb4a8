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

// linger lets a projection take many events in one batch. A reader does not wait for it: see CatchUp.
const linger = 50 * time.Millisecond

// Views are the projections of one store.
type Views struct {
	Catalog   *catalog.Catalog
	History   *history.History
	Ledger    *ledger.Ledger
	RateState *ratestate.RateState
	Tree      *tree.Tree
}

// Load returns the projections as they are stored, without running them.
func Load(store *eventstore.Store) (Views, error) {
	c, err := catalog.Open(store)
	return Views{c, history.New(store), ledger.New(store.Rows), ratestate.New(store.Rows), tree.New(store)}, err
}

// All lists the projections.
func (v Views) All() []eventstore.Projection {
	return []eventstore.Projection{v.Catalog, v.History, v.Ledger, v.RateState, v.Tree}
}

// Set is the running projections.
type Set struct {
	Views
	store       *eventstore.Store
	head        *Head
	router      *message.Router
	subscribers map[string]*eventstore.Subscriber
	// open is shared by the handlers under way, and taken for good by Close.
	open    sync.RWMutex
	closing sync.Once
}

// Start runs the projections, and returns when they have caught up with the log. Nothing may be appended until then.
func Start(ctx context.Context, store *eventstore.Store, logger *slog.Logger) (*Set, error) {
	views, err := Load(store)
	if err != nil {
		return nil, err
	}
	quiet := watermill.NewSlogLoggerWithLevelMapping(logger, map[slog.Level]slog.Level{slog.LevelInfo: slog.LevelDebug})
	router, err := message.NewRouter(message.RouterConfig{}, quiet)
	if err != nil {
		return nil, err
	}
	s := &Set{Views: views, store: store, router: router, subscribers: map[string]*eventstore.Subscriber{}}
	for _, p := range views.All() {
		position, err := store.Projected(p.Table())
		if err != nil {
			return nil, err
		}
		s.subscribers[p.Name()] = s.route(p.Name(), position, linger, func(events []*domain.Event) error { return store.Project(p, events) })
	}
	failed := make(chan error, 1)
	go func() { failed <- router.Run(context.Background()) }()
	select {
	case <-router.Running():
	case err := <-failed:
		return nil, err
	}
	if err = s.CatchUp(ctx); err == nil {
		s.head, err = newHead(store, views, s.subscribers[views.Ledger.Name()])
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot bring the projections up to date: %w", err), s.Close())
	}
	return s, nil
}

func (s *Set) route(name string, after uint64, linger time.Duration, handle func([]*domain.Event) error) *eventstore.Subscriber {
	subscriber := s.store.Subscriber(after, linger)
	s.router.AddConsumerHandler(name, name, subscriber, func(m *message.Message) error {
		if !s.open.TryRLock() {
			return context.Canceled
		}
		defer s.open.RUnlock()
		return handle(eventstore.RunOf(m))
	})
	return subscriber
}

// Follow hands every event after a position to handle, as soon as it is durable, until the Set is closed.
func (s *Set) Follow(name string, after uint64, handle func([]*domain.Event)) error {
	_, err := s.follow(name, after, 0, handle)
	return err
}

// FollowAtLeisure is Follow for a reader that nobody waits for, which then costs less. It can be made to catch up.
func (s *Set) FollowAtLeisure(name string, after uint64, handle func([]*domain.Event)) (*eventstore.Subscriber, error) {
	return s.follow(name, after, linger, handle)
}

func (s *Set) follow(name string, after uint64, linger time.Duration, handle func([]*domain.Event)) (*eventstore.Subscriber, error) {
	subscriber := s.route(name, after, linger, func(events []*domain.Event) error {
		handle(events)
		return nil
	})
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
func (s *Set) Submit(decide func(*eventstore.Tx, *Head) error) error {
	return s.store.Submit(func(tx *eventstore.Tx) error { return decide(tx, s.head) })
}

// Close stops the projections and the followers, and returns when none is running.
func (s *Set) Close() error {
	err := s.router.Close()
	// The router can start a handler for a message that was on its way, and not wait for it.
	s.closing.Do(s.open.Lock)
	return err
}
