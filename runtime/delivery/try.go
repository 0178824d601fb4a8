package delivery

import (
	"cmp"
	"context"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// Try runs a webhook's export once for its owner, who needs no URL, and waits for the run. It is a delivery like
// any other, but that it takes no place in the rate limit and has no idempotency key.
func (s *Service) Try(ctx context.Context, actor string, pkg *domain.Package, webhook string, payload domain.Payload) (Finished, error) {
	if declared := pkg.Release.Webhook(webhook); declared != nil && declared.Export == "" {
		return Finished{}, domain.Invalid("%s only forwards, and has no export to try: use `hookwell send %s %[1]s`",
			webhook, pkg.Release.KodyID)
	}
	body := seal(nil, payload.Body, payload)
	var admission Admission
	err := s.Projections.Submit(func(tx *eventstore.Tx, state *projections.WriterState) error {
		if err := state.Catalog.CheckActor(actor); err != nil {
			return err
		}
		if live := state.Catalog.Packages.ByID(pkg.ID); live == nil || live.Release.Version != pkg.Release.Version {
			return domain.Errorf(domain.CodeConflict, "%s has just been changed: try again", pkg.Release.KodyID)
		}
		target := domain.Target{Package: pkg.ID, Webhook: webhook}
		if mint := state.Catalog.Mints.Named(pkg.ID, webhook); mint != nil {
			target = mint.Target
		}
		queue := queueOf(pkg.Account, target)
		room := cmp.Or(s.logRoom(state), tx.Quota(pkg.Account).Room(0))
		if err := cmp.Or(room, s.queueRoom(state, queue), s.callerRoom(state, queue)); err != nil {
			return err
		}
		entry := eventstore.NewEntry(tx.Append(pkg.Account, actor, &domain.DeliveryReceived{
			Target: target, Source: domain.FromOwner, Version: pkg.Release.Version,
			Bytes: len(payload.Body), Hashes: body.hashes,
		}))
		admission = s.enqueue(tx, entry, body, true)
		return nil
	})
	if err != nil {
		return Finished{}, err
	}
	return s.Wait(ctx, admission)
}
