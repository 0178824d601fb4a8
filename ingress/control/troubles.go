package control

import (
	"cmp"
	"context"
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/projections/history"
)

// maxTroublesRead bounds the troubles whose delivery Troubles reads.
const maxTroublesRead = 10

// Trouble is a webhook whose deliveries are all being rejected or failing, or that is over its rate limit.
type Trouble struct {
	WebhookRef
	// Latest is the delivery that shows it.
	Latest *history.Delivery
}

// healthOf returns the health of the caller's webhooks, with all that has happened so far.
func (c *core) healthOf(ctx context.Context, caller Caller) (map[history.HealthID]domain.Health, error) {
	c.config.Deliveries.LogThrottled()
	projections := c.config.Projections
	if err := projections.CatchUp(ctx, projections.History, projections.Catalog); err != nil {
		return nil, err
	}
	return projections.History.Health(caller.Account.ID)
}

// troubleOf returns the position of the delivery that shows a webhook to be in trouble now, or 0.
func (c *core) troubleOf(catalog *domain.Catalog, d declared, all map[history.HealthID]domain.Health) uint64 {
	if !d.isLive() {
		return 0
	}
	health := all[history.HealthID{Handle: d.mint.Handle}]
	rejected := health.Rejections.Trouble()
	if rejected != 0 && c.isMendedSince(catalog, d, rejected) {
		rejected = 0
	}
	failed := health.Failures.Trouble()
	for _, destination := range d.webhook.Forward {
		failed = max(failed, all[history.HealthID{Handle: d.mint.Handle, Destination: destination.Name}].Failures.Trouble())
	}
	return cmp.Or(max(rejected, failed), health.ThrottledLately(c.config.Store.Now()))
}

// isMendedSince reports whether a secret was the cause of a rejection, and has been set since.
func (c *core) isMendedSince(catalog *domain.Catalog, d declared, rejected uint64) bool {
	isSetSince := func(name string) bool {
		secret := catalog.Secrets.Named(d.pkg.Account, name)
		return secret != nil && secret.Revision > rejected
	}
	if !slices.ContainsFunc(secretNames(d), isSetSince) {
		return false
	}
	e, err := c.config.Store.Log.Event(rejected)
	if err != nil {
		return false // whoever shows the trouble reads this event too, and reports the error
	}
	rejection, is := e.Data.(*domain.DeliveryRejected)
	return is && IsAboutSecret(rejection.Reason)
}

// IsAboutSecret reports whether another value of a secret could have averted a rejection with that reason.
func IsAboutSecret(reason string) bool {
	return slices.Contains([]string{
		sender.MissingSecret, sender.InvalidSecret, sender.NoMatchingSignature, sender.WrongVerifyToken,
	}, reason)
}

// secretNames returns the stored names of the secrets that verify a minted webhook's requests and handshakes.
func secretNames(d declared) (names []string) {
	if v := d.webhook.Verification; v.Verifies() {
		names = append(names, d.mint.SecretName(v.SecretName), v.VerifyTokenSecretName)
	}
	if challenge := d.webhook.Challenge; challenge != nil && challenge.Prove != nil {
		names = append(names, challenge.Prove.SecretName)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// Troubles returns the enabled webhooks of an account or a package that are in trouble, the latest first. Only the
// first ten have their Latest.
func (c *DeliveryService) Troubles(ctx context.Context, caller Caller, in PackageRef) ([]Trouble, error) {
	ranked, err := c.rankWebhooks(ctx, caller, in.Package)
	if err != nil {
		return nil, err
	}
	ranked = slices.DeleteFunc(ranked, func(w rankedWebhook) bool { return w.trouble == 0 })
	slices.SortFunc(ranked, func(a, b rankedWebhook) int { return cmp.Compare(b.trouble, a.trouble) })
	troubles := make([]Trouble, len(ranked))
	for i, w := range ranked {
		troubles[i].WebhookRef = WebhookRef{w.pkg.Release.KodyID, w.webhook.Name}
		if i >= maxTroublesRead {
			continue
		}
		if troubles[i].Latest, err = c.config.Projections.History.Delivery(w.trouble); err != nil {
			return nil, err
		}
	}
	return troubles, nil
}
