package control

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/audit"
)

// followerGap is how long one LogExported stands for an auditor token's further exports. A follower asks every few
// seconds, and must not fill the log that it reads.
const followerGap = time.Hour

// ExportRange says where an export starts. The default is the first event.
type ExportRange struct {
	From uint64 `json:"from,omitzero"`
}

// Export writes an export of every account's events, the last of which may be the record of this export.
func (c *AuditService) Export(ctx context.Context, caller Caller, in ExportRange, w io.Writer) error {
	if err := caller.mustAuditAll("export the log"); err != nil {
		return err
	}
	from := max(in.From, 1)
	if err := audit.CheckStart(from, c.config.Store.Log.Durable()); err != nil {
		return err
	}
	if err := c.recordExport(ctx, caller, from); err != nil {
		return err
	}
	signer, err := c.freshSigner(ctx)
	if err != nil {
		return err
	}
	return audit.Export(w, signer, from)
}

// mustAuditAll lets the operator, and the operator's auditors, read what all accounts have done.
func (c Caller) mustAuditAll(action string) error {
	if c.Kind == domain.AuditorToken && c.Account.Operator {
		return nil
	}
	return c.mustOperate(action)
}

// followers has the last export that was recorded of each auditor token, by its id.
type followers struct {
	mu   sync.Mutex
	last map[string]recordedExport
}

type recordedExport struct {
	from uint64
	at   time.Time
}

func (c *AuditService) recordExport(ctx context.Context, caller Caller, from uint64) error {
	if caller.Kind != domain.AuditorToken {
		return c.note(ctx, caller, &domain.LogExported{From: from})
	}
	c.followers.mu.Lock()
	defer c.followers.mu.Unlock()
	now := c.config.Store.Now()
	for token, last := range c.followers.last {
		if now.Sub(last.at).Abs() >= followerGap {
			delete(c.followers.last, token)
		}
	}
	if last, found := c.followers.last[caller.Actor]; found && last.from <= from {
		return nil
	}
	err := c.note(ctx, caller, &domain.LogExported{From: from})
	if err == nil {
		c.followers.last[caller.Actor] = recordedExport{from, now}
	}
	return err
}
