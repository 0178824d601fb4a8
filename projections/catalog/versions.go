package catalog

import (
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// maxCachedVersionBytes bounds the past versions in memory, by the size of their events.
const maxCachedVersionBytes = 16 << 20

// Version is a release and when it was published.
type Version struct {
	*domain.Release
	PublishedAt time.Time
	ByAgent     bool
}

type versionID struct {
	pkg     string
	version int
}

// A version's row holds the position of the event that published it.
func versionsKey(pkg string) kv.Key {
	return kv.CatalogTable.Key().Text("version").Text(pkg)
}

func indexVersion(batch kv.Batch, e *domain.Event) {
	switch d := e.Data.(type) {
	case *domain.PackagePublished:
		batch.Set(versionsKey(d.Package).Number(uint64(d.Version)), kv.Key(nil).Number(e.Position))
	case *domain.PackageRemoved:
		batch.DeleteRange(versionsKey(d.Package), versionsKey(d.Package).End())
	}
}

// Release returns one version of a package, current or past.
func (c *Catalog) Release(pkg *domain.Package, version int) (Version, error) {
	if version == pkg.Release.Version {
		return Version{pkg.Release, pkg.PublishedAt, pkg.ByAgent}, nil
	}
	id := versionID{pkg.ID, version}
	e, cached := c.versions.Get(id)
	if !cached {
		position, found, err := c.store.Rows.Get(versionsKey(pkg.ID).Number(uint64(version)))
		if err != nil {
			return Version{}, err
		}
		if !found {
			return Version{}, domain.NotFound("%s has no version %d", pkg.Release.KodyID, version)
		}
		if e, err = c.store.Log.Event(kv.Key(position).LastNumber()); err != nil {
			return Version{}, err
		}
		c.cacheVersion(id, e)
	}
	published := e.Data.(*domain.PackagePublished)
	return Version{&published.Release, e.Time, published.ByAgent}, nil
}

func (c *Catalog) cacheVersion(id versionID, published *domain.Event) {
	c.versions.Add(id, published)
	size := 0
	for _, e := range c.versions.Values() {
		size += len(e.Line)
	}
	for size > maxCachedVersionBytes {
		_, oldest, found := c.versions.RemoveOldest()
		if !found {
			return
		}
		size -= len(oldest.Line)
	}
}
