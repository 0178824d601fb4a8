package control

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/share"
	"github.com/hookwell/hookwell/runtime/delivery"
)

const (
	// ListenHeartbeat is how often each end of a listener's connection shows the other that it is there, and
	// ListenSilence is how long each waits for that. A laptop that sleeps closes nothing.
	ListenHeartbeat = 10 * time.Second
	ListenSilence   = 35 * time.Second
	// maxListeners is how many the accounts share.
	maxListeners = 256
	// maxAnswerError bounds what a listener says went wrong.
	maxAnswerError = 1 << 10
)

// ListenService hands a webhook's deliveries to those who connect for them.
type ListenService struct {
	*core
	shares      *share.Pool
	mu          sync.Mutex
	connections map[string]*listening
}

func newListenService(c *core) *ListenService {
	return &ListenService{
		core: c, shares: share.NewPool(maxListeners, c.config.Store.Accounts), connections: map[string]*listening{},
	}
}

// listening is one listener's connection. silence ends it.
type listening struct {
	*delivery.Listener
	account, actor string
	silence        *time.Timer
}

// Listening names what to listen to: a pull destination's queue or, with none, copies of a webhook's requests.
type Listening struct {
	WebhookRef
	Destination string `json:"destination,omitempty"`
}

// Heard is one line of a listener's connection. One that is empty is a heartbeat.
type Heard struct {
	// The first line names the connection, and says how many deliveries may be in hand at once.
	Listener    string `json:"listener,omitempty"`
	Concurrency int    `json:"concurrency,omitzero"`

	Delivery *delivery.Offer `json:"delivery,omitzero"`
	// Missed counts the copies that were dropped because the listener had fallen behind.
	Missed int `json:"missed,omitzero"`
}

// mayListen returns the target that the caller asks for, with how many of its deliveries may be in hand at once.
func mayListen(catalog *domain.Catalog, caller Caller, in Listening) (target domain.Target, concurrency int, err error) {
	if err := catalog.CheckActor(caller.Actor); err != nil {
		return target, 0, err
	}
	if caller.Kind != domain.ListenToken {
		if err := caller.mustOwn("listen to deliveries"); err != nil {
			return target, 0, err
		}
	}
	d, err := findWebhook(catalog, caller, in.WebhookRef)
	// A listen token learns nothing of the account's other webhooks, not even whether they exist.
	if caller.Kind == domain.ListenToken && (err != nil || caller.Scope != d.scope()) {
		return target, 0, domain.Errorf(domain.CodeForbidden, "the token is for another webhook, or for one that is gone")
	}
	if err != nil {
		return target, 0, err
	}
	if target = d.target(); in.Destination == "" {
		return target, 1, nil
	}
	destination := d.webhook.Destination(strings.ToLower(in.Destination))
	if destination == nil || !destination.Pull {
		return target, 0, noPullDestination(d.webhook, in.Destination)
	}
	target.Destination = destination.Name
	return target, max(destination.Concurrency, 1), nil
}

func (d declared) scope() domain.TokenScope {
	return domain.TokenScope{Package: d.pkg.ID, Webhook: d.webhook.Name}
}

// target has no handle until the webhook is minted.
func (d declared) target() domain.Target {
	if d.mint != nil {
		return d.mint.Target
	}
	return domain.Target{Package: d.pkg.ID, Webhook: d.webhook.Name}
}

func noPullDestination(webhook *manifest.Webhook, name string) error {
	advice := `declare one in its "forward", as {"name": "box", "pull": true}`
	for _, destination := range webhook.Forward {
		if destination.Pull {
			advice = "it has " + destination.Name
		}
	}
	return domain.NotFound("%s has no pull destination %.100q: %s", webhook.Name, name, advice)
}

