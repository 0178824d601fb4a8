package control

import (
	"context"
	"sync"

	"github.com/hookwell/hookwell/domain"
)

// maxAtOnce bounds each kind of slow work that one account has under way: builds, publishes and snippets.
const maxAtOnce = 8

// underWay counts one kind of work, by account.
type underWay struct {
	mu        sync.Mutex
	byAccount map[string]*accountWork
}

type accountWork struct {
	count int
	turn  chan struct{} // has an element while one of them has its turn
}

func (u *underWay) enter(caller Caller, what string) (leave func(), err error) {
	_, leave, err = u.join(caller.Account.ID, what)
	return leave, err
}

// takeTurn is enter for work that an account does one at a time. What all accounts share of it is then taken by each
// in turn, and one account's work that is slow holds up only its own.
func (u *underWay) takeTurn(ctx context.Context, caller Caller, what string) (leave func(), err error) {
	work, quit, err := u.join(caller.Account.ID, what)
	if err != nil {
		return nil, err
	}
	select {
	case work.turn <- struct{}{}:
		return func() {
			<-work.turn
			quit()
		}, nil
	case <-ctx.Done():
		quit()
		return nil, ctx.Err()
	}
}

func (u *underWay) join(account, what string) (work *accountWork, quit func(), err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.byAccount == nil {
		u.byAccount = map[string]*accountWork{}
	}
	if work = u.byAccount[account]; work == nil {
		work = &accountWork{turn: make(chan struct{}, 1)}
		u.byAccount[account] = work
	}
	if work.count >= maxAtOnce {
		return nil, nil, domain.Errorf(domain.CodeUnavailable,
			"an account may have %d %s under way: try again when one has ended", maxAtOnce, what)
	}
	work.count++
	return work, func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		if work.count--; work.count == 0 {
			delete(u.byAccount, account)
		}
	}, nil
}
