package logtest

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
)

const (
	actor = "local"
	// maxRunning is how many deliveries may wait for their outcome at once.
	maxRunning = 8
	// deliveriesPerAction is how rare an owner's action is.
	deliveriesPerAction = 200
)

// Webhooks returns what every package declares: "github" takes delivery ids, retries and keeps bodies,
// "orders" is sync and takes callers' keys, and "ping" takes no key.
func Webhooks() []manifest.Webhook {
	webhook := func(name, mode string, attempts, retainDays int) manifest.Webhook {
		return manifest.Webhook{
			Name: name, Export: "./handle", ResponseMode: mode, InputMode: manifest.Request, ResponseFormat: manifest.FormatJSON,
			RateLimitPerMinute: 600, Retry: manifest.Retry{MaxAttempts: attempts}, RetainDays: retainDays,
		}
	}
	return []manifest.Webhook{webhook("github", manifest.Ack, 2, 7), webhook("orders", manifest.Sync, 1, 0), webhook("ping", manifest.Ack, 1, 0)}
}

// module stands in for every package's code.
var module = []byte("not a module")

type generator struct {
	random   *rand.Rand
	yield    func(Entry) bool
	stopped  bool
	now      time.Time
	position uint64
	catalog  domain.Catalog
	rates    domain.Rates
	hooks    []*hook
	running  []run
}

// hook is a minted webhook.
type hook struct {
	domain.Target
	account  string
	declared manifest.Webhook
	// delivered is the latest delivery that succeeded under a key, for a duplicate to repeat.
	delivered   *domain.RunFinished
	deliveredAt time.Time
}

// run is an attempt that has yet to end, or to be queued again once it is due.
type run struct {
	hook *hook
	domain.RunFinished
	due time.Time
}

// Generate yields a plan's events in order, until yield returns false.
func Generate(plan Plan, yield func(Entry) bool) {
	plan.fillDefaults()
	start := plan.End.Add(-plan.Span)
	g := &generator{random: rand.New(rand.NewPCG(plan.Seed, 0)), yield: yield, rates: domain.Rates{}}
	g.advance(start)
	for account := range plan.Accounts {
		g.setUp(account+1, plan.Packages)
	}
	for i := 0; i < plan.Deliveries && !g.stopped; i++ {
		g.advance(start.Add(time.Duration(float64(plan.Span) * (float64(i) + g.random.Float64()) / float64(plan.Deliveries+1))))
		// Traffic is uneven: the first webhooks get the most.
		h := g.hooks[min(g.random.IntN(len(g.hooks)), g.random.IntN(len(g.hooks)))]
		if g.random.IntN(deliveriesPerAction) == 0 {
			g.act(h)
		}
		g.request(h)
		g.work(g.random.IntN(maxRunning), true)
	}
	g.advance(plan.End)
	g.work(0, false)
}

func (g *generator) advance(to time.Time) { g.now = to.UTC().Truncate(time.Millisecond) }

func (g *generator) emit(account, actor string, data domain.EventData) uint64 {
	g.position++
	g.catalog.Apply(&domain.Event{Position: g.position, Time: g.now, Account: account, Actor: actor, Data: data})
	if key, spends := domain.RateSpend(data); spends {
		g.rates.Spend(key, g.now)
	}
	g.stopped = g.stopped || !g.yield(Entry{Time: g.now, Account: account, Actor: actor, Data: data})
	return g.position
}

func (g *generator) digest() string {
	return hex.EncodeToString(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), g.random.Uint64()), g.random.Uint64()))
}

func (g *generator) commitment() domain.Commitment { return sha256.Sum256([]byte(g.digest())) }

func (g *generator) id(prefix string) string { return prefix + "_" + g.digest()[:16] }

func (g *generator) setUp(number, packages int) {
	account, name := g.id("acc"), fmt.Sprintf("user-%d", number)
	if number == 1 {
		name = "me"
	}
	if number == 1 {
		g.emit(account, "", &domain.AccountCreated{Name: name, Operator: true})
	} else {
		g.emit(account, actor, &domain.AccountCreated{Name: name})
	}
	g.emit(account, actor, &domain.SecretSet{Name: "signing-key"})
	for i := range packages {
		pkg, kodyID := g.id("pkg"), fmt.Sprintf("package-%d", i+1)
		g.publish(account, pkg, domain.Release{Name: "@" + name + "/" + kodyID, KodyID: kodyID, Webhooks: Webhooks()})
		for _, declared := range Webhooks() {
			h := &hook{Target: domain.Target{Package: pkg, Webhook: declared.Name, Handle: g.id("whh")}, account: account, declared: declared}
			g.hooks = append(g.hooks, h)
			g.emit(account, actor, &domain.WebhookMinted{Target: h.Target, Digest: g.digest()})
			g.emit(account, actor, &domain.URLRevealed{Target: h.Target})
		}
	}
}

func (g *generator) publish(account, pkg string, previous domain.Release) {
	previous.Version++
	previous.Programs = map[string]domain.Program{"./handle": {Module: domain.ModuleHash(module)}}
	g.emit(account, actor, &domain.PackagePublished{Package: pkg, Release: previous})
}

func (g *generator) release(h *hook) *domain.Release {
	return g.catalog.Packages.ByID(h.Package).Release
}

