package control

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/catalog"
)

// maxVersionsSearched bounds the search for a version by the name that its package.json gave it.
const maxVersionsSearched = 1000

// VersionRef names a version of a package: by its number, or the newest with that version in its package.json. The
// default is the live one.
type VersionRef struct {
	Package string `json:"package"`
	Version string `json:"version,omitempty"`
}

// DownloadPart is a line of a download. The first has the Release, and each of the others one of its modules or scripts.
type DownloadPart struct {
	Release *domain.Release `json:"release,omitzero"`
	Content []byte          `json:"content,omitempty"`
}

// Download yields a version as the log has it, and then the code that it names.
func (c *PackageService) Download(_ context.Context, caller Caller, in VersionRef, yield func(DownloadPart) error) error {
	// An owner may have written a credential into the code.
	if err := caller.mustOwn("download a package's code"); err != nil {
		return err
	}
	pkg, err := c.readPackage(caller, in.Package)
	if err != nil {
		return err
	}
	version, err := c.findVersion(pkg, strings.TrimSpace(in.Version))
	if err != nil {
		return err
	}
	if err := yield(DownloadPart{Release: version.Release}); err != nil {
		return err
	}
	sent := map[string]bool{}
	for _, export := range slices.Sorted(maps.Keys(version.Programs)) {
		hash := cmp.Or(version.Programs[export].Script, version.Programs[export].Module)
		if sent[hash] {
			continue
		}
		content, err := c.config.Store.Modules.Get(hash)
		if err != nil {
			return errModuleLost(export)
		}
		if err := yield(DownloadPart{Content: content}); err != nil {
			return err
		}
		sent[hash] = true
	}
	return nil
}

func errModuleLost(export string) error {
	return domain.Errorf(domain.CodeConflict,
		"the module of the export %s is missing or damaged: publish that version's source again", export)
}

func (c *PackageService) findVersion(pkg *domain.Package, name string) (catalog.Version, error) {
	live, versions := pkg.Release.Version, c.config.Projections.Catalog
	if number, err := strconv.ParseUint(cmp.Or(name, strconv.Itoa(live)), 10, 31); err == nil {
		return versions.Release(pkg, int(number))
	}
	for number := live; number > max(live-maxVersionsSearched, 0); number-- {
		if version, err := versions.Release(pkg, number); err != nil || version.PackageVersion == name {
			return version, err
		}
	}
	return catalog.Version{}, domain.NotFound("%s has no version %.50q: see `hookwell package show %[1]s`", pkg.Release.KodyID, name)
}
