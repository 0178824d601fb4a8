package hooks

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/runtime/hostcall/fetch"
)

const (
	maxKeySets     = 256
	maxKeySetBytes = 256 << 10
	keySetTimeout  = 5 * time.Second
	// A key set is fetched again after keySetFresh. While that fails, its keys serve until keySetUsable.
	keySetFresh  = time.Hour
	keySetUsable = 24 * time.Hour
	// Anyone with the URL can name a key that a set lacks, so a set's fetches are spaced out after the first few.
	keySetInterval = 2 * time.Second
	keySetBurst    = 3
)

// keySets fetches and keeps the JWKS documents that verify JWTs. It fetches as the package's exports would: from
// allowed hosts only, and through the same guard on addresses.
type keySets struct {
	client  *fetch.Client
	entries *lru.Cache[keySetKey, *keySetEntry]
}

// keySetKey has the allowed hosts in it, so that a change to them holds at once.
type keySetKey struct{ pkg, url, hosts string }

type keySetEntry struct {
	fetching sync.Mutex
	fetches  *rate.Limiter
	state    atomic.Pointer[keySetState]
}

// keySetState is the keys of the last fetch that succeeded, and the error of the last one if it did not.
type keySetState struct {
	keys      *sender.KeySet
	fetchedAt time.Time
	err       error
}

func newKeySets() *keySets {
	entries, _ := lru.New[keySetKey, *keySetEntry](maxKeySets) // fails only for a size below 1
	return &keySets{fetch.NewClient(), entries}
}

func (s *keySetState) serves(keyID string, now time.Time, maxAge time.Duration) bool {
	return s.keys.Has(keyID) && now.Sub(s.fetchedAt).Abs() < maxAge
}

// get returns the keys to verify a token with. It fails when it cannot tell whether the issuer has the token's key.
func (k *keySets) get(pkg *domain.Package, url, keyID string, now time.Time) (*sender.KeySet, error) {
	entry := k.entry(keySetKey{pkg.ID, url, strings.Join(pkg.AllowedHosts, " ")})
	before := entry.state.Load()
	switch {
	case before.serves(keyID, now, keySetFresh):
		return before.keys, nil
	case !before.serves(keyID, now, keySetUsable):
		entry.fetching.Lock()
	case !entry.fetching.TryLock():
		return before.keys, nil
	}
	defer entry.fetching.Unlock()
	// Those who waited for a fetch take its result.
	state := entry.state.Load()
	if state == before && entry.fetches.AllowN(now, 1) {
		keys, err := k.fetch(pkg, url)
		if state = (&keySetState{keys, now, nil}); err != nil {
			state = &keySetState{before.keys, before.fetchedAt, err}
		}
		entry.state.Store(state)
	}
	if state.err != nil && !state.serves(keyID, now, keySetUsable) {
		return nil, state.err
	}
	return state.keys, nil
}

func (k *keySets) entry(key keySetKey) *keySetEntry {
	if entry, kept := k.entries.Get(key); kept {
		return entry
	}
	entry := &keySetEntry{fetches: rate.NewLimiter(rate.Every(keySetInterval), keySetBurst)}
	entry.state.Store(&keySetState{})
	if earlier, kept, _ := k.entries.PeekOrAdd(key, entry); kept {
		return earlier
	}
	return entry
}

func (k *keySets) fetch(pkg *domain.Package, url string) (*sender.KeySet, error) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), keySetTimeout, fmt.Errorf("no answer in %v", keySetTimeout))
	defer cancel()
	// A redirect could lead from https to http.
	response, err := k.client.Session(pkg.ID, hostsOnly{pkg}, &fetch.Effects{}).Do(ctx, fetch.Request{URL: url, Redirect: "error"})
	switch {
	case err != nil:
		return nil, err
	case response.Status != http.StatusOK:
		return nil, fmt.Errorf("its server answered %d", response.Status)
	case len(response.Body) > maxKeySetBytes:
		return nil, fmt.Errorf("it is over %d KiB", maxKeySetBytes>>10)
	}
	return sender.ParseKeySet(response.Body)
}

// hostsOnly implements fetch.Grants with a package's hosts and none of its secrets.
type hostsOnly struct{ pkg *domain.Package }

func (g hostsOnly) Name() string                                           { return g.pkg.Release.KodyID }
func (g hostsOnly) Hosts() []string                                        { return g.pkg.AllowedHosts }
func (g hostsOnly) Secret(string) ([]byte, uint64, domain.Approvals, bool) { return nil, 0, nil, false }
