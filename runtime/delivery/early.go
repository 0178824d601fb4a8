package delivery

import (
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/eventstore"
)

// A run that a caller waits for starts early: once its delivery is in the open batch, and before that is durable. A
// short run's outcome then joins the same batch, and the caller waits for one sync and not two.
//
// Nothing of such a run gets out before its delivery is durable. Its outcome, its writes and its steps come later in
// the log. A fetch waits, in hostcall, and so does an answer with no outcome, in Wait.

// earlyStart is what a run needs of a delivery that cannot be read from the store yet.
type earlyStart struct {
	entry   *eventstore.Entry
	payload []byte
	pending *eventstore.Pending
}

// earlyStarts has them by delivery, until they are durable.
type earlyStarts struct {
	mu         sync.Mutex
	byDelivery map[uint64]earlyStart
	// fetched says whether an export's last run did, by a hash of its name. A clash costs only time.
	fetched [1024]atomic.Bool
}

var exportSeed = maphash.MakeSeed()

func (e *earlyStarts) lastFetched(a *attempt) *atomic.Bool {
	return &e.fetched[maphash.Comparable(exportSeed, [2]string{a.Target.Package, a.webhook.Export})%uint64(len(e.fetched))]
}

// syncAhead has the delivery synced while its run computes, if the run is likely to fetch and has nobody to share a sync with.
func (s *Service) syncAhead(a *attempt) {
	if a.admission != nil && s.early.lastFetched(a).Load() && s.scheduler.Running() == 1 {
		a.admission.Want()
	}
}

// mayStartEarly leaves out a webhook whose runs keep an order, since the scheduler may not have earlier ones yet.
func mayStartEarly(webhook *manifest.Webhook) bool {
	return webhook.ResponseMode == manifest.Sync && webhook.Concurrency == 0
}

func (e *earlyStarts) add(tx *eventstore.Tx, entry *eventstore.Entry, payload []byte) {
	delivery := entry.Delivery
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.byDelivery == nil {
		e.byDelivery = map[uint64]earlyStart{}
	}
	e.byDelivery[delivery] = earlyStart{entry, payload, tx.Pending()}
	tx.OnDurable(func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.byDelivery, delivery)
	})
}

// of returns the zero value for a delivery that is in the store.
func (e *earlyStarts) of(delivery uint64) earlyStart {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.byDelivery[delivery]
}
