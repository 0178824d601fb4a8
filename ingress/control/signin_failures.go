package control

import (
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// Strangers cause failed sign-ins, so these are counted. An account's first is an event at once. The gap before its
// next event doubles for as long as they go on, and begins again after two hours without one.
const (
	shortestFailureGap = time.Minute
	longestFailureGap  = time.Hour
	maxFailedAddresses = 5
)

// noSuchUser stands for an account's id where a sign-in named none.
const noSuchUser = ""

// failedSignIns has a tally for each account whose sign-ins have lately failed.
type failedSignIns struct {
	mu      sync.Mutex
	tallies map[string]*failureTally
}

type failureTally struct {
	unlogged domain.SignInsFailed
	// logged is when the last event was made, and gap how long after that the next is due.
	logged time.Time
	gap    time.Duration
}

func (t *failureTally) isDue(now time.Time) bool { return now.Sub(t.logged).Abs() >= t.gap }

// count adds a failure, and returns the account's event if that is due.
func (f *failedSignIns) count(account string, from netip.Addr, throttled bool, now time.Time) map[string]*domain.SignInsFailed {
	f.mu.Lock()
	defer f.mu.Unlock()
	t := f.tallies[account]
	if t == nil {
		t = &failureTally{}
		f.tallies[account] = t
	}
	failed, address := &t.unlogged, addressText(from)
	if failed.Count++; failed.Count == 1 {
		failed.Since, failed.NoSuchUser = now.UTC().Truncate(time.Millisecond), account == noSuchUser
	}
	if throttled {
		failed.Throttled++
	}
	if address != "" && len(failed.Addresses) < maxFailedAddresses && !slices.Contains(failed.Addresses, address) {
		failed.Addresses = append(failed.Addresses, address)
	}
	if !t.isDue(now) {
		return nil
	}
	return map[string]*domain.SignInsFailed{account: t.take(now)}
}

func (t *failureTally) take(now time.Time) *domain.SignInsFailed {
	taken := t.unlogged
	*t = failureTally{logged: now, gap: min(max(2*t.gap, shortestFailureGap), longestFailureGap)}
	return &taken
}

// takeDue returns, by account, the events that are due or that are wanted early.
func (f *failedSignIns) takeDue(now time.Time, early func(account string) bool) map[string]*domain.SignInsFailed {
	f.mu.Lock()
	defer f.mu.Unlock()
	due := map[string]*domain.SignInsFailed{}
	for account, t := range f.tallies {
		switch {
		case t.unlogged.Count > 0 && (t.isDue(now) || early(account)):
			due[account] = t.take(now)
		case t.unlogged.Count == 0 && now.Sub(t.logged) > 2*longestFailureGap:
			delete(f.tallies, account)
		}
	}
	return due
}

// LogFailures records the counts of failed sign-ins that are due or, with all, every one. A server calls it every minute
// and when it stops.
func (c *LoginService) LogFailures(all bool) error {
	return c.logFailures(c.failures.takeDue(c.config.Store.Now(), func(string) bool { return all }))
}

// logFailuresOf records an account's count without waiting, for its owner who signs in or reads the log.
func (c *core) logFailuresOf(owner *domain.Account) error {
	return c.logFailures(c.failures.takeDue(c.config.Store.Now(), func(account string) bool {
		return account == owner.ID || owner.Operator
	}))
}

func (c *core) logFailures(events map[string]*domain.SignInsFailed) error {
	if len(events) == 0 {
		return nil
	}
	return c.config.Projections.Submit(func(tx *eventstore.Tx, state *projections.WriterState) error {
		for _, id := range slices.Sorted(maps.Keys(events)) {
			account := state.Catalog.Accounts.ByID(id)
			if id == noSuchUser {
				account = state.Catalog.Operator()
			}
			if account != nil {
				tx.Append(account.ID, "", events[id])
			}
		}
		return nil
	})
}

// addressText leaves out an IPv6 zone, which a proxy's header could fill with any text.
func addressText(address netip.Addr) string {
	if !address.IsValid() {
		return ""
	}
	return address.Unmap().WithZone("").String()
}
