package domain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Place is a part of a request in which a secret's placeholder may be filled.
type Place string

// The places. Header, Query and Field give those that have a name.
const (
	InHeaders Place = "headers"
	InURL     Place = "url"
	InPath    Place = "path"
	InBody    Place = "body"
)

// MaxPlaceNameBytes bounds the name in a Place.
const MaxPlaceNameBytes = 128

// Header is the value of one header.
func Header(name string) Place { return Place("header:" + strings.ToLower(name)) }

// Query is the value of one parameter of the URL's query.
func Query(name string) Place { return Place("query:" + name) }

// Field is the value of one form field or JSON member. A nested member is named by its path, as in auth.token.
func Field(name string) Place { return Place("field:" + name) }

var (
	placeName = regexp.MustCompile(`^[\pL\pN\pP\pS ]+$`)
	// displayedHeader matches the headers that services show or store as text. Exports fill them from deliveries,
	// and no service takes a credential in one.
	displayedHeader = regexp.MustCompile(`^header:((x-)?(title|subject|message|tags?|filename|click|slug)|` +
		`content-(type|disposition)|user-agent|referer|from|idempotency-key|x-(request|correlation)-id|` +
		`x-audit-log-reason|x-(amz|goog|ms)-meta-.*)$`)
)

// ParsePlace reads a place as an owner types it.
func ParsePlace(text string) (Place, error) {
	kind, name, named := strings.Cut(strings.TrimSpace(text), ":")
	kind = strings.ToLower(kind)
	if place := Place(kind); !named && slices.Contains([]Place{InHeaders, InURL, InPath, InBody}, place) {
		return place, nil
	}
	placeOf, known := map[string]func(string) Place{"header": Header, "query": Query, "field": Field}[kind]
	if !known || len(name) > MaxPlaceNameBytes || !placeName.MatchString(name) {
		return "", Invalid("%.150q is not a place: give url, path, query:NAME, field:NAME, body, headers or header:NAME",
			text)
	}
	return placeOf(name), nil
}

// IsHeader reports whether the place is one header or all of them.
func (p Place) IsHeader() bool { return strings.HasPrefix(string(p), "header") }

// Covers reports whether an approval for p holds in another place.
func (p Place) Covers(other Place) bool {
	switch p {
	case other:
		return true
	case InHeaders:
		return other.IsHeader() && !displayedHeader.MatchString(string(other))
	case InURL:
		return other == InPath || strings.HasPrefix(string(other), "query:")
	case InBody:
		return strings.HasPrefix(string(other), "field:")
	}
	return false
}

// Server stands for a package in an approval that covers what the server itself sends, as when it applies a webhook.
const Server = ""

// Approval lets one package's fetches carry a secret to a host, in some places.
type Approval struct {
	Host string `json:"host"`
	// Package is an id, so a later package of the same name inherits nothing.
	Package string  `json:"package,omitempty"`
	Places  []Place `json:"places"`
}

// Covers reports whether the approval holds in a place.
func (a Approval) Covers(place Place) bool {
	return slices.ContainsFunc(a.Places, func(p Place) bool { return p.Covers(place) })
}

// Approvals are those of one secret, with at most one for each host and package.
type Approvals []Approval

// For returns the approvals that cover any of the packages.
func (all Approvals) For(packages ...string) Approvals {
	return all.without(func(a Approval) bool { return !slices.Contains(packages, a.Package) })
}

// Fill reports whether the secret may be in that place of a request to a name and port, as HostMatches takes them.
func (all Approvals) Fill(name string, port uint16, place Place) bool {
	return slices.ContainsFunc(all, func(a Approval) bool {
		return a.Covers(place) && HostMatches([]string{a.Host}, name, port)
	})
}

// Places returns where one package's approval for exactly that host holds.
func (all Approvals) Places(host, pkg string) []Place {
	for _, a := range all {
		if a.Host == host && a.Package == pkg {
			return a.Places
		}
	}
	return nil
}

func (all Approvals) without(drop func(Approval) bool) Approvals {
	if kept := slices.DeleteFunc(slices.Clone(all), drop); len(kept) > 0 {
		return kept
	}
	return nil
}

