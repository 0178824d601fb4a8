package control

import (
	"cmp"
	"context"
	"io"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections"
	"github.com/hookwell/hookwell/runtime/executor/fleet"
)

// ServerService is what the operator does to the server as a whole.
type ServerService struct{ *core }

// Backup writes a backup of every account's data. It never holds the master key.
func (c *ServerService) Backup(ctx context.Context, caller Caller, _ None, to io.Writer) error {
	if err := caller.mustOperate("take a backup"); err != nil {
		return err
	}
	err := c.note(ctx, caller, &domain.BackupRequested{})
	if err != nil {
		return err
	}
	return c.config.Store.Backup(to)
}

// RebuildOptions say whether the tree is rebuilt too.
type RebuildOptions struct {
	Tree bool `json:"tree,omitzero"`
}

// Rebuilt says what was wrong in each projection.
type Rebuilt struct {
	Projections []projections.Rebuilt `json:"projections"`
}

// Rebuild makes the projections again from the log, while the server goes on serving.
func (c *ServerService) Rebuild(ctx context.Context, caller Caller, in RebuildOptions) (Rebuilt, error) {
	if err := cmp.Or(caller.mustOperate("rebuild the projections"), c.config.Store.Disk.Room()); err != nil {
		return Rebuilt{}, err
	}
	rebuilt, err := c.config.Projections.Rebuild(ctx, in.Tree)
	return Rebuilt{rebuilt}, err
}

// Workers is the state of the fleet.
type Workers struct {
	// Enabled is false on a server that runs exports itself.
	Enabled bool `json:"enabled"`
	fleet.Status
}

// Workers returns the workers that have joined.
func (c *ServerService) Workers(_ context.Context, caller Caller, _ None) (Workers, error) {
	if err := caller.mustOperate("list workers"); err != nil || c.config.Fleet == nil {
		return Workers{}, err
	}
	return Workers{true, c.config.Fleet.Status()}, nil
}
