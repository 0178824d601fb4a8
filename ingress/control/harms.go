package control

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
)

// maxHarmsListed keeps a warning short enough to be read.
const maxHarmsListed = 8

// Harms say what works now and would stop if a change were made, in a sentence each.
type Harms []string

func (h *Harms) add(format string, args ...any) { *h = append(*h, fmt.Sprintf(format, args...)) }

func (h Harms) shortened() Harms {
	if len(h) <= maxHarmsListed {
		return h
	}
	return append(h[:maxHarmsListed-1], fmt.Sprintf("And %d more.", len(h)-maxHarmsListed+1))
}

// Plan is a change that may stop something. One of its members is set.
type Plan struct {
	Rotate *WebhookRef `json:"rotate,omitzero"`
	// Secret is to be replaced or deleted.
	Secret   *SecretRef `json:"secret,omitzero"`
	Rollback *Rollback  `json:"rollback,omitzero"`
}

// PlanHarms are what a Plan would stop.
type PlanHarms struct {
	Harms Harms `json:"harms"`
}

// Harms says what a change would stop, without making it.
func (c *Control) Harms(ctx context.Context, caller Caller, in Plan) (PlanHarms, error) {
	var harms Harms
	var err error
	switch {
	case in.Rotate != nil:
		harms, err = c.Webhooks.harmsOfRotation(ctx, caller, *in.Rotate)
	case in.Secret != nil:
		harms = c.Secrets.Harms(caller, in.Secret.Name)[in.Secret.Name]
	case in.Rollback != nil:
		var byVersion map[int]Harms
		byVersion, err = c.Packages.RollbackHarms(caller, in.Rollback.Package, in.Rollback.Version)
		harms = byVersion[in.Rollback.Version]
	default:
		err = domain.Invalid("give one of rotate, secret and rollback")
	}
	return PlanHarms{listOf(harms)}, err
}

func (c *WebhookService) harmsOfRotation(ctx context.Context, caller Caller, in WebhookRef) (Harms, error) {
	// A delivery may just have retired a previous URL.
	if err := c.config.Projections.CatchUp(ctx, c.config.Projections.Catalog); err != nil {
		return nil, err
	}
	return read(c.core, func(catalog *domain.Catalog) (Harms, error) {
		d, err := findMinted(catalog, caller, in)
		return rotationHarms(catalog, d.mint, c.config.Store.Now()), err
	})
}

func rotationHarms(catalog *domain.Catalog, mint *domain.Mint, now time.Time) (harms Harms) {
	if mint == nil {
		return nil
	}
	if now.Before(mint.PreviousUntil) {
		harms.add("The URL from before the last rotation stops at once. Its sender has not used the present one yet.")
	}
	for _, hook := range appliedHooks(catalog, mint.Handle) {
		harms.add("The hook of %s fails once the present URL is retired, unless it is applied again.", hook.Repository)
	}
	return harms.shortened()
}

// Harms says, for each of the named secrets that is set, what relies on its present value.
func (c *SecretService) Harms(caller Caller, names ...string) map[string]Harms {
	all := map[string]Harms{}
	c.config.Projections.Catalog.Read(func(catalog *domain.Catalog) {
		for _, name := range names {
			if secret := catalog.Secrets.Named(caller.Account.ID, name); secret != nil {
				all[name] = harmsOfSecret(catalog, secret, c.config.Store.Now())
			}
		}
		for d := range webhooksIn(catalog, catalog.Packages.Of(caller.Account.ID)) {
			if !d.isLive() {
				continue
			}
			for _, name := range secretNames(d) {
				if harms, isAsked := all[name]; isAsked {
					harms.add("%s/%s rejects its sender, until both have the same value again.", d.pkg.Release.KodyID, d.webhook.Name)
					all[name] = harms
				}
			}
		}
	})
	for name, harms := range all {
		all[name] = harms.shortened()
	}
	return all
}

func harmsOfSecret(catalog *domain.Catalog, secret *domain.Secret, now time.Time) (harms Harms) {
	if now.Before(secret.PreviousUntil) {
		harms.add("The value before it still verifies signatures, and stops at once.")
	}
	if hosts := secret.ApprovedHosts(); len(hosts) > 0 {
		harms.add("Requests to %s no longer carry the present value.", strings.Join(hosts, ", "))
	}
	for _, pkg := range catalog.ExposedTo(secret) {
		harms.add("%s no longer has the present value in its environment.", pkg.Release.KodyID)
	}
	return harms
}

// releaseHarms says what would stop if another release of a package were live.
func releaseHarms(catalog *domain.Catalog, pkg *domain.Package, next *domain.Release) (harms Harms) {
	indexOf := make(map[string]int, len(next.Webhooks))
	for i := range next.Webhooks {
		indexOf[next.Webhooks[i].Name] = i
	}
	for d := range webhooksIn(catalog, []*domain.Package{pkg}) {
		if !d.isLive() {
			continue
		}
		i, isDeclared := indexOf[d.webhook.Name]
		if !isDeclared {
			harms.add("The URL of %s answers 404, since that version does not declare it.", d.webhook.Name)
			continue
		}
		then := declared{pkg, &next.Webhooks[i], d.mint}
		switch before, after := verificationOf(d), verificationOf(then); {
		case before == after:
		case after == "":
			harms.add("%s takes requests with no signature, since that version does not verify them.", d.webhook.Name)
		default:
			harms.add("%s rejects what is not verified as %s.", d.webhook.Name, after)
		}
	}
	return harms.shortened()
}

// verificationOf describes how a minted webhook's requests are verified, or returns "" if they are not.
func verificationOf(d declared) string {
	switch v := d.webhook.Verification; {
	case !v.Verifies():
		return ""
	case v.SecretName == "":
		return v.Type
	default:
		return v.Type + " with the secret " + v.SecretName
	}
}

// RollbackHarms says, for each of some versions of a package, what a rollback to it would stop.
func (c *PackageService) RollbackHarms(caller Caller, ref string, versions ...int) (map[int]Harms, error) {
	pkg, err := c.readPackage(caller, ref)
	if err != nil {
		return nil, err
	}
	all := map[int]Harms{}
	for _, number := range versions {
		version, err := c.rollbackTarget(pkg, number)
		if err != nil {
			return nil, err
		}
		losesSecrets, err := c.isUntrusted(caller, pkg, version)
		if err != nil {
			return nil, err
		}
		c.config.Projections.Catalog.Read(func(catalog *domain.Catalog) {
			all[number] = releaseHarms(catalog, pkg, version.Release)
		})
		if losesSecrets && len(pkg.Exposed) > 0 {
			const lost = "The secrets that are exposed to the package are concealed, since an agent published that version."
			all[number] = slices.Insert(all[number], 0, lost)
		}
	}
	return all, nil
}
