package control

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/executor"
)

const maxPackages = 1000

// Built is a package whose exports have been built.
type Built struct {
	// Manifest is the package.json as it was saved.
	Manifest []byte `json:"manifest"`
	// Programs are by export, and Blobs by hex SHA-256.
	Programs map[string]domain.Program `json:"programs"`
	Blobs    map[string][]byte         `json:"blobs"`
	// Git is where the source is, if the publisher knows.
	Git *domain.Git `json:"git,omitzero"`
}

// BuiltFrom returns what Publish needs of a build.
func BuiltFrom(p *build.Package) Built { return Built{p.ManifestJSON, p.Programs, p.Blobs, nil} }

// Published describes a package after a publish or a rollback.
type Published struct {
	PackageInfo
	// Unchanged says that this was already the live version.
	Unchanged bool          `json:"unchanged"`
	Webhooks  []WebhookInfo `json:"webhooks"`
	Jobs      []JobInfo     `json:"jobs,omitempty"`
	// Warnings say what the owner must do before the version works, and what it does not do.
	Warnings []string `json:"warnings,omitempty"`
	// Needs has the commands that its destinations wait for.
	Needs []string `json:"needs,omitempty"`
}

// Publish makes a package live. Nothing is stored unless every export compiles and starts.
func (c *PackageService) Publish(ctx context.Context, caller Caller, in Built) (out Published, err error) {
	leave, err := c.builds.publishes.takeTurn(ctx, caller, "publishes")
	if err != nil {
		return out, err
	}
	defer leave()
	m, err := manifest.Parse(in.Manifest)
	if err != nil {
		return out, domain.Invalid("%v", err)
	}
	release, err := releaseOf(m, in.Programs)
	if err = cmp.Or(err, c.config.Store.Disk.Room()); err != nil {
		return out, err
	}
	if release.Provenance, err = domain.NewProvenance(packageVersion(in.Manifest), in.Git); err != nil {
		return out, err
	}
	next := &candidate{caller: caller, release: release, losesSecrets: caller.Kind != domain.OwnerToken, warnings: m.Ignored}
	blobs, err := c.checkSent(ctx, next, m.DeclaredExports(), in.Blobs)
	if err != nil {
		return out, err
	}
	err = c.config.Store.PutModules(blobs, func() (err error) {
		out, err = c.release(ctx, next, "", blobs)
		return err
	})
	return out, err
}

func releaseOf(m *manifest.Manifest, programs map[string]domain.Program) (domain.Release, error) {
	release := domain.Release{
		Name: m.Name, KodyID: m.ID, Description: m.Description, Webhooks: m.Webhooks, Jobs: m.Jobs, Programs: map[string]domain.Program{},
	}
	for i, text := range m.Hosts {
		host, err := domain.ParseHost(text)
		if err != nil {
			return release, domain.Invalid("package.json: kody.hosts[%d]: %v", i, err)
		}
		if !slices.Contains(release.RequestedHosts, host) {
			release.RequestedHosts = append(release.RequestedHosts, host)
		}
	}
	if err := release.RequestDestinationHosts(); err != nil {
		return release, err
	}
	for _, export := range m.DeclaredExports() {
		if _, built := programs[export]; !built {
			return release, domain.Invalid("the export %s has not been built", export)
		}
	}
	for export, program := range programs {
		switch _, isExport := m.Exports[export]; {
		case !isExport:
		case program.Module+program.Script == "":
			return release, domain.Invalid("the export %s has not been built", export)
		case program.Runtime != "" && program.Runtime != domain.JavaScript:
			return release, domain.Invalid("the export %s names the runtime %.40q, and the only one is %s", export, program.Runtime, domain.JavaScript)
		default:
			release.Programs[export] = program.Portable()
		}
	}
	return release, nil
}

// packageVersion returns the version in a package.json, which only npm has rules for.
func packageVersion(manifest []byte) string {
	return gjson.GetBytes(bytes.TrimPrefix(manifest, []byte("\ufeff")), "version").Str
}

// checkSent has the executor check the programs, and returns those of the blobs that they need.
// A blob must be sent even if it is stored, or knowing a hash would give the use of another account's code.
func (c *PackageService) checkSent(
	ctx context.Context, next *candidate, declared []string, sent map[string][]byte,
) (map[string][]byte, error) {
	engine := c.config.Deliveries.Engine
	if wasm, has := sent[engine.Hash]; has && domain.ModuleHash(wasm) == engine.Hash {
		// A server with no npm gets its engine from the first build that has it.
		if _, err := c.config.Store.Modules.Put(wasm); err != nil {
			return nil, err
		}
	}
	needed, checked := map[string][]byte{}, map[domain.Program]bool{}
	for export, program := range next.release.Programs {
		if checked[program] {
			continue
		}
		hash := cmp.Or(program.Script, program.Module)
		if len(sent[hash]) > executor.MaxModuleBytes {
			return nil, domain.Invalid("the export %s is over %d MiB", export, executor.MaxModuleBytes>>20)
		}
		if domain.ModuleHash(sent[hash]) != hash {
			return nil, domain.Invalid("the export %s was sent without its content", export)
		}
		takeBack := c.config.Store.Modules.Lend(sent[hash])
		err := c.check(ctx, next, export, program)
		if takeBack(); lacksHandler(err) && !slices.Contains(declared, export) {
			next.leaveOut(export)
			continue
		} else if err != nil {
			return nil, err
		}
		checked[program], needed[hash] = true, sent[hash]
	}
	return needed, nil
}