// ApprovedHosts returns the hosts that any approval of the secret names, sorted.
func (s *Secret) ApprovedHosts() []string {
	hosts := slices.Clone(s.UnscopedHosts)
	for _, a := range s.Approvals {
		hosts = append(hosts, a.Host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// PackagesAllowed returns those of an account's packages that may fetch from the host, or from a part of it.
func (c *Catalog) PackagesAllowed(account, host string) []*Package {
	return c.Packages.Where(account, func(p *Package) bool {
		return slices.ContainsFunc(p.AllowedHosts, func(allowed string) bool { return HostsOverlap(allowed, host) })
	})
}

// ApprovalGroup describes the approvals that have the same host and places.
type ApprovalGroup struct {
	Host string `json:"host"`
	// Packages has kody.ids. It is empty if only the server is covered.
	Packages []string `json:"packages"`
	In       []string `json:"in"`
}

func (g ApprovalGroup) String() string {
	packages := cmp.Or(strings.Join(g.Packages, " and "), "no package")
	return fmt.Sprintf("%s, in %s, from %s", g.Host, strings.Join(g.In, " and "), packages)
}

// Grouped describes approvals, by host.
func (c *Catalog) Grouped(all Approvals) []ApprovalGroup {
	groups := []ApprovalGroup{}
	for _, a := range all {
		group := ApprovalGroup{Host: a.Host, Packages: []string{}}
		for _, place := range a.Places {
			group.In = append(group.In, string(place))
		}
		i := slices.IndexFunc(groups, func(g ApprovalGroup) bool { return g.Host == a.Host && slices.Equal(g.In, group.In) })
		if i < 0 {
			i, groups = len(groups), append(groups, group)
		}
		if pkg := c.Packages.ByID(a.Package); pkg != nil {
			groups[i].Packages = with(groups[i].Packages, pkg.Release.KodyID)
		}
	}
	slices.SortStableFunc(groups, func(a, b ApprovalGroup) int { return cmp.Compare(a.Host, b.Host) })
	return groups
}

// SecretApproved sets the places in which the fetches of some packages may carry a secret to a host.
type SecretApproved struct {
	fact
	Name     string   `json:"name"`
	Host     string   `json:"host"`
	Packages []string `json:"packages,omitempty"`
	// Server says that the approval also covers what the server itself sends.
	Server bool    `json:"server,omitzero"`
	Places []Place `json:"places"`
}

// SecretHostApproved is the approval of format 1, which covered every package and place. It now covers none: a
// server that finds one records a SecretApproved in its stead.
type SecretHostApproved struct {
	fact
	Name string `json:"name"`
	Host string `json:"host"`
}

// SecretHostRevoked ends a secret's approvals for a host: those of some packages, or else all.
type SecretHostRevoked struct {
	fact
	Name     string   `json:"name"`
	Host     string   `json:"host"`
	Packages []string `json:"packages,omitempty"`
}

func (c *Catalog) applyToApprovals(e *Event) {
	switch d := e.Data.(type) {
	case *SecretHostApproved:
		update(c, &c.Secrets, secretID(e.Account, d.Name), func(s *Secret) {
			s.UnscopedHosts = with(s.UnscopedHosts, d.Host)
		})
	case *SecretApproved:
		update(c, &c.Secrets, secretID(e.Account, d.Name), d.applyTo)
	case *SecretHostRevoked:
		update(c, &c.Secrets, secretID(e.Account, d.Name), func(s *Secret) {
			s.UnscopedHosts = without(s.UnscopedHosts, d.Host)
			s.Approvals = s.Approvals.without(func(a Approval) bool {
				return a.Host == d.Host && (len(d.Packages) == 0 || slices.Contains(d.Packages, a.Package))
			})
		})
	case *PackageRemoved:
		ofPackage := func(a Approval) bool { return a.Package == d.Package }
		for _, secret := range c.Secrets.Of(e.Account) {
			if slices.ContainsFunc(secret.Approvals, ofPackage) {
				update(c, &c.Secrets, secret.Identity().ID, func(s *Secret) { s.Approvals = s.Approvals.without(ofPackage) })
			}
		}
	}
}

func (d *SecretApproved) applyTo(s *Secret) {
	packages := slices.Clone(d.Packages)
	if d.Server {
		packages = append(packages, Server)
	}
	s.UnscopedHosts = without(s.UnscopedHosts, d.Host)
	s.Approvals = s.Approvals.without(func(a Approval) bool {
		return a.Host == d.Host && slices.Contains(packages, a.Package)
	})
	for _, pkg := range packages {
		s.Approvals = append(s.Approvals, Approval{d.Host, pkg, d.Places})
	}
}
