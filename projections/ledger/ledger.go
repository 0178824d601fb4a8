// Package ledger projects which delivery holds each idempotency key.
//
// Rows are grouped into periods as long as their retention, so a key is in this period or the last, and
// an older period is dropped with one write.
package ledger

import (
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// Ledger is the projection.
type Ledger struct {
	rows kv.Rows
	// pruned is the period in which old rows were last dropped. Dropping them again changes nothing.
	pruned uint64
}

// New returns the projection.
func New(rows kv.Rows) *Ledger { return &Ledger{rows: rows} }

// Name implements eventstore.Projection.
func (*Ledger) Name() string { return "ledger" }

// Version implements eventstore.Projection.
func (*Ledger) Version() uint64 { return 1 }

// Table implements eventstore.Projection.
func (*Ledger) Table() kv.Table { return kv.LedgerTable }

func periodOf(t time.Time) uint64 {
	return uint64(t.Unix()) / uint64(domain.LedgerRetention/time.Second)
}

func periodKey(period uint64) kv.Key { return kv.LedgerTable.Key().Number(period) }

func rowKey(period uint64, key domain.LedgerKey) kv.Key {
	return periodKey(period).Text(key.Handle, key.Key)
}

// Apply implements eventstore.Projection.
func (l *Ledger) Apply(batch kv.Batch, events []*domain.Event) error {
	for _, e := range events {
		key, entry, changes := domain.LedgerChange(e)
		if !changes {
			continue
		}
		period := periodOf(e.Time)
		if period != l.pruned {
			batch.DeleteRange(periodKey(0), periodKey(period-1))
			l.pruned = period
		}
		// A freed key is written too, to hide its entry of the period before.
		value := kv.Key(nil).Number(entry.Delivery, entry.Finished, uint64(entry.Status), uint64(e.Time.UnixMilli()))
		batch.Set(rowKey(period, key), append(value, entry.Payload...))
	}
	return nil
}

// Entry returns what the ledger last recorded under a key.
func (l *Ledger) Entry(key domain.LedgerKey, now time.Time) (domain.LedgerEntry, error) {
	for _, period := range [...]uint64{periodOf(now), periodOf(now) - 1} {
		value, found, err := l.rows.Get(rowKey(period, key))
		if err != nil {
			return domain.LedgerEntry{}, err
		}
		if found {
			delivery, rest := kv.Key(value).CutNumber()
			finished, rest := rest.CutNumber()
			status, rest := rest.CutNumber()
			changed, payload := rest.CutNumber()
			return domain.LedgerEntry{
				Delivery: delivery, Payload: string(payload), Finished: finished, Status: int(status), Changed: time.UnixMilli(int64(changed)),
			}, nil
		}
	}
	return domain.LedgerEntry{}, nil
}
