package control

import (
	"context"
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/scrub"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

const (
	// maxPlaces bounds the places of one approval.
	maxPlaces = 20
	// maxApprovals bounds the pairs of a host and a package for which an account's secrets are approved.
	maxApprovals = 10_000
)

const approving = "say where a secret may be sent"

// SecretHost names a secret and a host, and may name packages.
type SecretHost struct {
	Name string `json:"name"`
	Host string `json:"host"`
	// Packages, if there are none, are for Approve those that are now allowed the host, and for Revoke all.
	Packages []string `json:"packages,omitempty"`
	// In adds places to those that are approved. Headers are among them, unless it names some: see domain.ParsePlace.
	In []string `json:"in,omitempty"`
}

// Approve lets the fetches of some packages carry a secret to a host. Without packages named, it also lets the
// server itself, which matters to IntegrationService.Apply.
func (c *SecretService) Approve(ctx context.Context, caller Caller, in SecretHost) (SecretInfo, error) {
	added, err := parsePlaces(in.In)
	if err != nil {
		return SecretInfo{}, err
	}
	return c.changeSecret(ctx, caller, approving, in.Name, func(w change, secret *domain.Secret) error {
		host, _, err := hostChange(secret.ApprovedHosts(), in.Host, true)
		if err != nil {
			return err
		}
		if _, err := c.scrubbableValue(secret); err != nil {
			return err
		}
		packages, err := w.packageIDs(in.Packages)
		if err != nil {
			return err
		}
		if len(packages) == 0 {
			packages = append(idsOf(w.PackagesAllowed(secret.Account, host)), domain.Server)
		}
		events, err := approvalsToRecord(secret, host, packages, added)
		if err != nil {
			return err
		}
		if len(events) > 0 && w.countApprovals()+len(packages) > maxApprovals {
			return domain.Invalid("an account may have %d approvals: end some with `hookwell secret revoke`", maxApprovals)
		}
		for _, event := range events {
			w.record(event)
		}
		return nil
	})
}

func parsePlaces(texts []string) (places []domain.Place, err error) {
	for _, text := range texts {
		place, err := domain.ParsePlace(text)
		if err != nil {
			return nil, err
		}
		places = append(places, place)
	}
	return places, nil
}

// approvalsToRecord returns an event for each set of places that the packages' approvals change to.
func approvalsToRecord(
	secret *domain.Secret, host string, packages []string, added []domain.Place,
) (events []*domain.SecretApproved, err error) {
	for _, pkg := range packages {
		old := secret.Approvals.Places(host, pkg)
		places := slices.Concat(old, added)
		if len(added) == 0 || !slices.ContainsFunc(places, domain.Place.IsHeader) {
			places = append(places, domain.InHeaders)
		}
		slices.Sort(places)
		if places = slices.Compact(places); len(places) > maxPlaces {
			return nil, domain.Invalid("an approval may have %d places", maxPlaces)
		}
		if slices.Equal(places, old) {
			continue
		}
		i := slices.IndexFunc(events, func(e *domain.SecretApproved) bool { return slices.Equal(e.Places, places) })
		if i < 0 {
			i, events = len(events), append(events, &domain.SecretApproved{Name: secret.Name, Host: host, Places: places})
		}
		if pkg == domain.Server {
			events[i].Server = true
		} else {
			events[i].Packages = append(events[i].Packages, pkg)
		}
	}
	return events, nil
}

func (w change) countApprovals() (count int) {
	for _, secret := range w.Secrets.Of(w.caller.Account.ID) {
		count += len(secret.Approvals)
	}
	return count
}

// Revoke undoes Approve, in every place.
func (c *SecretService) Revoke(ctx context.Context, caller Caller, in SecretHost) (SecretInfo, error) {
	if len(in.In) > 0 {
		return SecretInfo{}, domain.Invalid("an approval is revoked in all its places: then approve it again with fewer")
	}
	return c.changeSecret(ctx, caller, approving, in.Name, func(w change, secret *domain.Secret) error {
		host, _, err := hostChange(secret.ApprovedHosts(), in.Host, false)
		if err != nil {
			return err
		}
		packages, err := w.packageIDs(in.Packages)
		if err != nil {
			return err
		}
		for _, pkg := range packages {
			if secret.Approvals.Places(host, pkg) == nil {
				return domain.NotFound("the approval of %s for %s does not cover %s", secret.Name, host, w.kodyID(pkg))
			}
		}
		w.record(&domain.SecretHostRevoked{Name: secret.Name, Host: host, Packages: packages})
		return nil
	})
}

// changeSecret lets only the owner decide something about a secret, and describes the secret as it then is.
func (c *SecretService) changeSecret(
	ctx context.Context, caller Caller, action, name string, decide func(change, *domain.Secret) error,
) (info SecretInfo, err error) {
	if err := caller.mustOwn(action); err != nil {
		return info, err
	}
	err = c.change(ctx, caller, func(w change) error {
		secret, err := findSecret(w.Catalog, caller, name)
		if err == nil {
			err = decide(w, secret)
		}
		if err == nil {
			info = secretInfo(w.Catalog, w.Secrets.Named(secret.Account, name), w.Now())
		}
		return err
	})
	return info, err
}

// packageIDs returns the ids of some of the caller's packages, sorted.
func (w change) packageIDs(refs []string) (ids []string, err error) {
	if len(refs) > maxPackages {
		return nil, domain.Invalid("name up to %d packages", maxPackages)
	}
	for _, ref := range refs {
		pkg, err := findPackage(w.Catalog, w.caller, ref)
		if err != nil {
			return nil, err
		}
		ids = append(ids, pkg.ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

func (w change) kodyID(id string) string { return w.Packages.ByID(id).Release.KodyID }

func idsOf(packages []*domain.Package) (ids []string) {
	for _, pkg := range packages {
		ids = append(ids, pkg.ID)
	}
	return ids
}

// scrubbableValue returns the value of a secret that is about to be let out of the vault.
func (c *core) scrubbableValue(secret *domain.Secret) ([]byte, error) {
	value, found, err := c.config.Projections.Catalog.SecretValue(secret.Revision)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, errBeingChanged(secret.Name)
	}
	return value, checkScrubbable(secret.Name, value)
}

func errBeingChanged(name string) error {
	return domain.Errorf(domain.CodeConflict, "the secret %s is being changed: try again", name)
}

func checkScrubbable(name string, value []byte) error {
	if scrub.CanScrub(value) {
		return nil
	}
	return domain.Invalid("a secret that is approved or exposed needs a value of %d bytes or more, since a shorter one "+
		"cannot be scrubbed from ordinary text: if %s is a setting, use `hookwell var set PKG NAME VALUE`",
		scrub.MinBytes, name)
}

// UncoveredSecret is a secret that is approved for a host that a package may reach, but not for that package.
type UncoveredSecret struct {
	Name string `json:"name"`
	Host string `json:"host"`
}

func uncoveredSecrets(catalog *domain.Catalog, pkg *domain.Package, allowed string) (uncovered []UncoveredSecret) {
	for _, secret := range catalog.Secrets.Of(pkg.Account) {
		for _, host := range secret.ApprovedHosts() {
			if domain.HostsOverlap(host, allowed) && secret.Approvals.Places(host, pkg.ID) == nil {
				uncovered = append(uncovered, UncoveredSecret{secret.Name, host})
			}
		}
	}
	return uncovered
}

// UpgradeApprovals replaces each approval of format 1 by one for the headers of the packages that are allowed its
// host. A server calls it before it takes any request or begins any run. The event that it records is also what
// marks the approval as replaced, so a crash neither loses one nor lets it be replaced twice.
func UpgradeApprovals(ctx context.Context, set *projections.Set) error {
	c := &core{config: Config{Projections: set}}
	return c.submit(ctx, func(tx *eventstore.Tx, state *projections.WriterState) error {
		for _, account := range state.Catalog.Accounts.Of("") {
			for _, secret := range state.Catalog.Secrets.Of(account.ID) {
				for _, host := range secret.UnscopedHosts {
					tx.Append(account.ID, "", &domain.SecretApproved{
						Name: secret.Name, Host: host, Packages: idsOf(state.Catalog.PackagesAllowed(account.ID, host)),
						Server: true, Places: []domain.Place{domain.InHeaders},
					})
				}
			}
		}
		return nil
	})
}
