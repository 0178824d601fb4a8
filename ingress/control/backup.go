package control

import (
	"context"
	"io"

	"github.com/hookwell/hookwell/domain"
)

// Backup writes a backup of every account's data. It never holds the master key.
func (c *Control) Backup(ctx context.Context, caller Caller, _ None, to io.Writer) error {
	if err := caller.mustOperate("take a backup"); err != nil {
		return err
	}
	err := c.change(ctx, caller, func(w change) error {
		w.record(&domain.BackupRequested{})
		return nil
	})
	if err != nil {
		return err
	}
	return c.config.Store.Backup(to)
}
