// Package share hands out what accounts have in common, by the rule of domain.WithinShare.
package share

import (
	"container/list"
	"context"
	"slices"
	"sync"

	"github.com/hookwell/hookwell/domain"
)

// Pool is a semaphore of which each account gets a share. Accounts that wait take turns, and each one's requests are
// met in order. It is safe for concurrent use.
type Pool struct {
	limit    int
	accounts func() int

	mu      sync.Mutex
	total   int
	holders map[string]*holder
	// queue has those with a request that waits, in the order of their turns.
	queue []*holder
}

type holder struct {
	account string
	own     int
	waiting list.List // of *request
}

type request struct {
	amount  int
	granted chan struct{}
}

// NewPool returns a pool of that size. accounts says how many the server has.
//
// A request is met whole if the account is within its share before it, so one request may pass the limit.
func NewPool(limit int, accounts func() int) *Pool {
	return &Pool{limit: limit, accounts: accounts, holders: map[string]*holder{}}
}

// TryTake takes an amount if the account may have it now.
func (p *Pool) TryTake(account string, amount int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.holder(account)
	defer p.forgetIfIdle(h)
	return h.waiting.Len() == 0 && p.take(h, amount)
}

// Take waits until the account may have an amount, and takes it.
func (p *Pool) Take(ctx context.Context, account string, amount int) error {
	p.mu.Lock()
	h := p.holder(account)
	if h.waiting.Len() == 0 {
		if p.take(h, amount) {
			p.forgetIfIdle(h)
			p.mu.Unlock()
			return nil
		}
		p.queue = append(p.queue, h)
	}
	r := &request{amount, make(chan struct{})}
	place := h.waiting.PushBack(r)
	p.mu.Unlock()

	select {
	case <-r.granted:
		return nil
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-r.granted:
		return nil
	default:
	}
	if h.waiting.Remove(place); h.waiting.Len() == 0 {
		p.queue = slices.DeleteFunc(p.queue, func(other *holder) bool { return other == h })
		p.forgetIfIdle(h)
	}
	return context.Cause(ctx)
}

// Has reports whether the account has any of the pool.
func (p *Pool) Has(account string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.holders[account]
	return h != nil && h.own > 0
}

// Give returns an amount that the account has taken.
func (p *Pool) Give(account string, amount int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	giver := p.holder(account)
	giver.own, p.total = giver.own-amount, p.total-amount
	p.forgetIfIdle(giver)
	for i := 0; i < len(p.queue); {
		h := p.queue[i]
		r := h.waiting.Front().Value.(*request)
		if !p.take(h, r.amount) {
			i++
			continue
		}
		close(r.granted)
		h.waiting.Remove(h.waiting.Front())
		if p.queue = slices.Delete(p.queue, i, i+1); h.waiting.Len() > 0 {
			p.queue = append(p.queue, h)
		}
		p.forgetIfIdle(h)
	}
}

func (p *Pool) take(h *holder, amount int) bool {
	within := domain.WithinShare(h.own, p.total, p.limit, p.accounts())
	if within {
		h.own, p.total = h.own+amount, p.total+amount
	}
	return within
}

func (p *Pool) holder(account string) *holder {
	h := p.holders[account]
	if h == nil {
		h = &holder{account: account}
		p.holders[account] = h
	}
	return h
}

func (p *Pool) forgetIfIdle(h *holder) {
	if h.own == 0 && h.waiting.Len() == 0 {
		delete(p.holders, h.account)
	}
}
