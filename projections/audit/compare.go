package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookwell/hookwell/eventstore"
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
	live, release := store.Snapshot()
	defer release()
	extent, err := live.Extent(b.views.All())
	if err != nil {
		return Report{}, err
	}
	if err := errors.Join(store.WaitDurable(ctx, extent.Log), b.planComparisons(ctx, live, extent)); err != nil {
		return Report{}, err
	}
	// A tree that is behind, after a crash, can vouch only for the events that it has.
	hashed := extent.Projected[eventstore.TreeTable]
	err = b.run(ctx, func(visit func([]byte) error) error {
		if err := tree.New(store).Lines(1, hashed, func(line []byte, _ tlog.Hash) error { return visit(line) }); err != nil {
			return err
		}
		return store.Lines(hashed+1, extent.Log, func(_ uint64, line []byte) error { return visit(line) })
	}, extent.Log)
	if err == nil {
		err = b.checker.checkQueue(live)
	}
	return b.finish(), err
}

func (b *rebuild) planComparisons(ctx context.Context, live eventstore.Rows, extent eventstore.Extent) error {
	for i, p := range b.views.All() {
		result := &b.report.Projections[i]
		if result.Position = extent.Projected[p.Table()]; result.Position > extent.Log {
			return tree.Tampered("the log ends at event %d, and once had %d", extent.Log, result.Position)
		}
		b.stops = append(b.stops, stop{result.Position, func() error { return result.compare(ctx, b.Scratch.Rows, live, p.Table()) }})
	}
	signed, err := tree.LastSigned(live, tree.Key{})
	if err != nil || signed.N == 0 {
		return err
	}
	if uint64(signed.N) > extent.Log {
		return tree.Forked(signed.Tree)
	}
	b.stops = append(b.stops, stop{uint64(signed.N), func() error {
		rebuilt, err := b.views.Tree.Frontier()
		if err == nil && rebuilt.Head() != signed.Tree {
			return tree.Forked(signed.Tree)
		}
		return err
	}})
	return nil
}

func (c *Comparison) compare(ctx context.Context, rebuilt, live eventstore.Rows, table eventstore.Table) error {
	c.Compared = true
	differs := func(key eventstore.Key, how string) {
		if c.Differences++; c.Differences == 1 {
			c.First = fmt.Sprintf("the row %.200q %s", key, how)
		}
	}
	const extra = "is in the live one, and does not follow from the log"
	var liveErr error
	nextLive, stop := iter.Pull2(func(yield func(eventstore.Key, []byte) bool) {
		liveErr = live.Scan(table.Key(), table.Key().End(), yield)
	})
	defer stop()
	liveKey, liveValue, more := nextLive()
	err := rebuilt.Scan(table.Key(), table.Key().End(), func(key eventstore.Key, value []byte) bool {
		for ; more && bytes.Compare(liveKey, key) < 0; liveKey, liveValue, more = nextLive() {
			differs(liveKey, extra)
		}
		if more && bytes.Equal(liveKey, key) {
			if !bytes.Equal(liveValue, value) {
				differs(key, "has another value in the live one")
			}
			liveKey, liveValue, more = nextLive()
		} else {
			differs(key, "is missing from the live one")
		}
		c.Rows++
		return ctx.Err() == nil
	})
	for ; more && ctx.Err() == nil; liveKey, _, more = nextLive() {
		differs(liveKey, extra)
	}
	return errors.Join(err, liveErr, ctx.Err())
}
