package control

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
)

const (
	catchUpInterval = 10 * time.Minute
	// catchUpPatience is how long the operation waits for its pass. A longer one goes on after the answer.
	catchUpPatience = 20 * time.Second
)

// CatchUpService asks GitHub to redeliver what never arrived from the hooks that were applied.
//
// A pass checks one webhook's hooks, and then asks for what they missed. A webhook has one pass at a time. What
// keeps a delivery from running twice is all in the log, so a pass may be cut short anywhere.
type CatchUpService struct {
	*core
	integrations *IntegrationService
	troubles     *catchUpTroubles

	alive   context.Context
	running sync.WaitGroup

	mu sync.Mutex
	// passes has each webhook's latest pass, by handle.
	passes map[string]*catchUpPass
	// turns has a channel for each account, which is full while a request is made for it. GitHub wants them one by one.
	turns map[string]chan struct{}
}

func newCatchUpService(integrations *IntegrationService) *CatchUpService {
	return &CatchUpService{
		core: integrations.core, integrations: integrations,
		passes: map[string]*catchUpPass{}, turns: map[string]chan struct{}{},
	}
}

// Start catches up in the background, at once and then from time to time. stop returns when no pass is running.
func (c *CatchUpService) Start(logger *slog.Logger) (stop func()) {
	var cancel context.CancelFunc
	c.alive, cancel = context.WithCancel(context.Background())
	c.troubles = newCatchUpTroubles(logger)
	// Which hooks there are is settled now. Only the passes wait for GitHub.
	c.sweep()
	c.running.Go(func() {
		for pause(c.alive, catchUpInterval) == nil {
			c.sweep()
		}
	})
	return func() {
		c.mu.Lock()
		cancel()
		c.mu.Unlock()
		c.running.Wait()
	}
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// sweep begins a pass for each applied webhook that has none under way.
func (c *CatchUpService) sweep() {
	owners := map[string]*domain.Account{}
	c.config.Projections.Catalog.Read(func(catalog *domain.Catalog) {
		for _, account := range catalog.Accounts.Of("") {
			for _, pkg := range catalog.Packages.Of(account.ID) {
				for _, mint := range catalog.Mints.Of(pkg.ID) {
					if mint.Enabled && pkg.Release.Webhook(mint.Webhook) != nil && len(appliedHooks(catalog, mint.Handle)) > 0 {
						owners[mint.Handle] = account
					}
				}
			}
		}
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.passes, func(handle string, p *catchUpPass) bool { return owners[handle] == nil && p.ended() })
	for handle, account := range owners {
		if last := c.passes[handle]; last == nil || last.ended() {
			// The server acts on its own here, so its events have no actor.
			c.begin(&catchUpPass{caller: Caller{Account: account, Kind: domain.AgentToken}, handle: handle})
		}
	}
}

func appliedHooks(catalog *domain.Catalog, handle string) []*domain.AppliedHook {
	return slices.DeleteFunc(catalog.AppliedHooks.Of(handle), func(h *domain.AppliedHook) bool { return h.RemoteID == "" })
}

// begin runs a pass, after ending the one before it. The caller holds mu.
func (c *CatchUpService) begin(p *catchUpPass) bool {
	if c.alive.Err() != nil {
		return false
	}
	account, last := p.caller.Account.ID, c.passes[p.handle]
	if c.turns[account] == nil {
		c.turns[account] = make(chan struct{}, 1)
	}
	ctx, cancel := context.WithCancel(c.alive)
	p.CatchUpService, p.turn, p.cancel, p.done = c, c.turns[account], cancel, make(chan struct{})
	p.settled = map[string]time.Time{}
	c.passes[p.handle] = p
	c.running.Go(func() {
		defer close(p.done)
		defer cancel()
		if last != nil {
			last.cancel()
			<-last.done
			p.settled, p.nextAsk = last.settled, last.nextAsk
		}
		p.run(ctx)
	})
	return true
}

// CatchUp names a webhook that has been applied.
type CatchUp struct {
	WebhookRef
	// Refused also asks for what was refused on purpose, as with a wrong signature or while the webhook was disabled.
	Refused bool `json:"refused,omitzero"`
}

// CaughtUp is what was found at each of a webhook's hooks.
type CaughtUp struct {
	Hooks []HookCaughtUp `json:"hooks"`
	// Running says that the server is not done yet, and goes on.
	Running bool `json:"running"`
}

// HookCaughtUp sorts the deliveries that GitHub lists as failed. It holds no URL and no secret.
type HookCaughtUp struct {
	Repository string `json:"repository"`
	RemoteID   string `json:"remote_id"`
	// Missed never arrived, and Asked is for how many of them GitHub has been asked so far.
	Missed int `json:"missed"`
	Asked  int `json:"asked"`
	// Arrived are here all the same.
	Arrived int `json:"arrived"`
	// Waiting may still be on their way, or are backing off.
	Waiting int `json:"waiting"`
	Refused int `json:"refused"`
	// Unsure came about when a delivery did whose GUID was not recorded, so they may be here.
	Unsure int     `json:"unsure"`
	Error  *string `json:"error"`
}

// Now catches a webhook up without waiting for its turn or for a backoff. A failure at GitHub is a result, not an error.
func (c *CatchUpService) Now(ctx context.Context, caller Caller, in CatchUp) (CaughtUp, error) {
	if in.Refused {
		if err := caller.mustOwn("ask for deliveries that were refused"); err != nil {
			return CaughtUp{}, err
		}
	}
	handle, err := read(c.core, func(catalog *domain.Catalog) (string, error) {
		d, err := findMinted(catalog, caller, in.WebhookRef)
		switch {
		case err != nil:
			return "", err
		case len(appliedHooks(catalog, d.mint.Handle)) == 0:
			return "", domain.NotFound("%s has not been applied to a repository: run `hookwell webhook apply %s %[1]s --repo OWNER/REPO`",
				d.webhook.Name, d.pkg.Release.KodyID)
		}
		return d.mint.Handle, checkEnabled(d)
	})
	if err != nil {
		return CaughtUp{}, err
	}
	p := &catchUpPass{caller: caller, handle: handle, bidden: true, withRefused: in.Refused}
	c.mu.Lock()
	begun := c.begin(p)
	c.mu.Unlock()
	if !begun {
		return CaughtUp{}, domain.Errorf(domain.CodeUnavailable, "the server is stopping: it catches up when it starts")
	}
	select {
	case <-p.done:
	case <-time.After(catchUpPatience):
	case <-ctx.Done():
	}
	return p.result()
}

func checkEnabled(d declared) error {
	if d.mint.Enabled {
		return nil
	}
	return domain.Errorf(domain.CodeConflict, "%s is disabled: run `hookwell webhook enable %s %[1]s` first",
		d.webhook.Name, d.pkg.Release.KodyID)
}
