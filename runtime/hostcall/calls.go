// Package hostcall answers guests' host calls, in the server, where the secrets and the storage are.
package hostcall

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/openfiles"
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
	// journalBytes is what the journals of all runs have borrowed.
	journalBytes atomic.Int64
	stored       *eventstore.Storage
}

// New returns Calls that keep the packages' storage in a store.
func New(store *eventstore.Store) *Calls {
	client := fetch.NewSharedClient(openfiles.Divide().Fetches, store.Accounts)
	return &Calls{fetch: client, storage: storage.New(backend{store.Storage}), stored: store.Storage}
}

// backend is the storage.Backend of a data directory.
type backend struct{ *eventstore.Storage }

func (b backend) Entries(packageID string) (entries []storage.Entry, err error) {
	err = b.Keys(packageID, func(key string, size int) { entries = append(entries, storage.Entry{Key: key, Size: size}) })
	return entries, err
}

// Close closes idle connections.
func (c *Calls) Close() { c.fetch.Close() }

// Run executes run with fetch and storage. The Writes are nil unless the run succeeded and wrote: stage
// them with the outcome, and then release them, whatever happens. What its requests meet is added to effects.
func (c *Calls) Run(
	ctx context.Context, exec executor.Runner, run *executor.Run, grants Grants, effects *fetch.Effects,
) (executor.Outcome, *Writes, error) {
	h := &host{
		calls: c, account: run.Account, packageID: run.Package, grants: grants, effects: effects,
		tx: c.storage.Begin(run.Package), awaitAdmission: run.AwaitDurable,
	}
	outcome, err := h.execute(ctx, exec, run)
	changes := h.tx.Changes()
	if err != nil || outcome.Failure != "" || len(changes) == 0 {
		h.tx.Abort()
		return outcome, nil, err
	}
	return outcome, c.seal(run.Package, h.tx, changes), nil
}

// seal encrypts a transaction's changes for their batch.
func (c *Calls) seal(packageID string, tx *storage.Tx, changes []storage.Change) *Writes {
	slices.SortFunc(changes, func(a, b storage.Change) int { return strings.Compare(a.Key, b.Key) })
	writes := &Writes{tx: tx, changes: changes, sealed: make([]eventstore.StorageWrite, len(changes))}
	hash := sha256.New()
	for i, change := range changes {
		domain.SpellWrite(hash, change.Key, change.Value, change.Delete)
		if change.Delete {
			writes.sealed[i] = c.stored.Delete(packageID, change.Key, change.Replaced)
		} else {
			writes.sealed[i] = c.stored.Set(packageID, change.Key, change.Value, change.Replaced)
		}
	}
	hash.Sum(writes.Hash[:0])
	return writes
}

// Drop deletes a removed package's storage. Its runs that are under way will write nothing.
func (c *Calls) Drop(tx *eventstore.Tx, packageID string) {
	tx.DropStorage(packageID)
	c.storage.Clear(packageID)
}

// Usage reports how much a package has stored.
func (c *Calls) Usage(packageID string) (storage.Usage, error) { return c.storage.Usage(packageID) }

// Writes are a run's storage writes, with the locks on their keys. A nil *Writes is empty.
type Writes struct {
	// Hash is that of their text, as domain.SpellWrite gives it.
	Hash domain.Hash

	tx      *storage.Tx
	changes []storage.Change
	sealed  []eventstore.StorageWrite
}

// Growth returns how many more bytes the package has after the writes.
func (w *Writes) Growth() (bytes int64) {
	if w != nil {
		for _, write := range w.sealed {
			bytes += write.Growth
		}
	}
	return bytes
}

// Stage adds the writes to the batch that holds the run's outcome, and lets other runs at their keys.
func (w *Writes) Stage(tx *eventstore.Tx) {
	if w == nil || w.tx.Void() {
		return
	}
	tx.WriteStorage(w.sealed...)
	tx.OnDurable(w.tx.Commit(w.changes, tx.Pending()))
}

// Release forgets writes that were not staged, and lets other runs at their keys.
func (w *Writes) Release() {
	if w != nil {
		w.tx.Abort()
	}
}
