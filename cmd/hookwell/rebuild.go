package main

import (
	"context"
	"errors"

	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/projections"
)

type rebuildCmd struct {
	Tree bool `help:"Rebuild the Merkle tree too. That makes it vouch for the log as it now is, changed or not."`
	masterKeyFlag
	remote
}

func (c *rebuildCmd) Run(ctx context.Context) error {
	if c.URL == "" {
		rebuilt, err := c.rebuildStopped(ctx)
		if err == nil {
			return c.print(rebuilt, func() { showRebuilt(rebuilt) })
		}
		if !errors.Is(err, eventstore.ErrInUse) {
			return err
		}
	}
	return ask(ctx, &c.remote, api.Rebuild, control.RebuildOptions{Tree: c.Tree}, showRebuilt)
}

func (c *rebuildCmd) rebuildStopped(ctx context.Context) (out control.Rebuilt, err error) {
	options := eventstore.Options{Dir: c.Data}
	if options.MasterKey, err = c.masterKey(); err != nil {
		return out, err
	}
	store, err := eventstore.OpenExisting(options)
	if err != nil {
		return out, err
	}
	out.Projections, err = projections.RebuildStopped(ctx, store, c.Tree)
	return out, errors.Join(err, store.Close())
}

func showRebuilt(out control.Rebuilt) {
	table(out.Projections, "PROJECTION\tROWS MENDED", "", func(p projections.Rebuilt) []any { return []any{p.Name, p.Mended} })
}
