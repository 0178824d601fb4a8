package control

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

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
}

// BuiltFrom returns what Publish needs of a build.
func BuiltFrom(p *build.Package) Built { return Built{p.ManifestJSON, p.Programs, p.Blobs} }

// Published describes a package after a publish or a rollback.
type Published struct {
	PackageInfo
	// Unchanged says that this was already the live version.
	Unchanged bool          `json:"unchanged"`
	Webhooks  []WebhookInfo `json:"webhooks"`
}

// Publish makes a package live. Nothing is recorded unless every export compiles and starts.
func (c *PackageService) Publish(ctx context.Context, caller Caller, in Built) (Published, error) {
	release, err := releaseOf(in)
	if err != nil {
		return Published{}, err
	}
	if err := c.config.Store.Disk.Room(); err != nil {
		return Published{}, err
	}
	c.publishing.Lock()
	defer c.publishing.Unlock()
	added, err := c.install(ctx, release.Programs, in.Blobs)
	if err != nil {
		return Published{}, errors.Join(err, c.config.Store.Modules.Remove(added...))
	}
	return c.release(ctx, caller, release)
}

func releaseOf(in Built) (domain.Release, error) {
	m, err := manifest.Parse(in.Manifest)
	if err != nil {
		return domain.Release{}, domain.Invalid("%v", err)
	}
	release := domain.Release{Name: m.Name, KodyID: m.ID, Description: m.Description, Webhooks: m.Webhooks, Programs: map[string]domain.Program{}}
	for i, text := range m.Hosts {
		host, err := domain.ParseHost(text)
		if err != nil {
			return release, domain.Invalid("package.json: kody.hosts[%d]: %v", i, err)
		}
		if !slices.Contains(release.RequestedHosts, host) {
			release.RequestedHosts = append(release.RequestedHosts, host)
		}
	}
	for _, webhook := range m.Webhooks {
		program, built := in.Programs[webhook.Export]
		if !built || program.Module+program.Script == "" {
			return release, domain.Invalid("the export %s has not been built", webhook.Export)
		}
		if program.Runtime != "" && program.Runtime != domain.JavaScript {
			return release, domain.Invalid("the export %s names the runtime %.40q, and the only one is %s", webhook.Export, program.Runtime, domain.JavaScript)
		}
		release.Programs[webhook.Export] = program.Portable()
	}
	return release, nil
}

// install stores the programs' blobs and has the executor check them. It returns the blobs that were new.
// A blob must be sent even if it is stored, or knowing a hash would give the use of another account's code.
func (c *PackageService) install(ctx context.Context, programs map[string]domain.Program, blobs map[string][]byte) (added []string, err error) {
	engine := c.config.Deliveries.Engine
	if wasm, sent := blobs[engine.Hash]; sent && domain.ModuleHash(wasm) == engine.Hash {
		// A server with no npm gets its engine from the first build that has it.
		if _, err := c.config.Store.Modules.Put(wasm); err != nil {
			return nil, err
		}
	}
	checked := map[domain.Program]bool{}
	for export, program := range programs {
		if checked[program] {
			continue
		}
		checked[program] = true
		hash := cmp.Or(program.Script, program.Module)
		if len(blobs[hash]) > executor.MaxModuleBytes {
			return added, domain.Invalid("the export %s is over %d MiB", export, executor.MaxModuleBytes>>20)
		}
		if domain.ModuleHash(blobs[hash]) != hash {
			return added, domain.Invalid("the export %s was sent without its content", export)
		}
		isNew, err := c.config.Store.Modules.Put(blobs[hash])
		if err != nil {
			return added, err
		}
		if isNew {
			added = append(added, hash)
		}
		if err := c.check(ctx, export, program); err != nil {
			return added, err
		}
	}
	return added, nil
}

// check has the executor compile and start a program that is stored.
func (c *PackageService) check(ctx context.Context, export string, program domain.Program) error {
	runnable, err := c.config.Deliveries.Engine.Resolve(ctx, program)
	if err == nil {
		err = c.config.Executor.Check(ctx, runnable)
	}
	if refused, is := errors.AsType[*executor.RefusedError](err); is {
		return domain.Invalid("the export %s is refused: %s", export, refused.Reason)
	}
	if err != nil {
		return fmt.Errorf("checking the export %s: %w", export, err)
	}
	return nil
}

// release records the package's next version, unless it has the same content as the live one.
func (c *PackageService) release(ctx context.Context, caller Caller, release domain.Release) (out Published, err error) {
	err = c.change(ctx, caller, func(w change) error {
		id := newID("pkg")
		release.Version = 1
		if live := w.Packages.Named(caller.Account.ID, release.KodyID); live != nil {
			if live.Release.Name != release.Name {
				// Or a stranger's package would inherit the URLs, storage and hosts of one with the same short name.
				return domain.Errorf(domain.CodeConflict, "the kody.id %s belongs to %s: give %s another kody.id, or first run `hookwell package remove %s`",
					release.KodyID, live.Release.Name, release.Name, release.KodyID)
			}
			id, release.Version, out.Unchanged = live.ID, live.Release.Version+1, sameContent(*live.Release, release)
		} else if w.Packages.Count(caller.Account.ID) >= maxPackages {
			return domain.Invalid("an account may have %d packages: remove one with `hookwell package remove`", maxPackages)
		}
		if !out.Unchanged {
			w.record(&domain.PackagePublished{Package: id, Release: release, ByAgent: caller.Kind != domain.OwnerToken})
		}
		pkg := w.Packages.ByID(id)
		out.PackageInfo, out.Webhooks = packageInfo(pkg), c.webhooksOf(w.Catalog, pkg)
		return nil
	})
	return out, err
}

func sameContent(a, b domain.Release) bool {
	b.Version, b.RollbackTo = a.Version, a.RollbackTo
	first, errA := json.Marshal(a, domain.StoredJSON)
	second, errB := json.Marshal(b, domain.StoredJSON)
	return errA == nil && errB == nil && bytes.Equal(first, second)
}
