package control

import (
	"context"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// EnsureOperator creates the first account, if there is none, and returns the operator's account.
func (c *UserService) EnsureOperator(ctx context.Context, name string) (*domain.Account, error) {
	var operator *domain.Account
	err := c.submit(ctx, func(tx *eventstore.Tx, state *projections.WriterState) error {
		accounts := &state.Catalog.Accounts
		if accounts.Count("") == 0 {
			if err := domain.CheckAccountName(name); err != nil {
				return err
			}
			tx.Append(newID("acc"), "", &domain.AccountCreated{Name: name, Operator: true})
		}
		operator = state.Catalog.Operator()
		return nil
	})
	return operator, err
}

// As returns the owner of an account as a caller. It is for a face that has established who that is.
func (c *UserService) As(user, actor string) (Caller, error) {
	return read(c.core, func(catalog *domain.Catalog) (Caller, error) {
		account := catalog.Accounts.Named("", user)
		if account == nil {
			return Caller{}, domain.NotFound("there is no user %q: see `hookwell user list`", user)
		}
		return Caller{Account: account, Actor: actor, Kind: domain.OwnerToken}, nil
	})
}
