package catalog

import (
	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// Secret returns an account's secret, or nil.
func (c *Catalog) Secret(account, name string) (secret *domain.Secret) {
	c.Read(func(state *domain.Catalog) { secret = state.Secrets.Named(account, name) })
	return secret
}

// SecretValue returns one revision of a secret, unless it has been dropped. The caller must not change it.
func (c *Catalog) SecretValue(revision uint64) (value []byte, found bool, err error) {
	if value, found = c.values.Get(revision); found {
		return value, true, nil
	}
	if value, found, err = c.store.Vault.Credential(eventstore.SecretValue(revision)); found && err == nil {
		c.values.Add(revision, value)
	}
	return value, found, err
}
