package control

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/history"
)

// MaxFilterWebhooks bounds the list of a filter, since each entry is one more index to read.
const MaxFilterWebhooks = 20

var causeID = regexp.MustCompile(`^[0-9a-f]{12}$`)

// DeliveryFilter selects deliveries. With no package and no webhooks it covers the account.
type DeliveryFilter struct {
	Package string `json:"package,omitempty"`
	Webhook string `json:"webhook,omitempty"`
	// Destination selects the forwards to one destination of the filter's only webhook.
	Destination string `json:"destination,omitempty"`
	// Webhooks selects the deliveries of several, in place of Package and Webhook. An entry without a webhook
	// stands for its whole package.
	Webhooks []WebhookRef     `json:"webhooks,omitempty"`
	Outcomes []domain.Outcome `json:"outcomes,omitempty"`
	// SenderID selects by the id that the sender gave the delivery, or by the caller's idempotency key.
	SenderID string `json:"sender_id,omitempty"`
	// Waiting selects the failures that wait, for their owner or for another attempt. Cause selects one group of them.
	Waiting bool      `json:"waiting,omitzero"`
	Cause   string    `json:"cause,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	Until   time.Time `json:"until,omitzero"`
	Limit   int       `json:"limit,omitzero"`
	Cursor  string    `json:"cursor,omitempty"`
}

func (f DeliveryFilter) check() error {
	unknown := func(o domain.Outcome) bool { return !slices.Contains(domain.Outcomes(), o) }
	switch {
	case f.Limit < 0 || f.Limit > MaxPageSize:
		return domain.Invalid("the limit is from 1 to %d", MaxPageSize)
	case len(f.Outcomes) > len(domain.Outcomes()) || slices.ContainsFunc(f.Outcomes, unknown):
		return domain.Invalid("the outcomes are %v", domain.Outcomes())
	case f.Package == "" && f.Webhook != "":
		return domain.Invalid("name the webhook's package too")
	case f.Destination != "" && f.Webhook == "" && (len(f.Webhooks) != 1 || f.Webhooks[0].Webhook == ""):
		return domain.Invalid("name the destination's package and webhook too")
	case f.Package != "" && len(f.Webhooks) > 0:
		return domain.Invalid("give either a package or a list of webhooks")
	case len(f.Webhooks) > MaxFilterWebhooks:
		return domain.Invalid("a filter may list %d webhooks or packages", MaxFilterWebhooks)
	case f.Cause != "" && !causeID.MatchString(f.Cause):
		return domain.Invalid("%.40q is not the id of a cause: see `hookwell failures`", f.Cause)
	}
	return nil
}

// queryOf checks a filter, and brings history up to date for it.
func (c *core) queryOf(ctx context.Context, caller Caller, in DeliveryFilter) (query history.Query, err error) {
	if err := in.check(); err != nil {
		return query, err
	}
	query = history.Query{
		Account: caller.Account.ID, Outcomes: in.Outcomes, Since: in.Since, Until: in.Until,
		Limit: cmp.Or(in.Limit, DefaultPageSize),
	}
	if in.Waiting || in.Cause != "" {
		query.Waiting = history.Waiting{At: c.config.Store.Now(), Cause: in.Cause, Removed: c.isRemoved}
	}
	if in.Cursor != "" {
		if query.Before, err = domain.ParseDeliveryID(in.Cursor); err != nil {
			return query, domain.Invalid("the cursor must be the next_cursor of an earlier page")
		}
	}
	scopes, err := read(c, func(catalog *domain.Catalog) ([]string, error) { return scopesOf(catalog, caller, in) })
	if err != nil {
		return query, err
	}
	query.Scope, query.MoreScopes = scopes[0], scopes[1:]
	if err := c.freshHistory(ctx); err != nil || in.SenderID == "" {
		return query, err
	}
	query.SenderDigests, err = c.config.Deliveries.DigestsOfID(caller.Account.ID, in.SenderID)
	return query, err
}

func (c *core) isRemoved(pkg string) bool { return c.config.Projections.Catalog.Package(pkg) == nil }

// scopesOf returns at least one scope, and none that is within another.
func scopesOf(catalog *domain.Catalog, caller Caller, in DeliveryFilter) ([]string, error) {
	refs := in.Webhooks
	if in.Package != "" {
		refs = []WebhookRef{{in.Package, in.Webhook}}
	}
	if len(refs) == 0 {
		return []string{caller.Account.ID}, nil
	}
	packageOf := map[string]string{}
	for _, ref := range refs {
		pkg, err := findPackage(catalog, caller, ref.Package)
		if err != nil {
			return nil, err
		}
		scope, err := scopeIn(catalog, caller, pkg, ref.Webhook)
		if err != nil {
			return nil, err
		}
		if in.Destination != "" {
			if scope, err = destinationScope(catalog, pkg, ref.Webhook, in.Destination); err != nil {
				return nil, err
			}
		}
		packageOf[scope] = pkg.ID
	}
	var scopes []string
	for scope, pkg := range packageOf {
		if _, wholePackage := packageOf[pkg]; scope == pkg || !wholePackage {
			scopes = append(scopes, scope)
		}
	}
	return scopes, nil
}

func scopeIn(catalog *domain.Catalog, caller Caller, pkg *domain.Package, webhook string) (string, error) {
	if webhook == "" {
		return pkg.ID, nil
	}
	if target, is := domain.TargetNamed(pkg.ID, webhook); is {
		return target.Handle, nil
	}
	// A webhook that is no longer declared still has its history, and one that is not minted has none.
	if mint := catalog.Mints.Named(pkg.ID, strings.ToLower(webhook)); mint != nil {
		return mint.Handle, nil
	}
	_, err := findWebhook(catalog, caller, WebhookRef{pkg.ID, webhook})
	return "", err
}
