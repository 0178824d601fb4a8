package control

import (
	"cmp"
	"context"
	"crypto/subtle"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/hookwell/hookwell/domain"
)

// maxThrottled bounds the addresses, names and browsers whose failures are remembered.
const maxThrottled = 65536

// LoginService manages passwords and one-time links, and signs people in.
type LoginService struct {
	*core
	hasher hasher
	// spending is locked from checking a link until it is spent.
	spending sync.Mutex

	mu sync.Mutex
	// forgiven is, by allowance, when all its failures will have been forgiven.
	forgiven *simplelru.LRU[string, time.Time]
}

func newLoginService(c *core) *LoginService {
	forgiven, _ := simplelru.NewLRU[string, time.Time](maxThrottled, nil) // fails only for a size below 1
	return &LoginService{core: c, hasher: hasher{turn: make(chan struct{}, 1)}, forgiven: forgiven}
}

// allowance lets a burst of sign-ins fail, and forgives one every so often.
type allowance struct {
	key   string
	burst time.Duration
	every time.Duration
}

// spend counts a failure against every allowance or, if one has no room, against none, and says how long to wait.
func (c *LoginService) spend(now time.Time, allowances []allowance) (wait time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	debts := make([]time.Duration, len(allowances))
	for i, a := range allowances {
		forgiven, _ := c.forgiven.Get(a.key)
		debts[i] = max(forgiven.Sub(now), 0) + a.every
		wait = max(wait, debts[i]-a.burst*a.every)
	}
	if wait == 0 {
		for i, a := range allowances {
			c.forgiven.Add(a.key, now.Add(debts[i]))
		}
	}
	return wait
}

func (c *LoginService) refund(allowances []allowance) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, a := range allowances {
		if forgiven, found := c.forgiven.Get(a.key); found {
			c.forgiven.Add(a.key, forgiven.Add(-a.every))
		}
	}
}

// Attempt is a try at signing in.
type Attempt struct {
	Name, Password string
	Address        netip.Addr
	// Browser is the Login.Browser of an earlier sign-in, if there was one.
	Browser string
}

// Login is a sign-in that succeeded.
type Login struct {
	// Session is for Resume, and never leaves the server.
	Session string
	// Browser, kept in a cookie, marks a browser as one that has known the password.
	Browser string
}

// Throttled is the refusal of an Attempt that was not looked at.
type Throttled struct {
	error
	Wait time.Duration
}

func (t *Throttled) Unwrap() error { return t.error }

// SignIn checks a password, and records the sign-in.
func (c *LoginService) SignIn(ctx context.Context, in Attempt) (Login, error) {
	account, err := c.check(ctx, in)
	if err != nil {
		return Login{}, err
	}
	if err := c.logFailuresOf(account); err != nil {
		return Login{}, err
	}
	return c.loginOf(account), c.note(ctx, signedIn(account), &domain.SignedIn{Address: addressText(in.Address)})
}

// SignOut records that the caller ends their session.
func (c *LoginService) SignOut(ctx context.Context, caller Caller) error {
	return c.note(ctx, caller, &domain.SignedOut{})
}

// signedIn returns the owner of an account as a caller in the pages.
func signedIn(account *domain.Account) Caller {
	return Caller{Account: account, Actor: account.ID, Kind: domain.OwnerToken}
}

// check returns the account whose password an attempt has. Failures are limited by address and by name. A browser that
// has signed in before has an allowance of its own instead, so that a stranger's guesses cannot shut the owner out.
func (c *LoginService) check(ctx context.Context, in Attempt) (*domain.Account, error) {
	account, _ := read(c.core, func(catalog *domain.Catalog) (*domain.Account, error) { return findUser(catalog, in.Name) })
	allowances := []allowance{
		{"address " + network(in.Address), 10, 6 * time.Second},
		{fmt.Sprintf("name %.40s", userName(in.Name)), 30, 2 * time.Second},
	}
	if account != nil && subtle.ConstantTimeCompare([]byte(in.Browser), []byte(c.loginOf(account).Browser)) == 1 {
		allowances = []allowance{{"browser " + account.ID, 10, 6 * time.Second}}
	}
	if wait := c.spend(c.config.Store.Now(), allowances); wait > 0 {
		wait = wait.Truncate(time.Second) + time.Second
		refusal := domain.Errorf(domain.CodeUnavailable, "too many sign-ins have failed: try again in %v", wait)
		return nil, cmp.Or(c.countFailure(account, in.Address, true), error(&Throttled{refusal, wait}))
	}
	right, err := c.isPassword(ctx, account, in.Password)
	if err != nil {
		return nil, err
	}
	if !right {
		return nil, cmp.Or(c.countFailure(account, in.Address, false), errWrongPassword)
	}
	c.refund(allowances)
	return account, nil
}

var errWrongPassword = domain.Errorf(domain.CodeUnauthorized, "the user name or the password is wrong")

// countFailure counts a failed sign-in for an account, which may be nil.
func (c *LoginService) countFailure(account *domain.Account, from netip.Addr, throttled bool) error {
	id := noSuchUser
	if account != nil {
		id = account.ID
	}
	return c.logFailures(c.failures.count(id, from, throttled, c.config.Store.Now()))
}

// network returns what one client controls: an IPv4 address, or the first half of an IPv6 one.
func network(address netip.Addr) string {
	if address = address.Unmap(); address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}

// sessionOf changes with the password, which is how a new password ends every session.
func sessionOf(account *domain.Account) string {
	return fmt.Sprint(account.ID, " ", account.PasswordSetAt.UnixMilli())
}

func (c *LoginService) loginOf(account *domain.Account) Login {
	session := sessionOf(account)
	return Login{session, c.config.Store.Vault.Digest("browser", []byte(session))}
}

// Resume returns the owner of a Login.Session, unless they have since been removed or have another password.
func (c *LoginService) Resume(session string) (caller Caller, valid bool) {
	id, _, _ := strings.Cut(session, " ")
	account := c.account(id)
	if account == nil || sessionOf(account) != session {
		return Caller{}, false
	}
	return signedIn(account), true
}

func (c *LoginService) account(id string) (account *domain.Account) {
	c.config.Projections.Catalog.Read(func(catalog *domain.Catalog) { account = catalog.Accounts.ByID(id) })
	return account
}
