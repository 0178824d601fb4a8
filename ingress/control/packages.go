package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/catalog"
)

// maxVersionsShown bounds the versions that ShowPackage lists. Older ones can still be rolled back to.
const maxVersionsShown = 20

// PackageService builds, publishes and removes packages.
type PackageService struct {
	*core
	builds builds
}

// PackageRef names a package by its kody.id, its scoped name or its id.
type PackageRef struct {
	Package string `json:"package"`
}

// PackageInfo describes a package's current version.
type PackageInfo struct {
	PackageID    string    `json:"package_id"`
	KodyID       string    `json:"kody_id"`
	Name         string    `json:"name"`
	Description  string    `json:"description"`
	Version      int       `json:"version"`
	PublishedAt  time.Time `json:"published_at"`
	WebhookCount int       `json:"webhook_count"`
	AllowedHosts []string  `json:"allowed_hosts"`
	// PendingHosts are those that the manifest asks for and the owner has not allowed.
	PendingHosts []string `json:"pending_hosts"`
	// Undelivered counts the deliveries that are queued, or have failed and are kept.
	Undelivered int `json:"undelivered"`
	domain.Provenance
}

func (c *core) packageInfo(pkg *domain.Package) PackageInfo {
	r := pkg.Release
	pending := slices.DeleteFunc(listOf(r.RequestedHosts), func(host string) bool { return domain.HostsCover(pkg.AllowedHosts, host) })
	return PackageInfo{
		pkg.ID, r.KodyID, r.Name, r.Description, r.Version, pkg.PublishedAt, len(r.Webhooks),
		listOf(pkg.AllowedHosts), pending, c.undelivered(pkg), r.Provenance,
	}
}

func findPackage(catalog *domain.Catalog, caller Caller, ref string) (*domain.Package, error) {
	if pkg := catalog.Packages.Named(caller.Account.ID, ref); pkg != nil {
		return pkg, nil
	}
	matches := slices.DeleteFunc(catalog.Packages.Of(caller.Account.ID), func(p *domain.Package) bool {
		return p.ID != ref && !strings.EqualFold(p.Release.Name, ref) && !strings.EqualFold(p.Release.KodyID, ref)
	})
	switch len(matches) {
	case 0:
		return nil, domain.NotFound("there is no package %.100q: see `hookwell package list`", ref)
	case 1:
		return matches[0], nil
	}
	return nil, domain.Invalid("%q names both %s and %s: give the kody.id", ref, matches[0].Release.KodyID, matches[1].Release.KodyID)
}

func (c *core) readPackage(caller Caller, ref string) (*domain.Package, error) {
	return read(c, func(catalog *domain.Catalog) (*domain.Package, error) { return findPackage(catalog, caller, ref) })
}

// Find describes a package's current version.
func (c *PackageService) Find(_ context.Context, caller Caller, in PackageRef) (PackageInfo, error) {
	pkg, err := c.readPackage(caller, in.Package)
	if err != nil {
		return PackageInfo{}, err
	}
	return c.packageInfo(pkg), nil
}

// Packages lists packages, by kody.id.
type Packages struct {
	Packages []PackageInfo `json:"packages"`
}

// List describes the account's packages.
func (c *PackageService) List(_ context.Context, caller Caller, _ None) (Packages, error) {
	return read(c.core, func(catalog *domain.Catalog) (Packages, error) {
		out := Packages{[]PackageInfo{}}
		for _, pkg := range catalog.Packages.Of(caller.Account.ID) {
			out.Packages = append(out.Packages, c.packageInfo(pkg))
		}
		return out, nil
	})
}

// VersionInfo describes one version of a package.
type VersionInfo struct {
	Version      int       `json:"version"`
	RollbackTo   int       `json:"rollback_to,omitzero"`
	PublishedAt  time.Time `json:"published_at"`
	WebhookCount int       `json:"webhook_count"`
	domain.Provenance
}

// PackageDetail is a package with its webhooks and its newest versions, newest first.
type PackageDetail struct {
	PackageInfo
	Webhooks []WebhookInfo `json:"webhooks"`
	Versions []VersionInfo `json:"versions"`
}

// Show describes one package.
func (c *PackageService) Show(ctx context.Context, caller Caller, in PackageRef) (PackageDetail, error) {
	pkg, err := c.readPackage(caller, in.Package)
	if err != nil {
		return PackageDetail{}, err
	}
	detail := PackageDetail{PackageInfo: c.packageInfo(pkg)}
	if detail.Webhooks, err = c.listWebhooks(ctx, caller, pkg.ID); err != nil {
		return PackageDetail{}, err
	}
	for number := pkg.Release.Version; number > 0 && len(detail.Versions) < maxVersionsShown; number-- {
		version, err := c.config.Projections.Catalog.Release(pkg, number)
		if err != nil {
			return PackageDetail{}, err
		}
		detail.Versions = append(detail.Versions, VersionInfo{number, version.RollbackTo, version.PublishedAt, len(version.Webhooks), version.Provenance})
	}
	return detail, nil
}

// Rollback names the version to go back to. The default is the one before that which is live.
type Rollback struct {
	Package string `json:"package"`
	Version int    `json:"version,omitzero"`
}

// rollbackTarget returns a version of a package or, for 0, the one before that which is live.
func (c *PackageService) rollbackTarget(pkg *domain.Package, number int) (catalog.Version, error) {
	if number == 0 {
		if number = cmp.Or(pkg.Release.RollbackTo, pkg.Release.Version) - 1; number == 0 {
			return catalog.Version{}, domain.Invalid("%s has no earlier version", pkg.Release.KodyID)
		}
	}
	return c.config.Projections.Catalog.Release(pkg, number)
}

// Rollback publishes an earlier version again, as a new version.
func (c *PackageService) Rollback(ctx context.Context, caller Caller, in Rollback) (Published, error) {
	leave, err := c.builds.publishes.takeTurn(ctx, caller, "publishes")
	if err != nil {
		return Published{}, err
	}
	defer leave()
	pkg, err := c.readPackage(caller, in.Package)
	if err != nil {
		return Published{}, err
	}
	version, err := c.rollbackTarget(pkg, in.Version)
	if err != nil {
		return Published{}, err
	}
	next := &candidate{caller: caller, release: *version.Release}
	next.release.RollbackTo = version.Version
	if next.losesSecrets, err = c.isUntrusted(caller, pkg, version); err != nil {
		return Published{}, err
	}
	if err := cmp.Or(c.config.Store.Disk.Room(), c.checkStored(ctx, next)); err != nil {
		return Published{}, fmt.Errorf("cannot roll back to version %d: %w", version.Version, err)
	}
	return c.release(ctx, next, pkg.ID, nil)
}