// checkStored has the executor check the programs of an earlier version.
func (c *PackageService) checkStored(ctx context.Context, next *candidate) error {
	checked := map[domain.Program]bool{}
	for export, program := range next.release.Programs {
		if program = program.Portable(); checked[program] {
			continue
		}
		checked[program] = true
		if _, err := c.config.Store.Modules.Get(cmp.Or(program.Script, program.Module)); err != nil {
			return errModuleLost(export)
		}
		if err := c.check(ctx, next, export, program); err != nil {
			return err
		}
	}
	return nil
}

// check has the executor compile and start a program that is stored or lent.
func (c *PackageService) check(ctx context.Context, next *candidate, export string, program domain.Program) error {
	runnable, err := c.config.Deliveries.Engine.Resolve(ctx, program)
	if err == nil {
		err = c.config.Executor.Check(ctx, runnable)
	}
	if executor.MayLackSettings(err) {
		return c.checkWithEnvironment(ctx, next, export, runnable, err.Error())
	}
	if refused, is := errors.AsType[*executor.RefusedError](err); is {
		return domain.Invalid("the export %s is refused: %s", export, refused.Reason)
	}
	if err != nil {
		return fmt.Errorf("checking the export %s: %w", export, err)
	}
	return nil
}

// release records the package's next version, unless it has the same content as the live one. It needs the account's
// turn to publish. A rollback names its package's id, and has no blobs.
func (c *PackageService) release(
	ctx context.Context, next *candidate, id string, blobs map[string][]byte,
) (out Published, err error) {
	caller, release := next.caller, next.release
	out.Warnings = next.warnings
	// A large release takes long to encode, so all that needs its encoding is done ahead of the writer. The turn
	// keeps the live version from being replaced meanwhile.
	if err := c.config.Projections.CatchUp(ctx, c.config.Projections.Catalog); err != nil {
		return out, err
	}
	live, err := read(c.core, func(catalog *domain.Catalog) (*domain.Package, error) {
		return catalog.Packages.Named(caller.Account.ID, release.KodyID), catalog.CheckSigningSecrets(caller.Account.ID, &release)
	})
	if err != nil {
		return out, err
	}
	if id != "" && (live == nil || live.ID != id) {
		return out, errRemovedMeanwhile
	}
	var before []byte
	id, release.Version = newID("pkg"), 1
	if live != nil {
		if live.Release.Name != release.Name {
			// Or a stranger's package would inherit the URLs, storage and hosts of one with the same short name.
			return out, domain.Errorf(domain.CodeConflict,
				"the kody.id %s belongs to %s: give %s another kody.id, or first run `hookwell package remove %s`",
				release.KodyID, live.Release.Name, release.Name, release.KodyID)
		}
		id, release.Version, before = live.ID, live.Release.Version+1, contentOf(*live.Release)
	}
	content := contentOf(release)
	// An agent's version would end the package's exposures, which a better record of the same code is not worth.
	out.Unchanged = bytes.Equal(before, content) && (caller.Kind != domain.OwnerToken || !release.Improves(live.Release.Provenance))
	moduleBytes, err := c.config.Store.NewModuleBytes(id, blobs)
	if err != nil {
		return out, err
	}
	err = c.change(ctx, caller, func(w change) error {
		if live != nil && w.Packages.ByID(id) == nil {
			return errRemovedMeanwhile
		}
		if !out.Unchanged {
			if err := w.roomToPublish(live == nil, len(content) > len(before), moduleBytes+int64(len(content))); err != nil {
				return err
			}
			if live != nil && next.losesSecrets {
				out.Warnings = append(out.Warnings, w.concealAllFrom(w.Packages.ByID(id))...)
			}
			// A rollback's harms are told before it is asked for. A publish's are known only now.
			if live != nil && release.RollbackTo == 0 {
				out.Warnings = append(out.Warnings, releaseHarms(w.Catalog, live, &release)...)
			}
			w.record(&domain.PackagePublished{Package: id, Release: release, ByAgent: caller.Kind != domain.OwnerToken})
		}
		w.UseModules(id, blobs, moduleBytes)
		pkg := w.Packages.ByID(id)
		out.PackageInfo, out.Webhooks = c.packageInfo(pkg), c.webhooksOf(w.Catalog, pkg)
		out.Jobs = jobsOf(w.Catalog, pkg, w.Now())
		out.Warnings = append(out.Warnings, jobsInThePast(out.Jobs, w.Now())...)
		return nil
	})
	if err == nil {
		// The version is live whether or not this advice can be had.
		destinations, _ := c.listDestinations(ctx, caller, WebhookRef{Package: id})
		out.Needs = destinations.Needs
	}
	return out, err
}

var errRemovedMeanwhile = domain.Errorf(domain.CodeConflict, "the package has just been removed")

// roomToPublish refuses a version that would take more than the account's share of packages, memory or disk.
func (w change) roomToPublish(isNew, grows bool, bytes int64) error {
	account := w.caller.Account.ID
	if isNew && w.Packages.Count(account) >= maxPackages {
		return domain.Invalid("an account may have %d packages: remove one with `hookwell package remove`", maxPackages)
	}
	if err := w.ManifestRoom(account); grows && err != nil {
		return err
	}
	// An account whose failed deliveries fill its quota can still publish the fix.
	quota := w.Quota(account)
	return quota.Room(bytes - min(quota.Used.Bodies, executor.MaxModuleBytes))
}

// contentOf encodes all of a release but its numbers and its provenance.
func contentOf(release domain.Release) []byte {
	release.Version, release.RollbackTo, release.Provenance = 0, 0, domain.Provenance{}
	content, _ := json.Marshal(release, domain.StoredJSON) // It holds only what was decoded from JSON.
	return content
}
