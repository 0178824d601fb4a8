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
