package control

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/catalog"
)

// SecretPackage names a secret and a package.
type SecretPackage struct {
	Name    string `json:"name"`
	Package string `json:"package"`
}

// Expose puts a secret in a package's environment, under its own name.
func (c *SecretService) Expose(ctx context.Context, caller Caller, in SecretPackage) (SecretInfo, error) {
	return c.changeSecret(ctx, caller, "expose a secret", in.Name, func(w change, secret *domain.Secret) error {
		pkg, err := findPackage(w.Catalog, caller, in.Package)
		if err != nil || pkg.Exposed[secret.Name] != 0 {
			return err
		}
		if pkg.Variables[secret.Name] != 0 {
			return domain.Errorf(domain.CodeConflict,
				"%s has a variable of that name: first run `hookwell var delete %[1]s %s`",
				pkg.Release.KodyID, secret.Name)
		}
		if len(pkg.Exposed) >= domain.MaxExposures {
			return domain.Invalid("a package may have %d secrets exposed to it", domain.MaxExposures)
		}
		value, err := c.scrubbableValue(secret)
		if err == nil {
			err = checkEnvironmentValue(secret.Name, value)
		}
		if err == nil {
			w.record(&domain.SecretExposed{Package: pkg.ID, Name: secret.Name})
		}
		return err
	})
}

// Conceal undoes Expose.
func (c *SecretService) Conceal(ctx context.Context, caller Caller, in SecretPackage) (SecretInfo, error) {
	return c.changeSecret(ctx, caller, "conceal a secret", in.Name, func(w change, secret *domain.Secret) error {
		pkg, err := findPackage(w.Catalog, caller, in.Package)
		if err != nil {
			return err
		}
		if pkg.Exposed[secret.Name] == 0 {
			return domain.NotFound("%s is not exposed to %s: see `hookwell secret list`", secret.Name, pkg.Release.KodyID)
		}
		w.record(&domain.SecretConcealed{Package: pkg.ID, Name: secret.Name})
		return nil
	})
}

func checkEnvironmentValue(name string, value []byte) error {
	if bytes.IndexByte(value, 0) >= 0 {
		return domain.Invalid("the value of %s has a NUL byte, which an environment cannot hold: encode it as base64", name)
	}
	return nil
}

// checkReplacement refuses a new value that Approve or Expose, whichever the secret has passed, would have refused.
func checkReplacement(catalog *domain.Catalog, secret *domain.Secret, value []byte) error {
	isExposed := len(catalog.ExposedTo(secret)) > 0
	if !isExposed && len(secret.Approvals) == 0 {
		return nil
	}
	if err := checkScrubbable(secret.Name, value); err != nil || !isExposed {
		return err
	}
	return checkEnvironmentValue(secret.Name, value)
}

// isUntrusted reports whether a rollback to a version ends the package's exposures: if an agent asks for it, or if
// the code is an agent's and has not had them all. Otherwise an agent could leave a version for the owner to go back to.
func (c *core) isUntrusted(caller Caller, pkg *domain.Package, version catalog.Version) (_ bool, err error) {
	if caller.Kind != domain.OwnerToken {
		return true, nil
	}
	predates := func(firstVersion int) bool { return version.Version < firstVersion }
	if !slices.ContainsFunc(slices.Collect(maps.Values(pkg.Exposed)), predates) {
		return false, nil
	}
	for err == nil && version.RollbackTo != 0 {
		version, err = c.config.Projections.Catalog.Release(pkg, version.RollbackTo)
	}
	return version.ByAgent, err
}

// concealAllFrom ends every exposure to a package, and returns a warning of each.
func (w change) concealAllFrom(pkg *domain.Package) (warnings []string) {
	for _, name := range slices.Sorted(maps.Keys(pkg.Exposed)) {
		w.record(&domain.SecretConcealed{Package: pkg.ID, Name: name})
		warnings = append(warnings, fmt.Sprintf("An agent chose this code, so %s is no longer exposed to it. "+
			"Once the owner trusts it: hookwell secret expose %[1]s %s", name, pkg.Release.KodyID))
	}
	return warnings
}

// concealEverywhere ends every exposure of a secret.
func (w change) concealEverywhere(secret *domain.Secret) {
	for _, pkg := range w.ExposedTo(secret) {
		w.Append(secret.Account, w.caller.Actor, &domain.SecretConcealed{Package: pkg.ID, Name: secret.Name})
	}
}
