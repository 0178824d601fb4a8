package control

import (
	"context"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// A webhook whose manifest names no secret has one of its own, which is stored like any other under its handle.

// mintSecret makes a minted webhook's own secret, if it needs one and has none.
func (c *core) mintSecret(w change, d declared) {
	mint := w.Mints.Named(d.pkg.ID, d.webhook.Name)
	name := mint.SecretName(sender.OwnSecret)
	if d.webhook.Sender().MintsSecret() && w.Secrets.Named(mint.Account, name) == nil {
		set := w.record(&domain.SecretSet{Name: name, Generated: true})
		value := sender.GenerateSecret(c.lasting("own secret", d.pkg.Release.KodyID, d.webhook.Name))
		w.SetCredential(eventstore.SecretValue(set.Position), []byte(value))
	}
}

// KeepOwn stores the secret that a sender's handshake brought, unless another handshake has just brought one.
func (c *SecretService) KeepOwn(mint *domain.Mint, value []byte) error {
	name := mint.SecretName(sender.OwnSecret)
	return c.submit(context.Background(), func(tx *eventstore.Tx, state *projections.WriterState) error {
		if state.Catalog.Mints.ByID(mint.Handle) == nil || state.Catalog.Secrets.Named(mint.Account, name) != nil {
			return domain.Errorf(domain.CodeUnavailable, "the webhook has just been changed")
		}
		tx.SetCredential(eventstore.SecretValue(tx.Append(mint.Account, "", &domain.SecretSet{Name: name}).Position),
			value)
		return nil
	})
}

// senderSecret returns the secret with which a minted webhook's sender signs, or nil if it has none.
func (c *core) senderSecret(caller Caller, d declared) (secret []byte, err error) {
	values, rejection := d.webhook.Sender().SecretValues(func(name string) [][]byte {
		var value []byte
		if _, value, err = c.secretValue(caller, d.mint.SecretName(name)); err != nil {
			return nil
		}
		return [][]byte{value}
	})
	switch {
	case rejection != nil && domain.CodeOf(err) == domain.CodeNotFound:
		return nil, domain.NotFound("%s", rejection.Detail)
	case len(values) == 0:
		return nil, err
	}
	return values[0], nil
}

// ownSecret returns what the owner must give a webhook's sender besides the URL, or "". A secret that the manifest
// names is never read back.
func (c *core) ownSecret(caller Caller, d declared) (secret string, err error) {
	var value []byte
	switch signer := d.webhook.Sender(); {
	case signer.MintsSecret():
		value, err = c.senderSecret(caller, d)
	case signer.LearnsSecret():
		_, value, err = c.secretValue(caller, d.mint.SecretName(sender.OwnSecret))
	}
	if domain.CodeOf(err) == domain.CodeNotFound {
		return "", nil
	}
	return string(value), err
}
