package eventstore

import (
	"time"

	"github.com/hookwell/hookwell/domain"
)

// LinesBack lends visit the stored lines from last down to first, for as long as it returns true.
func (s *Store) LinesBack(first, last uint64, visit func(position uint64, line []byte) bool) error {
	return s.ScanBack(eventKey(first), eventKey(min(last, s.Durable())+1), func(key Key, line []byte) bool {
		return visit(key.LastNumber(), line)
	})
}

// AppendAt is Append at a time of the caller's choice. It is for making up a log in a test.
func (tx *Tx) AppendAt(at time.Time, account, actor string, data domain.EventData) *domain.Event {
	tx.now = at.UTC().Truncate(time.Millisecond)
	return tx.Append(account, actor, data)
}

// StoredLines lends visit whatever lines are stored from first to last, for as long as it returns true.
func (r Rows) StoredLines(first, last uint64, visit func(position uint64, line []byte) bool) error {
	return r.Scan(eventKey(first), eventKey(last+1), func(key Key, line []byte) bool { return visit(key.LastNumber(), line) })
}

// Extent is how far the log and some projections have got in one view of the rows.
type Extent struct {
	// Log may be past the durable mark, for a moment.
	Log       uint64
	Projected map[Table]uint64
}

// Extent reads the positions of the log and of those projections.
func (r Rows) Extent(projections []Projection) (Extent, error) {
	extent := Extent{Projected: map[Table]uint64{}}
	err := r.ScanBack(logTable.Key(), logTable.Key().End(), func(key Key, _ []byte) bool {
		extent.Log = key.LastNumber()
		return false
	})
	for _, p := range projections {
		if err == nil {
			extent.Projected[p.Table()], err = r.Projected(p.Table())
		}
	}
	return extent, err
}

// HasBody reports whether a delivery's body is stored, as it is exactly while the delivery is queued.
func (r Rows) HasBody(delivery uint64) (bool, error) {
	return r.view(bodyRow(delivery), func([]byte) error { return nil })
}
