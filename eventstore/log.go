package eventstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// Log reads the events that are durable.
type Log struct {
	rows    kv.Rows
	logger  *slog.Logger
	durable Mark
	tail    tail
	epochs  atomic.Pointer[domain.Epochs]

	mu sync.RWMutex
	// stepsBack are few: one for each time that the clock was put right.
	stepsBack []stepBack
}

func eventKey(position uint64) kv.Key { return kv.LogTable.Key().Number(position) }

func openLog(rows kv.Rows, logger *slog.Logger) (*Log, error) {
	l := &Log{rows: rows, logger: logger}
	last, err := LastPosition(rows)
	if l.durable.Advance(last); err == nil {
		l.stepsBack, err = readStepsBack(rows)
	}
	epochs, epochsErr := readEpochs(rows)
	l.epochs.Store(&epochs)
	return l, errors.Join(err, epochsErr)
}

// LastPosition returns where the log ends in one view of the rows. For a moment that may be past the durable mark.
func LastPosition(rows kv.Rows) (position uint64, err error) {
	err = rows.ScanBack(kv.LogTable.Key(), kv.LogTable.Key().End(), func(key kv.Key, _ []byte) bool {
		position = key.LastNumber()
		return false
	})
	return position, err
}

func (l *Log) publish(events []*domain.Event) {
	l.tail.add(events)
	l.durable.Advance(events[len(events)-1].Position)
}

// Durable returns the durable mark: the position of the last event that has been synced.
func (l *Log) Durable() uint64 { return l.durable.Position() }

// WaitDurable returns once the durable mark has reached position.
func (l *Log) WaitDurable(ctx context.Context, position uint64) error {
	return l.durable.Wait(ctx, position)
}

// ErrNoEvent is the error for a position outside the durable log.
var ErrNoEvent = errors.New("there is no such event")

// Event returns one event. Events are shared: do not change them.
func (l *Log) Event(position uint64) (*domain.Event, error) {
	if position == 0 || position > l.Durable() {
		return nil, ErrNoEvent
	}
	if events := l.tail.batch(position, position); events != nil {
		return events[0], nil
	}
	line, found, err := l.rows.Get(eventKey(position))
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, missingEvent(position)
	}
	return parseEvent(position, line)
}

var errBatchFull = errors.New("the batch is full")

// Events returns up to limit durable events, from position first on, and fewer once they come to BatchBytes.
func (l *Log) Events(first uint64, limit int) ([]*domain.Event, error) {
	last := min(l.Durable(), first+uint64(limit)-1)
	if last < first {
		return nil, nil
	}
	if events := l.tail.batch(first, last); events != nil {
		return events, nil
	}
	events, size := make([]*domain.Event, 0, last-first+1), 0
	err := l.Lines(first, last, func(position uint64, line []byte) error {
		e, err := parseEvent(position, bytes.Clone(line))
		if events, size = append(events, e), size+len(line); err == nil && size >= BatchBytes {
			return errBatchFull
		}
		return err
	})
	if errors.Is(err, errBatchFull) {
		return events, nil
	}
	return events, err
}

// Lines lends visit the stored line of each durable event from first to last.
func (l *Log) Lines(first, last uint64, visit func(position uint64, line []byte) error) error {
	next, last := max(first, 1), min(last, l.Durable())
	var failure error
	err := l.rows.Scan(eventKey(next), eventKey(last+1), func(key kv.Key, line []byte) bool {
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
func (l *Log) PositionAt(at time.Time) (position uint64, err error) {
	index := sort.Search(int(l.Durable()), func(i int) bool {
		e, readErr := l.Event(uint64(i) + 1)
		if readErr != nil {
			err = readErr
			return true
		}
		return !l.isBefore(e, at)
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

// LinesBack lends visit the stored lines from last down to first, for as long as it returns true.
func (l *Log) LinesBack(first, last uint64, visit func(position uint64, line []byte) bool) error {
	return l.rows.ScanBack(eventKey(first), eventKey(min(last, l.Durable())+1), func(key kv.Key, line []byte) bool {
		return visit(key.LastNumber(), line)
	})
}

// StoredLines lends visit whatever lines are stored from first to last, for as long as it returns true.
func (l *Log) StoredLines(first, last uint64, visit func(position uint64, line []byte) bool) error {
	return l.rows.Scan(eventKey(first), eventKey(last+1), func(key kv.Key, line []byte) bool { return visit(key.LastNumber(), line) })
}
