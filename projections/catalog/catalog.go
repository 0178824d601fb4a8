// Package catalog projects what owners have set up: accounts, tokens, secrets, packages and mints.
// All but packages' past versions is held in memory.
package catalog

import (
	"errors"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// cacheSize bounds the past versions, and the secret values, that are held in memory.
const cacheSize = 1024

// Catalog is the projection. It is safe for concurrent use.
type Catalog struct {
	store    *eventstore.Store
	versions *lru.Cache[versionID, *domain.Event]
	values   *lru.Cache[uint64, []byte]

	mu    sync.RWMutex
	state *domain.Catalog
}

// New returns the projection, which is empty until Reload.
func New(store *eventstore.Store) *Catalog {
	c := &Catalog{store: store, state: &domain.Catalog{}}
	c.versions, _ = lru.New[versionID, *domain.Event](cacheSize) // fails only for a size below 1
	c.values, _ = lru.New[uint64, []byte](cacheSize)
	return c
}

func rowsKey() kv.Key { return kv.CatalogTable.Key().Text("row") }

// Load returns a copy of the state as it is stored.
func Load(rows kv.Rows) (*domain.Catalog, error) {
	state := &domain.Catalog{}
	return state, errors.Join(
		load(rows, "account", &state.Accounts), load(rows, "token", &state.Tokens), load(rows, "secret", &state.Secrets),
		load(rows, "package", &state.Packages), load(rows, "mint", &state.Mints), load(rows, "integration", &state.Integrations),
		load(rows, "applied hook", &state.AppliedHooks), load(rows, "job", &state.Jobs),
	)
}

func load[R domain.Row](rows kv.Rows, kind string, table *domain.Table[R]) error {
	var failure error
	prefix := rowsKey().Text(kind)
	err := rows.Scan(prefix, prefix.End(), func(key kv.Key, value []byte) bool {
		var row R
		if failure = json.Unmarshal(value, &row); failure != nil {
			failure = fmt.Errorf("catalog row %q: %w", key, failure)
			return false
		}
		table.Put(row)
		return true
	})
	return errors.Join(err, failure)
}

// Reload reads the state from the rows.
func (c *Catalog) Reload() error {
	state, err := Load(c.store.Rows)
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.state = state
		c.versions.Purge()
	}
	return err
}

// Read lends the state to read, which must be quick. The rows that it finds may be kept.
func (c *Catalog) Read(read func(*domain.Catalog)) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	read(c.state)
}

// Package returns the package with that id, or nil.
func (c *Catalog) Package(id string) (pkg *domain.Package) {
	c.Read(func(state *domain.Catalog) { pkg = state.Packages.ByID(id) })
	return pkg
}

// Name implements eventstore.Projection.
func (*Catalog) Name() string { return "catalog" }

// Version implements eventstore.Projection.
func (*Catalog) Version() uint64 { return 3 }

// Table implements eventstore.Projection.
func (*Catalog) Table() kv.Table { return kv.CatalogTable }

// Apply implements eventstore.Projection. It cannot fail, so memory never gets ahead of a batch that is dropped.
func (c *Catalog) Apply(batch kv.Batch, events []*domain.Event) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.Changed = func(row domain.Row, removed bool) {
		at := row.Identity()
		key := rowsKey().Text(at.Kind).Text(at.ID)
		if removed {
			batch.Delete(key)
			return
		}
		value, err := json.Marshal(row, domain.StoredJSON)
		if err != nil {
			panic(err) // a row holds only what an event did, and that was encoded
		}
		batch.Set(key, value)
	}
	for _, e := range events {
		c.state.Apply(e)
		indexVersion(batch, e)
	}
	c.state.Changed = nil
	return nil
}
