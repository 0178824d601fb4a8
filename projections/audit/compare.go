package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
	"github.com/hookwell/hookwell/eventstore/tree"
)

// Comparison is how a rebuilt projection compares, row by row, with the live one.
type Comparison struct {
	Name string `json:"name"`
	// Compared is false where there is no live one. Position is where the live one was.
	Compared    bool   `json:"compared"`
	Position    uint64 `json:"position"`
	Rows        uint64 `json:"rows"`
	Differences uint64 `json:"differences"`
	// First describes the first row that differs.
	First string `json:"first,omitempty"`
}

// Live replays a store's log as it is now, while a server may go on using the store. All is read from one
// snapshot, in which the projections may be a few events apart: each is compared at just its own position.
func (r Replay) Live(ctx context.Context, store *eventstore.Store) (Report, error) {
	b, err := r.begin()
	if err != nil {
		return Report{}, err
	}
	defer store.Modules.Keep()()
	live, release := store.Snapshot()
	defer release()
	last, err := eventstore.LastPosition(live)
	if err != nil {
		return Report{}, err
	}
	if err := errors.Join(store.Log.WaitDurable(ctx, last), b.planComparisons(ctx, live, last)); err != nil {
		return Report{}, err
	}
	// A tree that is behind, after a crash, can vouch only for the events that it has.
	hashed, err := eventstore.Projected(live, b.views.Tree)
	if err != nil {
		return Report{}, err
	}
	err = b.run(ctx, func(visit func([]byte) error) error {
		if err := tree.New(store).Lines(1, hashed, func(line []byte, _ tlog.Hash) error { return visit(line) }); err != nil {
			return err
		}
		return store.Log.Lines(hashed+1, last, func(_ uint64, line []byte) error { return visit(line) })
	}, last)
	if err == nil {
		err = errors.Join(b.checker.checkQueue(live), b.checkVault(ctx, store))
	}
	if err == nil {
		err = b.checker.checkModules(ctx, store.Modules)
	}
	return b.finish(), err
}

func (b *rebuild) planComparisons(ctx context.Context, live kv.Rows, last uint64) error {
	for i, p := range b.views.All() {
		result := &b.report.Projections[i]
		position, err := eventstore.Projected(live, p)
		if err != nil {
			return err
		}
		if position == 0 {
			continue // the next start rebuilds it
		}
		if result.Position = position; position > last {
			return tree.Tampered("the log ends at event %d, and once had %d", last, result.Position)
		}
		b.stops = append(b.stops, stop{result.Position, func() error { return result.compare(ctx, b.Scratch.Rows, live, p.Table()) }})
	}
	signed, err := tree.LastSigned(live, tree.Key{})
	if err != nil || signed.N == 0 {
		return err
	}
	if uint64(signed.N) > last {
		return tree.Forked(signed.Tree)
	}
	b.stops = append(b.stops, stop{uint64(signed.N), func() error {
		rebuilt, err := b.views.Tree.Frontier()
		if err == nil && rebuilt.Root() != signed.Tree {
			return tree.Forked(signed.Tree)
		}
		return err
	}})
	return nil
}

func (c *Comparison) compare(ctx context.Context, rebuilt, live kv.Rows, table kv.Table) error {
	c.Compared = true
	return kv.Join(ctx, rebuilt, live, table, func(key kv.Key, want, got []byte) {
		if want != nil {
			c.Rows++
		}
		how := "has another value in the live one"
		switch {
		case want == nil:
			how = "is in the live one, and does not follow from the log"
		case got == nil:
			how = "is missing from the live one"
		case bytes.Equal(want, got):
			return
		}
		if c.Differences++; c.Differences == 1 {
			c.First = fmt.Sprintf("the row %.200q %s", key, how)
		}
	})
}
