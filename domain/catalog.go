package domain

import (
	"slices"
	"time"
)

// Catalog is what owners have set up: the state that owner actions leave. Rows are never changed, only
// replaced, so a reader may keep one.
type Catalog struct {
	Accounts Table[*Account] // owner "", by name
	Tokens   Table[*Token]   // owner "", by digest
	Secrets  Table[*Secret]  // by account and name
	Packages Table[*Package] // by account and kody id
	Mints    Table[*Mint]    // by package and webhook name; the id is the handle

	Jobs Table[*Job] // by package and name; the id is the handle of the job's Target

	Integrations Table[*Integration] // by account and name
	AppliedHooks Table[*AppliedHook] // by handle and repository

	// Changed, if set, is told of each row that Apply puts or removes.
	Changed func(row Row, removed bool)
}

// Apply moves the catalog past an event. An event about a row that does not exist changes nothing.
func (c *Catalog) Apply(e *Event) {
	switch d := e.Data.(type) {
	case *AccountCreated:
		put(c, &c.Accounts, &Account{ID: e.Account, Name: d.Name, Operator: d.Operator, CreatedAt: e.Time})
	case *PasswordSet:
		update(c, &c.Accounts, e.Account, func(a *Account) { a.PasswordSetAt = e.Time })
	case *AccountRemoved:
		remove(c, &c.Accounts, e.Account)
	case *TokenCreated:
		put(c, &c.Tokens, &Token{d.Token, e.Account, d.Name, d.Kind, d.Digest, e.Time, d.TokenScope})
	case *TokenRevoked:
		remove(c, &c.Tokens, d.Token)
	default:
		c.applyToSecrets(e)
		c.applyToApprovals(e)
		c.applyToPackages(e)
		c.applyToEnvironments(e)
		c.applyToMints(e)
		c.applyToJobs(e)
		c.applyToIntegrations(e)
		c.applyToAppliedHooks(e)
	}
}

func (c *Catalog) applyToSecrets(e *Event) {
	switch d := e.Data.(type) {
	case *SecretSet:
		secret := &Secret{Account: e.Account, Name: d.Name, Revision: e.Position, UpdatedAt: e.Time, ByAgent: d.ByAgent}
		if old := c.Secrets.Named(e.Account, d.Name); old != nil {
			secret.Approvals, secret.UnscopedHosts = old.Approvals, old.UnscopedHosts
			if !d.PreviousUntil.IsZero() {
				secret.PreviousRevision, secret.PreviousUntil = old.Revision, d.PreviousUntil
			}
		}
		put(c, &c.Secrets, secret)
	case *SecretDeleted:
		remove(c, &c.Secrets, secretID(e.Account, d.Name))
	}
}

func (c *Catalog) applyToPackages(e *Event) {
	switch d := e.Data.(type) {
	case *PackagePublished:
		pkg := &Package{ID: d.Package, Account: e.Account, Release: &d.Release, PublishedAt: e.Time, ByAgent: d.ByAgent}
		if old := c.Packages.ByID(d.Package); old != nil {
			pkg.AllowedHosts, pkg.Variables, pkg.Exposed = old.AllowedHosts, old.Variables, old.Exposed
		}
		put(c, &c.Packages, pkg)
	case *PackageRemoved:
		for _, mint := range c.Mints.Of(d.Package) {
			c.removeAppliedHooks(mint.Handle)
			remove(c, &c.Mints, mint.Handle)
		}
		remove(c, &c.Packages, d.Package)
	case *HostAllowed:
		update(c, &c.Packages, d.Package, func(p *Package) { p.AllowedHosts = with(p.AllowedHosts, d.Host) })
	case *HostDenied:
		update(c, &c.Packages, d.Package, func(p *Package) { p.AllowedHosts = without(p.AllowedHosts, d.Host) })
	}
}

func (c *Catalog) applyToMints(e *Event) {
	switch d := e.Data.(type) {
	case *WebhookMinted:
		put(c, &c.Mints, &Mint{Target: d.Target, Account: e.Account, Enabled: true, Generation: 1, Digest: d.Digest, CreatedAt: e.Time})
	case *URLRotated:
		update(c, &c.Mints, d.Handle, func(m *Mint) {
			m.Generation++
			m.Digest, m.PreviousDigest, m.PreviousUntil, m.RotatedAt = d.Digest, m.Digest, d.PreviousUntil, e.Time
		})
	case *WebhookEnabled:
		update(c, &c.Mints, d.Handle, func(m *Mint) { m.Enabled = true })
	case *WebhookDisabled:
		update(c, &c.Mints, d.Handle, func(m *Mint) { m.Enabled = false })
	case *DeliveryReceived:
		// The sender's first delivery on a new URL retires the previous one.
		m := c.Mints.ByID(d.Handle)
		if m != nil && !m.PreviousUntil.IsZero() && d.Generation == m.Generation && d.IsFromSender() {
			update(c, &c.Mints, d.Handle, func(m *Mint) { m.PreviousUntil = time.Time{} })
		}
	}
}

func put[R Row](c *Catalog, table *Table[R], row R) {
	table.Put(row)
	if c.Changed != nil {
		c.Changed(row, false)
	}
}

func update[S any, R interface {
	*S
	Row
}](c *Catalog, table *Table[R], id string, change func(R)) {
	if old := table.ByID(id); old != nil {
		row := *old
		change(&row)
		put(c, table, R(&row))
	}
}

func remove[R Row](c *Catalog, table *Table[R], id string) {
	if row, found := table.remove(id); found && c.Changed != nil {
		c.Changed(row, true)
	}
}

func with(set []string, item string) []string {
	set = append(without(set, item), item)
	slices.Sort(set)
	return set
}

func without(set []string, item string) []string {
	return slices.DeleteFunc(slices.Clone(set), func(s string) bool { return s == item })
}
