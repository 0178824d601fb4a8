package audit

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// moduleUses has, by package, the position of the first event that names each of its modules and scripts. The
// JavaScript engines, which outlast every package, are under "".
type moduleUses map[string]map[string]uint64

func (m moduleUses) apply(e *domain.Event) {
	switch d := e.Data.(type) {
	case *domain.PackagePublished:
		for _, program := range d.Programs {
			m.add(d.Package, cmp.Or(program.Script, program.Module), e.Position)
			if program.Script != "" {
				m.add("", program.Module, e.Position)
			}
		}
	case *domain.RunFinished:
		m.add("", d.Engine, e.Position)
	case *domain.PackageRemoved:
		delete(m, d.Package)
	}
}

func (m moduleUses) add(pkg, hash string, position uint64) {
	if hash == "" || m[pkg][hash] != 0 {
		return
	}
	if m[pkg] == nil {
		m[pkg] = map[string]uint64{}
	}
	m[pkg][hash] = position
}

// checkModules sees that the server has the code of every version of the packages that exist, as it was published.
func (c *checker) checkModules(ctx context.Context, modules *eventstore.Modules) error {
	faults := map[string]error{}
	for _, pkg := range slices.Sorted(maps.Keys(c.modules)) {
		whose := "a JavaScript engine"
		if found := c.catalog.Packages.ByID(pkg); found != nil {
			whose = "a module of " + found.Release.KodyID
		}
		for _, hash := range slices.Sorted(maps.Keys(c.modules[pkg])) {
			fault, checked := faults[hash]
			if !checked {
				fault = modules.Check(hash)
				faults[hash] = fault
			}
			switch position := c.modules[pkg][hash]; {
			case errors.Is(fault, fs.ErrNotExist):
				c.violate(RuleCode, position, "the file modules/%.64s, %s, is missing", hash, whose)
			case errors.Is(fault, eventstore.ErrDamaged):
				c.violate(RuleCode, position, "the file modules/%.64s, %s, has been changed", hash, whose)
			case fault != nil || ctx.Err() != nil:
				return cmp.Or(fault, ctx.Err())
			}
		}
	}
	return nil
}
