package control

import (
	"context"
	"fmt"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/eventstore"
)

// PackageRemoval names a package to remove. Force discards its undelivered deliveries.
type PackageRemoval struct {
	Package string `json:"package"`
	Force   bool   `json:"force,omitzero"`
}

// UserRemoval names a user to remove. Force discards their undelivered deliveries.
type UserRemoval struct {
	Name  string `json:"name"`
	Force bool   `json:"force,omitzero"`
}

// undelivered counts the deliveries whose bodies would go with the packages.
func (c *core) undelivered(packages ...*domain.Package) int {
	waiting := c.config.Deliveries.WaitingIn(packages...)
	return waiting.Queued + waiting.Failed + c.config.Deliveries.WaitingRunsIn(packages...)
}

// refuseToDiscard keeps a removal from losing deliveries unasked: their senders were answered, and will not send them again.
func (c *core) refuseToDiscard(name string, force bool, packages ...*domain.Package) error {
	if force || c.undelivered(packages...) == 0 {
		return nil
	}
	waiting, later := c.config.Deliveries.WaitingIn(packages...), ""
	if count := c.config.Deliveries.WaitingRunsIn(packages...); count > 0 {
		later = fmt.Sprintf(", and %d waiting for their time", count)
	}
	return domain.Errorf(domain.CodeConflict, "removing %s would discard its undelivered deliveries, %d queued and %d failed%s: "+
		"let them run, retry or dismiss them, or remove it with --force", name, waiting.Queued, waiting.Failed, later)
}

// Remove ends a package, its URLs, its storage, its modules and all that was kept of its runs.
// Its history stays, and what it has queued fails.
func (c *PackageService) Remove(ctx context.Context, caller Caller, in PackageRemoval) (None, error) {
	if err := caller.mustOwn("remove a package"); err != nil {
		return None{}, err
	}
	return None{}, c.change(ctx, caller, func(w change) error {
		pkg, err := findPackage(w.Catalog, caller, in.Package)
		if err != nil {
			return err
		}
		if err := c.refuseToDiscard(pkg.Release.KodyID, in.Force, pkg); err != nil {
			return err
		}
		c.removePackage(w, pkg)
		return nil
	})
}

func (c *core) removePackage(w change, pkg *domain.Package) {
	for _, mint := range w.Mints.Of(pkg.ID) {
		w.DeleteCredential(eventstore.URLSecret(mint.Handle))
		if own := w.Secrets.Named(pkg.Account, mint.SecretName(sender.OwnSecret)); own != nil {
			w.deleteSecret(own)
		}
	}
	w.dropVariables(pkg)
	c.config.Calls.Drop(w.Tx, pkg.ID)
	w.Append(pkg.Account, w.caller.Actor, &domain.PackageRemoved{Package: pkg.ID})
}

// Remove ends an account and all that it has. Its events stay in the log, and a later user of the same name
// inherits nothing.
func (c *UserService) Remove(ctx context.Context, caller Caller, in UserRemoval) (None, error) {
	if err := caller.mustOperate("remove users"); err != nil {
		return None{}, err
	}
	return None{}, c.change(ctx, caller, func(w change) error {
		account, err := findUser(w.Catalog, in.Name)
		if err != nil {
			return err
		}
		if account.Operator {
			return domain.Errorf(domain.CodeConflict, "%s is the operator, and cannot be removed", account.Name)
		}
		packages := w.Packages.Of(account.ID)
		if err := c.refuseToDiscard("the account "+account.Name, in.Force, packages...); err != nil {
			return err
		}
		for _, pkg := range packages {
			c.removePackage(w, pkg)
		}
		for _, secret := range w.Secrets.Of(account.ID) {
			w.deleteSecret(secret)
		}
		for _, token := range tokensOf(w.Catalog, account) {
			w.Append(account.ID, caller.Actor, &domain.TokenRevoked{Token: token.ID})
		}
		w.disconnectIntegrations(account.ID)
		w.DeleteCredential(eventstore.PasswordHash(account.ID))
		w.DeleteCredential(eventstore.SetupLink(account.ID))
		w.Append(account.ID, caller.Actor, &domain.AccountRemoved{Name: account.Name})
		return nil
	})
}
