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

// ErrBehind is the error of Head.Room.
var ErrBehind = domain.Errorf(domain.CodeUnavailable, "the server is catching up with its log")

// Head is the state at the very end of the log: the projections, plus all that the writer has appended since.
// Projections lag, so nothing may be admitted on their word alone. Only the writer's goroutine uses it.
type Head struct {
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

func newHead(store *eventstore.Store, views Views, ledgerFeed *eventstore.Subscriber) (*Head, error) {
	h := &Head{ledger: views.Ledger, ledgerFeed: ledgerFeed, unprojected: map[domain.LedgerKey]positionedEntry{}}
	var err error
	if h.Catalog, err = catalog.Load(store.Rows); err != nil {
		return nil, err
	}
	if h.Rates, err = views.RateState.Load(store.Now()); err != nil {
		return nil, err
	}
	return h, store.Observe(h.apply)
}

func (h *Head) apply(e *domain.Event) {
	h.Catalog.Apply(e)
	if key, spends := domain.RateSpend(e.Data); spends {
		h.Rates.Spend(key, e.Time)
	}
	if key, entry, changes := domain.LedgerChange(e); changes {
		h.unprojected[key] = positionedEntry{entry, e.Position}
		h.changes = append(h.changes, ledgerChange{key, e.Position})
	}
}

// Room refuses new deliveries while the ledger is too far behind.
func (h *Head) Room() error {
	for projected := h.ledgerFeed.Handled(); len(h.changes) > 0 && h.changes[0].position <= projected; h.changes = h.changes[1:] {
		if change := h.changes[0]; h.unprojected[change.key].position == change.position {
			delete(h.unprojected, change.key)
		}
	}
	if len(h.changes) >= maxUnprojected {
		return ErrBehind
	}
	return nil
}

// Holder returns the ledger's entry for a key, and whether the key is taken.
func (h *Head) Holder(key domain.LedgerKey, now time.Time) (domain.LedgerEntry, bool, error) {
	if recent, found := h.unprojected[key]; found {
		return recent.LedgerEntry, recent.Holds(now), nil
	}
	entry, err := h.ledger.Entry(key, now)
	return entry, entry.Holds(now), err
}
