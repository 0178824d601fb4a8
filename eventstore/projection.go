package eventstore

import (
	"github.com/cockroachdb/pebble/v2"

	"github.com/hookwell/hookwell/domain"
)

// Projection is state that follows from the log alone, kept in one table. Apply reads no clock, and leaves
// the same rows however the log is cut into runs.
type Projection interface {
	Name() string
	Table() Table
	Apply(batch Batch, events []*domain.Event) error
}

func positionKey(table Table) Key { return positionTable.Key().Bytes(byte(table)) }

// Projected returns the position of the last event that the projection in a table has applied.
func (r Rows) Projected(table Table) (uint64, error) {
	value, found, err := r.Get(positionKey(table))
	if !found {
		return 0, err
	}
	return Key(value).LastNumber(), err
}

// Project applies a run of events, and commits the rows together with the position. The commit is not
// synced: what a crash takes is made again from the log.
func (s *Store) Project(p Projection, events []*domain.Event) error {
	batch := Batch{s.db.NewBatch()}
	defer batch.batch.Close()
	if err := p.Apply(batch, events); err != nil {
		return err
	}
	batch.Set(positionKey(p.Table()), Key(nil).Number(events[len(events)-1].Position))
	batch.commit(pebble.NoSync)
	return nil
}

// DropProjection deletes a projection that is not running, so that it is rebuilt when it next does.
func (s *Store) DropProjection(table Table) error {
	return s.Submit(func(tx *Tx) error {
		tx.DeleteRange(table.Key(), table.Key().End())
		tx.Delete(positionKey(table))
		return nil
	})
}