// Open yields a listener's deliveries until ctx ends, the listener falls silent, or it may no longer have them.
func (c *ListenService) Open(ctx context.Context, caller Caller, in Listening, yield func(Heard) error) error {
	if !c.shares.TryTake(caller.Account.ID, 1) {
		return domain.Errorf(domain.CodeUnavailable, "the account has its share of the server's %d listeners", maxListeners)
	}
	defer c.shares.Give(caller.Account.ID, 1)
	var target domain.Target
	first := Heard{Listener: newID("lsn")}
	err := c.change(ctx, caller, func(w change) (err error) {
		if target, first.Concurrency, err = mayListen(w.Catalog, caller, in); err == nil {
			w.record(&domain.ListenerConnected{Target: target})
		}
		return err
	})
	if err != nil {
		return err
	}
	listener, err := c.config.Deliveries.Listen(caller.Account.ID, target)
	if err != nil {
		return err
	}
	defer c.register(first.Listener, caller, listener)()
	in.Package = target.Package // a later package of the same name is another
	return relay(ctx, listener, first, func(line Heard) error {
		concurrency, err := read(c.core, func(catalog *domain.Catalog) (concurrency int, err error) {
			_, concurrency, err = mayListen(catalog, caller, in)
			return concurrency, err
		})
		if err == nil && concurrency != first.Concurrency {
			err = domain.Errorf(domain.CodeUnavailable, "the destination's concurrency has changed")
		}
		if err != nil {
			return err
		}
		return yield(line)
	})
}

// register lets Answer find a listener, until the function that it returns closes that.
func (c *ListenService) register(id string, caller Caller, listener *delivery.Listener) (closeListener func()) {
	connection := &listening{listener, caller.Account.ID, caller.Actor, time.AfterFunc(ListenSilence, listener.Close)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.connections[id] = connection
	return func() {
		c.mu.Lock()
		delete(c.connections, id)
		c.mu.Unlock()
		connection.silence.Stop()
		listener.Close()
	}
}

func relay(ctx context.Context, listener *delivery.Listener, first Heard, yield func(Heard) error) error {
	heartbeat := time.NewTicker(ListenHeartbeat)
	defer heartbeat.Stop()
	err := yield(first)
	for err == nil {
		select {
		case offer := <-listener.Offers():
			err = yield(Heard{Delivery: &offer, Missed: listener.Missed()})
			listener.Sent(offer)
		case <-heartbeat.C:
			err = yield(Heard{Missed: listener.Missed()})
		case <-listener.Left():
			err = domain.Errorf(domain.CodeUnavailable, "the server is stopping, or has not heard from the listener")
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// ListenerAnswer says what came of one attempt at a delivery. With no ID it is only a heartbeat.
type ListenerAnswer struct {
	Listener string `json:"listener"`
	ID       string `json:"id,omitempty"`
	Attempt  int    `json:"attempt,omitzero"`
	domain.Answer
}

// Answered says whether an attempt was still waiting for its answer.
type Answered struct {
	Awaited bool `json:"awaited"`
}

// Answer takes word from a listener.
func (c *ListenService) Answer(_ context.Context, caller Caller, in ListenerAnswer) (Answered, error) {
	c.mu.Lock()
	connection := c.connections[in.Listener]
	c.mu.Unlock()
	switch {
	case connection == nil || connection.account != caller.Account.ID || connection.actor != caller.Actor:
		return Answered{}, domain.NotFound("the listener is not connected")
	case in.Status != 0 && (in.Status < 100 || in.Status > 999):
		return Answered{}, domain.Invalid("%d is not an HTTP status", in.Status)
	case len(in.Output) > domain.MaxAnswerOutput || len(in.Error) > maxAnswerError:
		return Answered{}, domain.Invalid("an answer may have %d bytes of output and %d of error",
			domain.MaxAnswerOutput, maxAnswerError)
	}
	connection.silence.Reset(ListenSilence)
	return Answered{connection.Answer(in.ID, in.Attempt, in.Answer)}, nil
}

// listenScope returns the scope of a listen token for a webhook that is given as PKG/NAME.
func listenScope(catalog *domain.Catalog, caller Caller, text string) (domain.TokenScope, error) {
	slash := strings.LastIndexByte(text, '/') // a package's full name has one too
	if slash <= 0 {
		return domain.TokenScope{}, domain.Invalid("a listen token is for one webhook, given as PKG/NAME")
	}
	d, err := findWebhook(catalog, caller, WebhookRef{text[:slash], text[slash+1:]})
	if err != nil {
		return domain.TokenScope{}, err
	}
	return d.scope(), nil
}

// scopeText undoes listenScope. A token of another kind has none.
func scopeText(catalog *domain.Catalog, scope domain.TokenScope) string {
	if pkg := catalog.Packages.ByID(scope.Package); pkg != nil {
		return pkg.Release.KodyID + "/" + scope.Webhook
	} else if scope.Package != "" {
		return "a removed package"
	}
	return ""
}