func (g *generator) act(h *hook) {
	switch g.random.IntN(4) {
	case 0:
		g.publish(h.account, h.Package, *g.release(h))
	case 1:
		g.emit(h.account, actor, &domain.URLRotated{Target: h.Target, Digest: g.digest(), PreviousUntil: g.now.Add(domain.RotationOverlap)})
		g.emit(h.account, "web", &domain.URLRevealed{Target: h.Target})
	case 2:
		g.emit(h.account, "web", &domain.WebhookDisabled{Target: h.Target})
		g.emit(h.account, "web", &domain.WebhookEnabled{Target: h.Target})
	default:
		g.emit(h.account, actor, &domain.SecretSet{Name: "signing-key"})
	}
}

// request adds one row of history.
func (g *generator) request(h *hook) {
	size, dice := 200+g.random.IntN(12_000), g.random.IntN(1000)
	var data domain.EventData
	switch {
	case dice < 30:
		data = &domain.DeliveryRejected{Target: h.Target, Bytes: size, Status: http.StatusUnauthorized, Reason: "invalid_signature"}
	case dice < 32:
		data = &domain.HandshakeAnswered{Target: h.Target, Bytes: size, Status: http.StatusOK, Signed: true}
	default:
		data = g.received(h, size, dice < 70)
	}
	if key, _ := domain.RateSpend(data); dice >= 995 || g.rates.Wait(key, h.declared.RateLimitPerMinute, g.now) > 0 {
		count := 1 + g.random.IntN(20)
		data = &domain.DeliveriesThrottled{Target: h.Target, Added: count, Count: count}
	}
	position := g.emit(h.account, "", data)
	if d, is := data.(*domain.DeliveryReceived); is && d.DuplicateOf == 0 {
		g.running = append(g.running, run{hook: h, RunFinished: domain.RunFinished{Target: h.Target, Delivery: position, Attempt: 1, Version: d.Version, Idempotency: d.Idempotency}})
	}
}

func (g *generator) received(h *hook, size int, repeat bool) *domain.DeliveryReceived {
	mint := g.catalog.Mints.ByID(h.Handle)
	d := &domain.DeliveryReceived{Target: h.Target, Generation: mint.Generation, Version: g.release(h).Version, Bytes: size}
	d.BodyCommitment = g.commitment()
	copy(d.PayloadTag[:], new(sha256.Sum256(d.BodyCommitment[:]))[:])
	if mint.Open(mint.Generation-1, g.now) && g.random.IntN(4) > 0 {
		d.Generation-- // the sender has yet to learn of the rotation
	}
	if h.declared.ResponseMode == manifest.Ack {
		d.Status = http.StatusAccepted
	}
	switch {
	case repeat && h.delivered != nil && g.now.Sub(h.deliveredAt) < domain.LedgerRetention:
		d.Idempotency, d.DuplicateOf, d.Status = h.delivered.Idempotency, h.delivered.Delivery, max(d.Status, http.StatusOK)
	case h.Webhook == "github":
		d.Key = g.digest()
	case h.Webhook == "orders":
		d.Key, d.Payload = g.digest(), g.digest()
	}
	return d
}

// work ends runs until no more than that many are left, or those that are left are not due.
func (g *generator) work(leave int, mayRetry bool) {
	for i := 0; i < len(g.running) && len(g.running) > leave; {
		r := g.running[i]
		if r.due.After(g.now) && mayRetry {
			i++
			continue
		}
		g.running = slices.Delete(g.running, i, i+1)
		if !r.due.IsZero() {
			g.requeue(&r, "")
		}
		g.finish(r, mayRetry)
	}
}

func (g *generator) requeue(r *run, actor string) {
	if r.Attempt++; actor != "" {
		r.Version = g.release(r.hook).Version
	}
	g.emit(r.hook.account, actor, &domain.DeliveryRequeued{
		Target: r.Target, Delivery: r.Delivery, Attempt: r.Attempt, Version: r.Version, Idempotency: r.Idempotency, Manual: actor != "",
	})
}

func (g *generator) finish(r run, mayFail bool) {
	h, d := r.hook, r.RunFinished
	d.Fuel, d.Micros = 20_000+g.random.Uint64N(400_000), 200+g.random.Int64N(3000)
	if mayFail && g.random.IntN(100) < 4*r.Attempt {
		d.Failure = []domain.Failure{domain.FailureException, domain.FailureException, domain.FailureExit, domain.FailureTimeout}[g.random.IntN(4)]
		d.Status = http.StatusBadGateway
	} else {
		d.Status, d.ResultCommitment = http.StatusOK, g.commitment()
	}
	if d.Failure != "" && d.Attempt < h.declared.Retry.MaxAttempts {
		d.RetryAt = g.now.Add(domain.RetryDelay(d.Attempt))
	} else if h.declared.RetainDays > 0 {
		d.KeptUntil = g.now.AddDate(0, 0, h.declared.RetainDays)
	}
	g.emit(h.account, "", &d)
	switch r.due = d.RetryAt; {
	case !r.due.IsZero():
		g.running = append(g.running, r)
	case d.Failure == "" && d.Key != "":
		h.delivered, h.deliveredAt = &d, g.now
	case d.Failure != "" && !d.KeptUntil.IsZero() && g.random.IntN(3) == 0:
		g.requeue(&r, actor)
		g.running = append(g.running, r)
	}
}
