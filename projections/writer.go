package projections

import (
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections/catalog"
	"github.com/hookwell/hookwell/projections/ledger"
)

// maxUnprojected bounds the ledger entries that the writer holds for a ledger that has fallen behind.
const maxUnprojected = 200_000

// ErrBehind is the error of WriterState.Room.
var ErrBehind = domain.Errorf(domain.CodeUnavailable, "the server is catching up with its log")

// WriterState is the state at the very end of the log: the projections, plus all that the writer has appended since.
// Projections lag, so nothing may be admitted on their word alone. Only a command that is deciding uses it.
type WriterState struct {
	Catalog *domain.Catalog
	Rates   domain.Rates

	ledger     *ledger.Ledger
	ledgerFeed *eventstore.Subscriber
	// unprojected holds the ledger entries that the ledger may not have yet, and changes lists them in log order.
	unprojected map[domain.LedgerKey]positionedEntry
	changes     []ledgerChange
}

type positionedEntry struct {
	domain.LedgerEntry
	position uint64
}

type ledgerChange struct {
	key      domain.LedgerKey
	position uint64
}

// loadCatalog reads the catalog's rows, which must be at rest, and applies the events after them.
func (w *WriterState) loadCatalog(store *eventstore.Store, views Views) error {
	position, err := eventstore.Projected(store.Rows, views.Catalog)
	if err != nil {
		return err
	}
	state, err := catalog.Load(store.Rows)
	if err != nil {
		return err
	}
	err = eachBatch(store, position, store.Log.Durable(), func(events []*domain.Event) error {
		for _, e := range events {
			state.Apply(e)
		}
		return nil
	})
	if err == nil {
		w.Catalog = state
	}
	return err
}

// identify is not the catalog's own method, since a rebuild replaces the catalog.
func (w *WriterState) identify(account, asker string) (string, *domain.Person) {
	return w.Catalog.Identify(account, asker)
}

func (w *WriterState) apply(e *domain.Event) {
	w.Catalog.Apply(e)
	if key, spends := domain.RateSpend(e.Data); spends {
		w.Rates.Spend(key, e.Time)
	}
	if key, entry, changes := domain.LedgerChange(e); changes {
		w.unprojected[key] = positionedEntry{entry, e.Position}
		w.changes = append(w.changes, ledgerChange{key, e.Position})
	}
}

// Room refuses new deliveries while the ledger is too far behind.
func (w *WriterState) Room() error {
	for projected := w.ledgerFeed.Handled(); len(w.changes) > 0 && w.changes[0].position <= projected; w.changes = w.changes[1:] {
		if change := w.changes[0]; w.unprojected[change.key].position == change.position {
			delete(w.unprojected, change.key)
		}
	}
	if len(w.changes) >= maxUnprojected {
		return ErrBehind
	}
	return nil
}

// Holder returns the ledger's entry for a key, and whether the key is taken.
func (w *WriterState) Holder(key domain.LedgerKey, now time.Time) (domain.LedgerEntry, bool, error) {
	if recent, found := w.unprojected[key]; found {
		return recent.LedgerEntry, recent.Holds(now), nil
	}
	entry, err := w.ledger.Entry(key)
	return entry, entry.Holds(now), err
}
