// Package ledger projects which delivery holds each idempotency key.
//
// Rows are grouped into periods that are at least as long as their retention, so a key is in this period or the
// last, and an older period is dropped with one write. Periods are counted and not read off the calendar, so that
// events with a wrong time neither drop one nor land where no look-up finds them.
package ledger

import (
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// Ledger is the projection.
type Ledger struct{ rows kv.Rows }

// New returns the projection.
func New(rows kv.Rows) *Ledger { return &Ledger{rows: rows} }

// Name implements eventstore.Projection.
func (*Ledger) Name() string { return "ledger" }

// Version implements eventstore.Projection.
func (*Ledger) Version() uint64 { return 2 }

// Table implements eventstore.Projection.
func (*Ledger) Table() kv.Table { return kv.LedgerTable }

// Periods take turns in two places, so a look-up need not know which period it is.
func periodKey(number uint64) kv.Key { return kv.LedgerTable.Key().Bytes('a' + byte(number%2)) }

func rowKey(number uint64, key domain.LedgerKey) kv.Key {
	return periodKey(number).Text(key.Handle, key.Key)
}

// waitingKey is for the key of a follow-up run that waits, which may be for longer than a period.
func waitingKey(key domain.LedgerKey) kv.Key {
	return kv.LedgerTable.Key().Bytes('w').Text(key.Handle, key.Key)
}

var currentKey = kv.LedgerTable.Key().Bytes('p')

// maxStep is the most time that is taken to have passed between two events, since the clock may have jumped again.
const maxStep = domain.ClockProbation / 3

// period is the one that rows are written to. Its times are Unix milliseconds, and zero if there is none.
type period struct {
	number, began uint64
	// latest is the last event's time, while that is past the period's end. The log has stayed there for overdue.
	latest, overdue uint64
}

// at returns the period of an event.
func (p period) at(t time.Time) period {
	now := uint64(t.UnixMilli())
	switch {
	case p.began == 0:
		return period{began: now}
	case now < p.began+uint64(domain.LedgerRetention.Milliseconds()):
		return period{number: p.number, began: p.began}
	case p.latest == 0 || now < p.latest:
		return period{number: p.number, began: p.began, latest: now}
	}
	p.overdue, p.latest = p.overdue+min(now-p.latest, uint64(maxStep.Milliseconds())), now
	if p.overdue > uint64(domain.ClockProbation.Milliseconds()) {
		return period{number: p.number + 1, began: now}
	}
	return p
}

func (l *Ledger) current() (p period, err error) {
	_, err = l.rows.View(currentKey, func(value []byte) error {
		rest := kv.Key(value)
		for _, field := range []*uint64{&p.number, &p.began, &p.latest, &p.overdue} {
			*field, rest = rest.CutNumber()
		}
		return nil
	})
	return p, err
}

// Apply implements eventstore.Projection.
func (l *Ledger) Apply(batch kv.Batch, events []*domain.Event) error {
	stored, err := l.current()
	if err != nil {
		return err
	}
	p := stored
	for _, e := range events {
		key, entry, changes := domain.LedgerChange(e)
		received, _ := e.Data.(*domain.DeliveryReceived)
		hasGUID := received != nil && received.GitHubGUID != ""
		if !changes && !hasGUID {
			continue
		}
		before := p.number
		if p = p.at(e.Time); p.number != before {
			batch.DeleteRange(periodKey(p.number), periodKey(p.number).End())
		}
		if changes {
			// A freed key is written too, for Knows and to hide its entry of the period before.
			batch.Set(p.rowFor(batch, key, e), p.encode(entry, e.Time))
		}
		if hasGUID {
			// It is free from the start, since it tells no repeat.
			guid := domain.LedgerKey{Handle: received.Handle, Key: received.GitHubGUID}
			batch.Set(rowKey(p.number, guid), p.encode(domain.LedgerEntry{}, e.Time))
		}
	}
	if p != stored {
		batch.Set(currentKey, kv.Key(nil).Number(p.number, p.began, p.latest, p.overdue))
	}
	return nil
}

// rowFor returns where an event leaves a key's entry. If it ends a wait, it deletes the row that the key had.
func (p period) rowFor(batch kv.Batch, key domain.LedgerKey, e *domain.Event) kv.Key {
	switch moved, _ := domain.TransitionOf(e); domain.Waiting {
	case moved.To:
		return waitingKey(key)
	case moved.From:
		batch.Delete(waitingKey(key))
	}
	return rowKey(p.number, key)
}

func (p period) encode(entry domain.LedgerEntry, at time.Time) []byte {
	value := kv.Key(nil).Number(p.number, entry.Delivery, entry.Finished, uint64(entry.Status))
	return append(value.Number(uint64(at.UnixMilli())), entry.Payload...)
}

// Knows reports whether a delivery has had a key or a GUID, even if the key is free now.
func (l *Ledger) Knows(key domain.LedgerKey) (bool, error) {
	entry, err := l.Entry(key)
	return !entry.Changed.IsZero(), err
}

// Entry returns what the ledger last recorded under a key.
func (l *Ledger) Entry(key domain.LedgerKey) (entry domain.LedgerEntry, err error) {
	var newest uint64
	if key.IsFollowUp() {
		// It is read first, since a wait that ends meanwhile moves the entry from there, and it counts over the others.
		found, err := l.rows.View(waitingKey(key), func(value []byte) error {
			entry = decode(value[8:])
			return nil
		})
		if found || err != nil {
			return entry, err
		}
	}
	for place := range uint64(2) {
		_, err := l.rows.View(rowKey(place, key), func(value []byte) error {
			if number, rest := kv.Key(value).CutNumber(); number >= newest {
				newest, entry = number, decode(rest)
			}
			return nil
		})
		if err != nil {
			return domain.LedgerEntry{}, err
		}
	}
	return entry, nil
}

func decode(value kv.Key) domain.LedgerEntry {
	delivery, rest := value.CutNumber()
	finished, rest := rest.CutNumber()
	status, rest := rest.CutNumber()
	changed, payload := rest.CutNumber()
	return domain.LedgerEntry{
		Delivery: delivery, Payload: string(payload), Finished: finished, Status: int(status),
		Changed: time.UnixMilli(int64(changed)),
	}
}
