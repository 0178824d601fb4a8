package control

import (
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// DeleteExpired deletes each previous value of a secret that verifies nothing after a time. That cannot be undone,
// so the time must be one that a wrong clock cannot have put forward.
func (c *SecretService) DeleteExpired(settled time.Time) error {
	var expired []*domain.Secret
	c.config.Projections.Catalog.Read(func(catalog *domain.Catalog) {
		for _, account := range catalog.Accounts.Of("") {
			expired = append(expired, catalog.Secrets.Where(account.ID, func(s *domain.Secret) bool {
				return s.PreviousRevision != 0 && !settled.Before(s.PreviousUntil)
			})...)
		}
	})
	for _, secret := range expired {
		previous := eventstore.SecretValue(secret.PreviousRevision)
		_, stored, err := c.config.Store.Vault.Credential(previous)
		if stored {
			err = c.config.Store.Submit(func(tx *eventstore.Tx) error {
				tx.DeleteCredential(previous)
				return nil
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
