package control

import (
	"context"
	"encoding/base64"
	"errors"
	"strconv"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// newURL stores a new secret for a generation of a mint, and returns its digest.
func (c *WebhookService) newURL(w change, d declared, handle string, generation int) string {
	random := c.lasting("url", d.pkg.Release.KodyID, d.webhook.Name, strconv.Itoa(generation))
	secret := base64.RawURLEncoding.AppendEncode(nil, random[:])
	w.SetCredential(eventstore.URLSecret(handle), secret)
	return c.config.Store.Vault.Digest(domain.URLDigestScope, secret)
}

// changeWebhook finds a webhook on the writer, lets decide change it, and describes it as it then is.
func (c *WebhookService) changeWebhook(ctx context.Context, caller Caller, ref WebhookRef,
	find func(*domain.Catalog, Caller, WebhookRef) (declared, error), decide func(change, declared),
) (info WebhookInfo, err error) {
	err = c.change(ctx, caller, func(w change) error {
		d, err := find(w.Catalog, caller, ref)
		if err == nil {
			decide(w, d)
			info = c.webhookInfo(w.Catalog, d.pkg, d.webhook)
		}
		return err
	})
	return info, err
}

// Mint issues a webhook's handle and URL. If it has them, they stay. It also makes the webhook's own secret, if that is
// needed and missing.
func (c *WebhookService) Mint(ctx context.Context, caller Caller, in WebhookRef) (WebhookInfo, error) {
	return c.changeWebhook(ctx, caller, in, findWebhook, func(w change, d declared) {
		if d.mint == nil {
			target := domain.Target{Package: d.pkg.ID, Webhook: d.webhook.Name, Handle: newID("whh")}
			w.record(&domain.WebhookMinted{Target: target, Digest: c.newURL(w, d, target.Handle, 1)})
		}
		c.mintSecret(w, d)
	})
}

// Rotation names a webhook whose URL is to be replaced. Now retires the previous URL at once.
type Rotation struct {
	WebhookRef
	Now bool `json:"now,omitzero"`
}

// Rotate replaces a webhook's URL, and keeps its handle.
func (c *WebhookService) Rotate(ctx context.Context, caller Caller, in Rotation) (WebhookInfo, error) {
	return c.changeWebhook(ctx, caller, in.WebhookRef, findMinted, func(w change, d declared) {
		rotated := &domain.URLRotated{Target: d.mint.Target, Digest: c.newURL(w, d, d.mint.Handle, d.mint.Generation+1)}
		if !in.Now {
			rotated.PreviousUntil = w.Now().Add(domain.RotationOverlap)
		}
		w.record(rotated)
	})
}

// Enable reopens a webhook's URL.
func (c *WebhookService) Enable(ctx context.Context, caller Caller, in WebhookRef) (WebhookInfo, error) {
	return c.changeWebhook(ctx, caller, in, findMinted, func(w change, d declared) {
		if !d.mint.Enabled {
			w.record(&domain.WebhookEnabled{Target: d.mint.Target})
		}
	})
}

// Disable makes a webhook's URL answer 404. What it has already queued still runs.
func (c *WebhookService) Disable(ctx context.Context, caller Caller, in WebhookRef) (WebhookInfo, error) {
	return c.changeWebhook(ctx, caller, in, findMinted, func(w change, d declared) {
		if d.mint.Enabled {
			w.record(&domain.WebhookDisabled{Target: d.mint.Target})
		}
	})
}

// Revealed is a webhook's URL, which is a credential.
type Revealed struct {
	Handle string `json:"handle"`
	URL    string `json:"url"`
	// Secret is the webhook's own, for a manifest that names none or a sender whose handshake brought it.
	Secret string `json:"secret,omitempty"`
}

// Reveal is the only operation that returns a URL. It records that it has.
func (c *WebhookService) Reveal(ctx context.Context, caller Caller, in WebhookRef) (Revealed, error) {
	if err := caller.mustOwn("see a webhook's URL"); err != nil {
		return Revealed{}, err
	}
	var revealed declared
	_, err := c.changeWebhook(ctx, caller, in, findMinted, func(w change, d declared) {
		w.record(&domain.URLRevealed{Target: d.mint.Target})
		c.mintSecret(w, d)
		revealed = d
	})
	if err != nil {
		return Revealed{}, err
	}
	address, err := c.addressOf(caller, revealed)
	if err != nil {
		return Revealed{}, err
	}
	secret, err := c.ownSecret(caller, revealed)
	return Revealed{revealed.mint.Handle, c.config.Origin.URL(address), secret}, err
}

// addressOf returns the parts of a minted webhook's current URL, for the server's own use.
func (c *core) addressOf(caller Caller, d declared) (domain.Address, error) {
	secret, found, err := c.config.Store.Vault.Credential(eventstore.URLSecret(d.mint.Handle))
	if err == nil && !found {
		err = errors.New("the URL's secret is not in the vault")
	}
	return domain.Address{User: caller.Account.Name, Package: d.pkg.Release.KodyID, Webhook: d.webhook.Name, Secret: string(secret)}, err
}
