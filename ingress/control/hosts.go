package control

import (
	"context"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/domain"
)

// maxHosts bounds the hosts of one package, and of one secret.
const maxHosts = 100

// hostChange normalises a host that is to be added to a list or taken from it, and reports whether that changes the list.
func hostChange(hosts []string, text string, add bool) (host string, changes bool, err error) {
	if host, err = domain.ParseHost(text); err != nil {
		return "", false, domain.Invalid("%v", err)
	}
	switch listed := slices.Contains(hosts, host); {
	case add && !listed && len(hosts) >= maxHosts:
		return "", false, domain.Invalid("the list already has %d hosts, which is the most", maxHosts)
	case !add && !listed:
		// Passing over this would let an owner think that a host under a wildcard had been shut out.
		return "", false, domain.NotFound("%s is not on the list, which has: %s", host, strings.Join(hosts, ", "))
	default:
		return host, add != listed, nil
	}
}

// PackageHost names a package and a host.
type PackageHost struct {
	Package string `json:"package"`
	Host    string `json:"host"`
	// User is whose package it is, if not the caller's. Only the operator may name another.
	User string `json:"user,omitempty"`
}

// PackageHosts describes a package whose hosts have been changed.
type PackageHosts struct {
	PackageInfo
	// UncoveredSecrets are approved for the host that was allowed, but the package cannot send them.
	UncoveredSecrets []UncoveredSecret `json:"uncovered_secrets,omitempty"`
}

// AllowHost lets a package fetch from a host.
func (c *PackageService) AllowHost(ctx context.Context, caller Caller, in PackageHost) (PackageHosts, error) {
	return c.setHost(ctx, caller, in, true)
}

// DenyHost undoes AllowHost.
func (c *PackageService) DenyHost(ctx context.Context, caller Caller, in PackageHost) (PackageHosts, error) {
	return c.setHost(ctx, caller, in, false)
}

func (c *PackageService) setHost(ctx context.Context, caller Caller, in PackageHost, allowed bool) (info PackageHosts, err error) {
	if err := caller.mustOwn("say which hosts a package may reach"); err != nil {
		return info, err
	}
	err = c.change(ctx, caller, func(w change) error {
		owner, err := caller.actingFor(w.Catalog, in.User)
		if err != nil {
			return err
		}
		pkg, err := findPackage(w.Catalog, owner, in.Package)
		if err != nil {
			return err
		}
		host, changes, err := hostChange(pkg.AllowedHosts, in.Host, allowed)
		if err == nil && allowed && domain.NamesAnAddress(host) && !caller.Account.Operator {
			err = domain.Errorf(domain.CodeForbidden, "only the operator can allow an IP address or localhost, since those "+
				"can reach the server's own network: ask them to, on the Users page or with `hookwell package allow %s %s --user %s`",
				pkg.Release.KodyID, domain.QuoteHost(host), caller.Account.Name)
		}
		switch {
		case err != nil:
			return err
		case changes && allowed:
			w.Append(pkg.Account, caller.Actor, &domain.HostAllowed{Package: pkg.ID, Host: host})
		case changes:
			w.Append(pkg.Account, caller.Actor, &domain.HostDenied{Package: pkg.ID, Host: host})
		}
		if info.PackageInfo = c.packageInfo(w.Packages.ByID(pkg.ID)); allowed {
			info.UncoveredSecrets = uncoveredSecrets(w.Catalog, pkg, host)
		}
		return nil
	})
	return info, err
}

// actingFor returns the caller with a user's account in place of their own, which only the operator may ask for.
func (c Caller) actingFor(catalog *domain.Catalog, user string) (_ Caller, err error) {
	if user == "" || userName(user) == c.Account.Name {
		return c, nil
	}
	if err := c.mustOperate("say which hosts another user's package may reach"); err != nil {
		return Caller{}, err
	}
	c.Account, err = findUser(catalog, user)
	return c, err
}
