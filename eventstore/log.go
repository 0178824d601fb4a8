package eventstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sort"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
)

// tailSize is how many of the newest events stay decoded, so that readers who keep up never parse one.
const tailSize = 8192

type log struct {
	durable Mark

	mu   sync.RWMutex
	tail [tailSize]*domain.Event // by position modulo tailSize
}

func eventKey(position uint64) Key { return logTable.Key().Number(position) }

// openLog finds the last event, which is the zero Event in an empty log.
func (s *Store) openLog() (*domain.Event, error) {
	var position uint64
	err := s.ScanBack(logTable.Key(), logTable.Key().End(), func(key Key, _ []byte) bool {
		position = key.LastNumber()
		return false
	})
	if err != nil || position == 0 {
		return &domain.Event{}, err
	}
	s.log.durable.Advance(position)
	return s.Event(position)
}

func (l *log) publish(events []*domain.Event) {
	l.mu.Lock()
	for _, e := range events {
		l.tail[e.Position%tailSize] = e
	}
	l.mu.Unlock()
	l.durable.Advance(events[len(events)-1].Position)
}

// recent returns the events from first to last if all are in the tail.
func (l *log) recent(first, last uint64) []*domain.Event {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if e := l.tail[first%tailSize]; e == nil || e.Position != first {
		return nil
	}
	events := make([]*domain.Event, 0, last-first+1)
	for position := first; position <= last; position++ {
		events = append(events, l.tail[position%tailSize])
	}
	return events
}

// Durable returns the durable mark: the position of the last event that has been synced.
func (s *Store) Durable() uint64 { return s.log.durable.Position() }

// WaitDurable returns once the durable mark has reached position.
func (s *Store) WaitDurable(ctx context.Context, position uint64) error {
	return s.log.durable.Wait(ctx, position)
}

// ErrNoEvent is the error for a position outside the durable log.
var ErrNoEvent = errors.New("there is no such event")

// Event returns one event. Events are shared: do not change them.
func (s *Store) Event(position uint64) (*domain.Event, error) {
	if position == 0 || position > s.Durable() {
		return nil, ErrNoEvent
	}
	if events := s.log.recent(position, position); events != nil {
		return events[0], nil
	}
	line, found, err := s.Get(eventKey(position))
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, missingEvent(position)
	}
	return parseEvent(position, line)
}

// Events returns up to limit durable events, from position first on.
func (s *Store) Events(first uint64, limit int) ([]*domain.Event, error) {
	last := min(s.Durable(), first+uint64(limit)-1)
	if last < first {
		return nil, nil
	}
	if events := s.log.recent(first, last); events != nil {
		return events, nil
	}
	events := make([]*domain.Event, 0, last-first+1)
	err := s.Lines(first, last, func(position uint64, line []byte) error {
		e, err := parseEvent(position, bytes.Clone(line))
		events = append(events, e)
		return err
	})
	return events, err
}

// Lines lends visit the stored line of each durable event from first to last.
func (s *Store) Lines(first, last uint64, visit func(position uint64, line []byte) error) error {
	next, last := max(first, 1), min(last, s.Durable())
	var failure error
	err := s.Scan(eventKey(next), eventKey(last+1), func(key Key, line []byte) bool {
		if key.LastNumber() != next {
			return false
		}
		failure = visit(next, line)
		next++
		return failure == nil
	})
	if err == nil && failure == nil && next <= last {
		return missingEvent(next)
	}
	return errors.Join(err, failure)
}

// PositionAt returns the position of the first event at or after a time, or the one past the durable mark.
func (s *Store) PositionAt(at time.Time) (position uint64, err error) {
	index := sort.Search(int(s.Durable()), func(i int) bool {
		e, readErr := s.Event(uint64(i) + 1)
		if readErr != nil {
			err = readErr
			return true
		}
		return !e.Time.Before(at)
	})
	return uint64(index) + 1, err
}

func parseEvent(position uint64, line []byte) (*domain.Event, error) {
	e, err := domain.ParseEvent(line)
	if err != nil {
		return nil, fmt.Errorf("event %d: %w", position, err)
	}
	return e, nil
}

func missingEvent(position uint64) error {
	return fmt.Errorf("event %d is missing from the log", position)
}
