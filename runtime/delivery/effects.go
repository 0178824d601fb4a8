package delivery

import (
	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// record returns where an attempt's requests went, and which secrets it sent or held.
func (a *attempt) record() domain.Effects {
	effects := a.effects.Record()
	a.environment.AddTo(&effects)
	if a.forwarding != nil {
		for _, secret := range a.forwarding.signedWith {
			effects.AddSigned(secret.Name, secret.Revision)
		}
	}
	return effects
}

// logInterrupted records what an attempt did before it was stopped, since it will have no RunFinished to say so.
func (s *Service) logInterrupted(a *attempt) {
	effects := a.record()
	if len(effects.Hosts) == 0 {
		return
	}
	err := s.Store.Submit(func(tx *eventstore.Tx) error {
		if err := s.Store.Disk.Room(); err != nil {
			return err
		}
		tx.Append(a.Account, "", &domain.RunInterrupted{
			Target: a.Target, Delivery: a.Delivery, Attempt: a.Attempt, Version: a.Version, Effects: effects,
		})
		return nil
	})
	if err != nil {
		s.Logger.Error("cannot record where an interrupted run went", "delivery", s.Store.Log.DeliveryID(a.Delivery), "error", err)
	}
}
