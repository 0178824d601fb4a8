package control

import (
	"context"
	"errors"
	"time"

	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/projections/audit"
)

// AuditService reads, proves and replays the log.
type AuditService struct {
	*core
	signer    *tree.Signer
	followers followers
}

// freshSigner returns the signer once its tree has every event so far.
func (c *AuditService) freshSigner(ctx context.Context) (*tree.Signer, error) {
	c.config.Deliveries.LogThrottled()
	return c.signer, c.config.Projections.CatchUp(ctx, c.config.Projections.Tree)
}

// VerifierKey is the public key of the log's signatures.
type VerifierKey struct {
	Key string `json:"key"`
}

// Key returns the verifier key, which never changes.
func (c *AuditService) Key(context.Context, Caller, None) (VerifierKey, error) {
	return VerifierKey{c.signer.VerifierKey}, nil
}

// SignedCheckpoint is a checkpoint, with what it says.
type SignedCheckpoint struct {
	Size       int64  `json:"size"`
	Root       string `json:"root"`
	Checkpoint string `json:"checkpoint"`
}

// Checkpoint signs the whole log. It tells of other accounts only how many events there are.
func (c *AuditService) Checkpoint(ctx context.Context, _ Caller, _ None) (SignedCheckpoint, error) {
	signer, err := c.freshSigner(ctx)
	if err != nil {
		return SignedCheckpoint{}, err
	}
	checkpoint, err := signer.Checkpoint()
	return SignedCheckpoint{checkpoint.N, checkpoint.Hash.String(), checkpoint.Note}, err
}

// ReplayOptions may ask for the state at a time.
type ReplayOptions struct {
	At time.Time `json:"at,omitzero"`
}

// ReplayProgress says how many events have been replayed. The last has the report.
type ReplayProgress struct {
	Done   uint64        `json:"done"`
	Total  uint64        `json:"total"`
	Report *audit.Report `json:"report,omitzero"`
}

// Replay replays the live log, while the server goes on serving.
func (c *AuditService) Replay(ctx context.Context, caller Caller, in ReplayOptions, yield func(ReplayProgress) error) error {
	if err := caller.mustOperate("replay the log"); err != nil {
		return err
	}
	report, err := c.replay(ctx, in, yield)
	if err != nil {
		return err
	}
	return yield(ReplayProgress{report.Events, report.Events, &report})
}

func (c *AuditService) replay(ctx context.Context, in ReplayOptions, yield func(ReplayProgress) error) (audit.Report, error) {
	store := c.config.Store
	if err := errors.Join(store.Disk.Room(), c.config.Projections.CatchUp(ctx)); err != nil {
		return audit.Report{}, err
	}
	scratch, err := store.OpenScratch()
	if err != nil {
		return audit.Report{}, err
	}
	report, err := audit.Replay{Scratch: scratch, At: in.At, Progress: func(done, total uint64) error {
		return errors.Join(store.Disk.Room(), yield(ReplayProgress{Done: done, Total: total}))
	}}.Live(ctx, store)
	return report, errors.Join(err, scratch.Close())
}
