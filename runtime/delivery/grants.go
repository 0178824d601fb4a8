package delivery

import (
	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/catalog"
)

// grants answers from the live catalog, so that a host that is denied is denied to runs that have begun.
type grants struct {
	catalog      *catalog.Catalog
	account, pkg string
}

func (g grants) Hosts() []string {
	if pkg := g.catalog.Package(g.pkg); pkg != nil {
		return pkg.AllowedHosts
	}
	return nil
}

func (g grants) Secret(name string) (value []byte, revision uint64, approvals domain.Approvals, exists bool) {
	secret := g.catalog.Secret(g.account, name)
	if secret == nil {
		return nil, 0, nil, false
	}
	if approvals = secret.Approvals.For(g.pkg); approvals == nil {
		return nil, 0, nil, true
	}
	value, found, err := g.catalog.SecretValue(secret.Revision)
	return value, secret.Revision, approvals, found && err == nil
}

func (g grants) Name() string {
	if pkg := g.catalog.Package(g.pkg); pkg != nil {
		return pkg.Release.KodyID
	}
	return g.pkg
}
