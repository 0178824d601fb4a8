// Package hostcall answers guests' host calls, in the server, where the secrets and the storage are.
package hostcall

import (
	"cmp"
	"context"

	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/hostcall/fetch"
	"github.com/hookwell/hookwell/runtime/hostcall/storage"
)

// Grants is what the owner has given a package: its allowed hosts and its account's secrets.
type Grants = fetch.Grants

// Calls serves the host calls of all runs. A server has one.
type Calls struct {
	fetch   *fetch.Client
	storage *storage.Store
	// Exactly one of these holds the committed storage.
	rows   *sealedRows
	memory *storage.Memory
}

// New returns Calls that keep the packages' storage in store.
func New(store *eventstore.Store) *Calls {
	rows := &sealedRows{store}
	return &Calls{fetch: fetch.NewClient(), storage: storage.New(rows), rows: rows}
}

// NewInMemory returns Calls whose storage lasts as long as the process. Each run that succeeds is
// committed at once, so its Writes are nil.
func NewInMemory() *Calls {
	memory := &storage.Memory{}
	return &Calls{fetch: fetch.NewClient(), storage: storage.New(memory), memory: memory}
}

// Close closes idle connections.
func (c *Calls) Close() { c.fetch.Close() }

// Run executes run with fetch and storage. The Writes are nil unless the run succeeded and wrote: stage
// them with the outcome, and then release them, whatever happens.
func (c *Calls) Run(ctx context.Context, exec executor.Runner, run *executor.Run, grants Grants) (executor.Outcome, *Writes, error) {
	h := &host{client: c.fetch, packageID: run.Package, grants: grants, store: c.storage, tx: c.storage.Begin(run.Package)}
	outcome, err := h.attempt(ctx, exec, run)
	// This ends: a third attempt holds the whole package.
	for h.gaveWay.Load() || h.heldUp(outcome, run) {
		h.fetches, h.tx, outcome = nil, h.tx.Retry(), executor.Outcome{}
		// The wait is outside the sandbox, where it takes no memory and none of the run's time.
		if err = cmp.Or(ctx.Err(), h.tx.LockAhead(ctx)); err != nil {
			break
		}
		outcome, err = h.attempt(ctx, exec, run)
	}
	changes := h.tx.Changes()
	switch {
	case err != nil || outcome.Failure != "" || len(changes) == 0:
		h.tx.Abort()
	case c.memory != nil:
		c.memory.Commit(h.tx)
	default:
		return outcome, &Writes{tx: h.tx, rows: c.rows.seal(run.Package, changes)}, nil
	}
	return outcome, nil, err
}

// Drop deletes a removed package's storage. Its runs that are under way will write nothing.
func (c *Calls) Drop(tx *eventstore.Tx, packageID string) {
	prefix := packageKey(packageID)
	tx.DeleteRange(prefix, prefix.End())
	c.storage.Clear(packageID)
}

// Usage reports how much a package has stored.
func (c *Calls) Usage(packageID string) (storage.Usage, error) { return c.storage.Usage(packageID) }

// Writes are a run's storage writes, with the locks on their keys. A nil *Writes is empty.
type Writes struct {
	tx     *storage.Tx
	rows   []row
	staged bool
}

// Stage adds the writes to the batch that holds the run's outcome.
func (w *Writes) Stage(tx *eventstore.Tx) {
	if w == nil || w.tx.Void() {
		return
	}
	for _, row := range w.rows {
		if row.value == nil {
			tx.Delete(row.key)
		} else {
			tx.Set(row.key, row.value)
		}
	}
	w.staged = true
}

// Release lets other runs at the keys. Call it once Submit has returned. Writes that were not staged are
// forgotten.
func (w *Writes) Release() {
	switch {
	case w == nil:
	case w.staged:
		w.tx.Committed()
	default:
		w.tx.Abort()
	}
}
