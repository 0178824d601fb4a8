package eventstore

import (
	"github.com/cockroachdb/pebble/v2"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// Projection is state that follows from the log alone, kept in one table. Apply reads no clock, and leaves
// the same rows however the log is cut into batches.
type Projection interface {
	Name() string
	// Version counts from 1, and is raised whenever Apply would make other rows of a log than it did before.
	Version() uint64
	Table() kv.Table
	Apply(batch kv.Batch, events []*domain.Event) error
}

func positionKey(p Projection) kv.Key { return kv.PositionTable.Key().Bytes(byte(p.Table())) }

// Projected returns the position of the last event that a projection has applied, in one view of the rows.
// It is 0 if the rows are those of another version.
func Projected(rows kv.Rows, p Projection) (uint64, error) {
	value, found, err := rows.Get(positionKey(p))
	if !found {
		return 0, err
	}
	position, rest := kv.Key(value).CutNumber()
	version := uint64(1) // format 1 stored none
	if len(rest) > 0 {
		version = rest.LastNumber()
	}
	if version != p.Version() {
		return 0, nil
	}
	return position, nil
}

// Project applies events, and commits the rows together with the position.
func (s *Store) Project(p Projection, events []*domain.Event) error {
	return s.WriteProjection(p, events[len(events)-1].Position, func(batch kv.Batch) error { return p.Apply(batch, events) })
}

// WriteProjection commits changes to a projection's rows, which then stand for the log up to a position.
// The commit is not synced: what a crash takes is made again from the log.
func (s *Store) WriteProjection(p Projection, position uint64, change func(kv.Batch) error) error {
	batch := s.db.NewBatch()
	defer batch.Close()
	if err := change(kv.NewBatch(batch)); err != nil {
		return err
	}
	kv.NewBatch(batch).Set(positionKey(p), kv.Key(nil).Number(position, p.Version()))
	commitOrDie(batch, pebble.NoSync)
	return nil
}

// DropProjection deletes a projection that is not running, so that it is rebuilt when it next does.
func (s *Store) DropProjection(p Projection) error {
	return s.WriteProjection(p, 0, func(batch kv.Batch) error {
		batch.DeleteRange(p.Table().Key(), p.Table().Key().End())
		return nil
	})
}

// Snapshot returns the rows as they are now. Release it soon: it holds back compactions.
func (s *Store) Snapshot() (rows kv.Rows, release func()) {
	snapshot := s.db.NewSnapshot()
	return kv.NewRows(snapshot), func() { snapshot.Close() }
}
