// Package control holds each operation of an owner, once. The API, the pages and MCP are thin faces of it.
//
// An operation is a method of one of the services. It takes the Caller and a struct, and returns a struct.
// It sees only the caller's account. Its refusals are *domain.Error, and it returns only when what it changed can be read.
package control

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/share"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/ingress/github"
	"github.com/hookwell/hookwell/projections"
	"github.com/hookwell/hookwell/runtime/delivery"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/fleet"
	"github.com/hookwell/hookwell/runtime/hostcall"
)

// Config holds a Control's parts.
type Config struct {
	Store       *eventstore.Store
	Projections *projections.Set
	Deliveries  *delivery.Service
	Executor    executor.Executor
	// Fleet is nil unless the Executor is a fleet of workers.
	Fleet  *fleet.Fleet
	Calls  *hostcall.Calls
	Origin domain.Origin
	// AdminOrigin returns where browsers reach the pages, such as https://admin.example.com.
	AdminOrigin func() string
	// Ingress reaches this server's ingress.
	Ingress http.RoundTripper
	// JSEngine is the JavaScript engine's file, for what the server builds itself. It may be empty.
	JSEngine   string
	RunTimeout time.Duration
	GitHub     *github.Client
	// Seed, if set, decides the URLs and the generated secrets. It is for a scratch server that keeps nothing else.
	Seed []byte
}

// Control has a service for each kind of thing that an owner acts on. It is safe for concurrent use.
type Control struct {
	Users        *UserService
	Logins       *LoginService
	Tokens       *TokenService
	Packages     *PackageService
	Secrets      *SecretService
	Webhooks     *WebhookService
	Integrations *IntegrationService
	CatchUp      *CatchUpService
	Deliveries   *DeliveryService
	Listen       *ListenService
	Audit        *AuditService
	Server       *ServerService
}

// core is what the services share: the server's parts, and the ways to read and change the catalog.
type core struct {
	config Config
	// Accounts have shares of these. overQuota is the turn of an account at its quota to make a change.
	bundlers, liveViews, overQuota *share.Pool
	failures                       failedSignIns
}

// New returns a Control.
func New(config Config) *Control {
	pool := func(size int) *share.Pool { return share.NewPool(size, config.Store.Accounts) }
	c := &core{config: config, bundlers: pool(maxBundlers), liveViews: pool(maxLiveViews), overQuota: pool(1)}
	c.failures.tallies = map[string]*failureTally{}
	integrations := &IntegrationService{core: c}
	return &Control{
		Users: &UserService{c}, Logins: newLoginService(c), Tokens: &TokenService{c},
		Packages: &PackageService{core: c}, Secrets: &SecretService{c}, Webhooks: &WebhookService{c},
		Integrations: integrations, CatchUp: newCatchUpService(integrations), Deliveries: &DeliveryService{c},
		Audit:  &AuditService{core: c, signer: tree.NewSigner(config.Store), followers: followers{last: map[string]recordedExport{}}},
		Server: &ServerService{c},
		Listen: newListenService(c),
	}
}

// Caller is who asks. Get one from Authenticate or As.
type Caller struct {
	Account *domain.Account
	// Actor is the asker that domain.Catalog.Identify takes. It is empty where the server acts on its own.
	Actor string
	Kind  domain.TokenKind
	// Scope is that of the caller's token, if it has one.
	Scope domain.TokenScope
}

// None is the input or output of an operation that has none.
type None struct{}

// AsAgent returns the caller with no more than an agent's rights.
func (c Caller) AsAgent() Caller {
	if c.Kind == domain.OwnerToken {
		c.Kind = domain.AgentToken
	}
	return c
}

// MustManage refuses a token that is made for one narrow job, and so is neither an owner's nor an agent's.
func (c Caller) MustManage() error {
	switch c.Kind {
	case domain.OwnerToken, domain.AgentToken:
		return nil
	case domain.AuditorToken:
		return domain.Errorf(domain.CodeForbidden, "an auditor token only reads the log")
	case domain.ListenToken:
		return domain.Errorf(domain.CodeForbidden, "a listen token only listens to its webhook")
	}
	return domain.Errorf(domain.CodeForbidden, "a worker token only takes runs")
}

func (c Caller) mustOwn(action string) error {
	if err := c.MustManage(); err != nil {
		return err
	}
	if c.Kind != domain.OwnerToken {
		return domain.Errorf(domain.CodeForbidden, "an agent cannot %s: ask the owner to", action)
	}
	return nil
}

func (c Caller) mustOperate(action string) error {
	if !c.Account.Operator {
		return domain.Errorf(domain.CodeForbidden, "only the operator, who has the server's first account, can %s", action)
	}
	return c.mustOwn(action)
}

// change is an operation's turn on the writer. Its Catalog has every earlier change.
type change struct {
	*eventstore.Tx
	*domain.Catalog
	caller Caller
}

func (w change) record(data domain.EventData) *domain.Event {
	return w.Append(w.caller.Account.ID, w.caller.Actor, data)
}

// An owner at the quota must still be able to put things right, and each change adds to the log. So they are slowed.
const overQuotaPace = 100 * time.Millisecond

var errMustWait = errors.New("the change must wait for its turn")

// change runs decide on the writer. decide may refuse only before it writes.
func (c *core) change(ctx context.Context, caller Caller, decide func(change) error) error {
	paced := false
	decideIfDue := func(tx *eventstore.Tx, state *projections.WriterState) error {
		if state.Catalog.Accounts.ByID(caller.Account.ID) == nil || state.Catalog.CheckActor(caller.Actor) != nil {
			return domain.ErrBadToken
		}
		if !paced && tx.Quota(caller.Account.ID).Full() {
			return errMustWait
		}
		return decide(change{tx, state.Catalog, caller})
	}
	if err := c.submit(ctx, decideIfDue); !errors.Is(err, errMustWait) {
		return err
	}
	if err := c.overQuota.Take(ctx, caller.Account.ID, 1); err != nil {
		return err
	}
	time.Sleep(overQuotaPace)
	c.overQuota.Give(caller.Account.ID, 1)
	paced = true
	return c.submit(ctx, decideIfDue)
}

func (c *core) submit(ctx context.Context, decide func(*eventstore.Tx, *projections.WriterState) error) error {
	if err := c.config.Projections.Submit(decide); err != nil {
		return err
	}
	return c.config.Projections.CatchUp(ctx, c.config.Projections.Catalog)
}

// read answers from the catalog, which has every change that has returned.
func read[T any](c *core, find func(*domain.Catalog) (T, error)) (result T, err error) {
	c.config.Projections.Catalog.Read(func(catalog *domain.Catalog) { result, err = find(catalog) })
	return result, err
}

// newID returns an id with 80 random bits.
func newID(prefix string) string { return prefix + "_" + strings.ToLower(rand.Text()[:16]) }

func random32() (random [32]byte) {
	rand.Read(random[:])
	return random
}

// Explain returns what a caller may be told of an error. A fault of the server's is logged and not shown,
// since it can name files and other accounts.
func Explain(err error, logger *slog.Logger) *domain.Error {
	code := domain.CodeOf(err)
	if code != domain.CodeInternal {
		return &domain.Error{Code: code, Message: err.Error()}
	}
	if !errors.Is(err, context.Canceled) {
		logger.Error("an operation failed", "error", err)
	}
	return &domain.Error{Code: code, Message: "the server failed: its log has the cause"}
}
