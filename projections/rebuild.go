package projections

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
	"github.com/hookwell/hookwell/eventstore/tree"
)

// rebuildBatch is how many events are read, and how many rows are mended, at once.
const rebuildBatch = 4096

// dropOutdated drops each projection whose rows are those of another version, so that it starts from the first event.
func dropOutdated(store *eventstore.Store, logger *slog.Logger) error {
	for _, p := range newViews(store).All() {
		position, err := eventstore.Projected(store.Rows, p)
		if err == nil && position == 0 && store.Log.Durable() > 0 {
			logger.Info("rebuilding a projection from the log", "projection", p.Name(), "events", store.Log.Durable())
			err = store.DropProjection(p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// eachBatch hands apply the events after one position, up to another.
func eachBatch(store *eventstore.Store, after, last uint64, apply func([]*domain.Event) error) error {
	for after < last {
		events, err := store.Log.Events(after+1, int(min(rebuildBatch, last-after)))
		if err == nil {
			err = apply(events)
		}
		if err != nil {
			return err
		}
		after += uint64(len(events))
	}
	return nil
}

// Rebuilt says how many of a projection's rows were wrong.
type Rebuilt struct {
	Name   string `json:"name"`
	Mended int    `json:"mended"`
}

// RebuildStopped is Set.Rebuild for a store whose projections are not running, and may not even load.
func RebuildStopped(ctx context.Context, store *eventstore.Store, withTree bool) ([]Rebuilt, error) {
	return rebuild(ctx, store, withTree, func(mend func() error) error { return mend() })
}

// Rebuild makes the projections again from the log, in a scratch store, and mends each live row that differs.
// They are paused only for the mending. The tree is the evidence that the log is unchanged, so it is left as it
// is unless withTree is set, and a log that contradicts it is refused.
func (s *Set) Rebuild(ctx context.Context, withTree bool) ([]Rebuilt, error) {
	return rebuild(ctx, s.store, withTree, func(mend func() error) error {
		s.projecting.Lock()
		defer s.projecting.Unlock()
		if err := errors.Join(mend(), s.Catalog.Reload()); err != nil {
			return err
		}
		return s.store.Submit(func(tx *eventstore.Tx) error {
			tx.Commit()
			return s.state.loadCatalog(s.store, s.Views)
		})
	})
}

func rebuild(ctx context.Context, store *eventstore.Store, withTree bool, whilePaused func(func() error) error) (all []Rebuilt, err error) {
	if !withTree {
		if err := checkAgainstTree(store); err != nil {
			return nil, fmt.Errorf("%w: restore a backup or, if only the tree is damaged, pass --tree", err)
		}
	}
	scratch, err := store.OpenScratch()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, scratch.Close()) }()
	fresh := slices.DeleteFunc(newViews(scratch.Store).All(), func(p eventstore.Projection) bool {
		return p.Table() == kv.TreeTable && !withTree
	})
	for _, p := range fresh {
		if _, err := catchUp(ctx, store, scratch.Store, p); err != nil {
			return nil, err
		}
	}
	err = whilePaused(func() error {
		for _, p := range fresh {
			mended, err := mend(ctx, store, scratch.Store, p)
			if all = append(all, Rebuilt{p.Name(), mended}); err != nil {
				return err
			}
		}
		return nil
	})
	return all, err
}

func checkAgainstTree(store *eventstore.Store) error {
	hashes := tree.New(store)
	hashed, err := eventstore.Projected(store.Rows, hashes)
	if err != nil {
		return err
	}
	return hashes.Lines(1, hashed, func([]byte, tlog.Hash) error { return nil })
}

// catchUp brings a projection of the scratch store to where the live one is, and returns that position.
func catchUp(ctx context.Context, live, scratch *eventstore.Store, p eventstore.Projection) (uint64, error) {
	done, doneErr := eventstore.Projected(scratch.Rows, p)
	goal, goalErr := eventstore.Projected(live.Rows, p)
	if err := errors.Join(doneErr, goalErr); err != nil {
		return 0, err
	}
	goal = min(goal, live.Log.Durable())
	return goal, eachBatch(live, done, goal, func(events []*domain.Event) error {
		return errors.Join(ctx.Err(), scratch.Project(p, events))
	})
}

func mend(ctx context.Context, live, scratch *eventstore.Store, p eventstore.Projection) (mended int, err error) {
	position, err := catchUp(ctx, live, scratch, p)
	if err != nil {
		return 0, err
	}
	var keys, values [][]byte
	flush := func() {
		_ = live.WriteProjection(p, position, func(batch kv.Batch) error { // fails only if this does
			for i, key := range keys {
				if batch.Delete(key); values[i] != nil {
					batch.Set(key, values[i])
				}
			}
			return nil
		})
		mended, keys, values = mended+len(keys), keys[:0], values[:0]
	}
	err = kv.Join(ctx, scratch.Rows, live.Rows, p.Table(), func(key kv.Key, want, got []byte) {
		if (want == nil) != (got == nil) || !bytes.Equal(want, got) {
			if keys, values = append(keys, bytes.Clone(key)), append(values, bytes.Clone(want)); len(keys) == rebuildBatch {
				flush()
			}
		}
	})
	flush()
	return mended, err
}
