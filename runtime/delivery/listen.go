package delivery

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/share"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/delivery/dispatch"
)

const (
	// maxOffers is how many deliveries may wait to be written to one listener, and maxCopyBytes bounds the copies that
	// wait for all of them. A copy that finds no room is missed.
	maxOffers    = 1000
	maxCopyBytes = 128 << 20
)

// errListenerLeft ends an attempt that has no answer. Like one that a restart cuts off, it is made again.
var errListenerLeft = errors.New("the listener has left")

// Offer is a delivery on its way to a listener.
type Offer struct {
	ID string `json:"id"`
	// Attempt is 0 for a copy, which needs no answer.
	Attempt int `json:"attempt,omitzero"`
	domain.Relayed
}

// Listener is a connection that takes a pull destination's queue or, with no destination, copies of a webhook's
// requests.
type Listener struct {
	service *Service
	queue   dispatch.Queue
	offers  chan Offer
	missed  atomic.Int64
	left    chan struct{}
	// awaited has where to send the answer to each offer that is out. listeners.mu guards it.
	awaited map[offerKey]chan domain.Answer
}

type offerKey struct {
	id      string
	attempt int
}

type listeners struct {
	mu      sync.Mutex
	byQueue map[dispatch.Queue][]*Listener
	// copying counts those who get copies, so that a delivery takes no lock while there are none.
	copying   atomic.Int64
	copyBytes *share.Pool
}

// Listen connects a listener to a target. It must be closed.
func (s *Service) Listen(account string, target domain.Target) (*Listener, error) {
	l := &Listener{
		service: s, queue: queueOf(account, target), offers: make(chan Offer, maxOffers), left: make(chan struct{}),
		awaited: map[offerKey]chan domain.Answer{},
	}
	all := &s.listeners
	all.mu.Lock()
	if s.Draining() {
		all.mu.Unlock()
		return nil, eventstore.ErrClosed
	}
	if all.byQueue == nil {
		all.byQueue, all.copyBytes = map[dispatch.Queue][]*Listener{}, share.NewPool(maxCopyBytes, s.Store.Accounts)
	}
	all.byQueue[l.queue] = append(all.byQueue[l.queue], l)
	all.mu.Unlock()
	if l.getsCopies() {
		all.copying.Add(1)
	} else {
		s.probeNow(func(queue dispatch.Queue) bool { return queue == l.queue })
	}
	return l, nil
}

func (l *Listener) getsCopies() bool { return l.queue.Destination == "" }

// Offers has the listener's deliveries. Call Sent for each once it has been written.
func (l *Listener) Offers() <-chan Offer { return l.offers }

// Sent gives back the memory that an offer held.
func (l *Listener) Sent(offer Offer) {
	if l.getsCopies() {
		l.service.listeners.copyBytes.Give(l.queue.Account, offer.Size())
	}
}

// Missed returns how many copies have found no room since it was last called.
func (l *Listener) Missed() int { return int(l.missed.Swap(0)) }

// Left is closed once the listener is.
func (l *Listener) Left() <-chan struct{} { return l.left }

// Answer ends the attempt that an offer was, and reports whether that was still waiting.
func (l *Listener) Answer(id string, attempt int, answer domain.Answer) (awaited bool) {
	all := &l.service.listeners
	all.mu.Lock()
	defer all.mu.Unlock()
	waiting, awaited := l.awaited[offerKey{id, attempt}]
	if awaited {
		delete(l.awaited, offerKey{id, attempt})
		waiting <- answer
	}
	return awaited
}

// Close disconnects the listener. What it has not answered stays queued. It may be called more than once.
func (l *Listener) Close() {
	all := &l.service.listeners
	all.mu.Lock()
	defer all.mu.Unlock()
	i := slices.Index(all.byQueue[l.queue], l)
	if i < 0 {
		return
	}
	if all.byQueue[l.queue] = slices.Delete(all.byQueue[l.queue], i, i+1); len(all.byQueue[l.queue]) == 0 {
		delete(all.byQueue, l.queue)
	}
	clear(l.awaited)
	if close(l.left); l.getsCopies() {
		all.copying.Add(-1)
	}
	for {
		select {
		case offer := <-l.offers:
			l.Sent(offer)
		default:
			return
		}
	}
}

// closePulling disconnects those who take queues, so that a stop does not wait for their commands.
func (all *listeners) closePulling() {
	var pulling []*Listener
	all.mu.Lock()
	for queue, connected := range all.byQueue {
		if queue.Destination != "" {
			pulling = append(pulling, connected...)
		}
	}
	all.mu.Unlock()
	for _, l := range pulling {
		l.Close()
	}
}

func (all *listeners) count(queue dispatch.Queue) int {
	all.mu.Lock()
	defer all.mu.Unlock()
	return len(all.byQueue[queue])
}

// offer hands a delivery to the least busy of a queue's listeners, and waits for its answer however long that takes.
func (all *listeners) offer(ctx context.Context, queue dispatch.Queue, offer Offer) (domain.Answer, error) {
	key, answered := offerKey{offer.ID, offer.Attempt}, make(chan domain.Answer, 1)
	all.mu.Lock()
	if len(all.byQueue[queue]) == 0 {
		all.mu.Unlock()
		return domain.Answer{}, errListenerLeft
	}
	l := slices.MinFunc(all.byQueue[queue], func(a, b *Listener) int { return len(a.awaited) - len(b.awaited) })
	l.awaited[key] = answered
	all.mu.Unlock()
	defer l.Answer(offer.ID, offer.Attempt, domain.Answer{}) // so that it is no longer awaited
	for offers := l.offers; ; {
		select {
		case offers <- offer:
			offers = nil
		case answer := <-answered:
			return answer, nil
		case <-l.left:
			if len(answered) == 0 {
				return domain.Answer{}, errListenerLeft
			}
		case <-ctx.Done():
			return domain.Answer{}, ctx.Err()
		}
	}
}

// copyOf returns a request as those who listen to its webhook get it, or nil if nobody does.
func (all *listeners) copyOf(request *Request) *domain.Relayed {
	if all.copying.Load() == 0 || all.count(queueOf(request.Mint.Account, request.Mint.Target)) == 0 {
		return nil
	}
	relayed := request.payloadAsSent().Relayed()
	relayed.Body = bytes.Clone(relayed.Body)
	return &relayed
}

// sendCopy gives the listeners a copy of the request that the batch has just accepted, once that is durable.
func (all *listeners) sendCopy(tx *eventstore.Tx, queue dispatch.Queue, position uint64, request domain.Relayed) {
	offer := Offer{ID: tx.DeliveryID(position), Relayed: request}
	offer.Identify(offer.ID, 1)
	tx.OnDurable(func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		for _, l := range all.byQueue[queue] {
			if len(l.offers) < maxOffers && all.copyBytes.TryTake(queue.Account, offer.Size()) {
				l.offers <- offer
			} else {
				l.missed.Add(1)
			}
		}
	})
}
