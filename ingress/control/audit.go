package control

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/projections/audit"
)

// auditing is what the auditor's operations share.
type auditing struct {
	makeSigner sync.Once
	signer     *tree.Signer
	// replaying is held by the one replay that may run.
	replaying sync.Mutex
}

func (c *Control) signer() *tree.Signer {
	c.auditing.makeSigner.Do(func() { c.auditing.signer = tree.NewSigner(c.config.Store) })
	return c.auditing.signer
}

// freshSigner returns the signer once its tree has every event so far.
func (c *Control) freshSigner(ctx context.Context) (*tree.Signer, error) {
	c.config.Dispatcher.LogThrottled()
	return c.signer(), c.config.Projections.CatchUp(ctx, c.config.Projections.Tree)
}

// VerifierKey is the public key of the log's signatures.
type VerifierKey struct {
	Key string `json:"key"`
}

// AuditKey returns the verifier key, which never changes.
func (c *Control) AuditKey(context.Context, Caller, None) (VerifierKey, error) {
	return VerifierKey{c.signer().VerifierKey}, nil
}

// SignedHead is a checkpoint, with what it says.
type SignedHead struct {
	Size       int64  `json:"size"`
	Root       string `json:"root"`
	Checkpoint string `json:"checkpoint"`
}

// Checkpoint signs the head of the whole log. It tells of other accounts only how many events there are.
func (c *Control) Checkpoint(ctx context.Context, _ Caller, _ None) (SignedHead, error) {
	signer, err := c.freshSigner(ctx)
	if err != nil {
		return SignedHead{}, err
	}
	checkpoint, err := signer.Checkpoint()
	return SignedHead{checkpoint.N, checkpoint.Hash.String(), checkpoint.Note}, err
}

// ExportRange says where an export starts. The default is the first event.
type ExportRange struct {
	From uint64 `json:"from,omitzero"`
}

// ExportLog writes an export of every account's events.
func (c *Control) ExportLog(ctx context.Context, caller Caller, in ExportRange, w io.Writer) error {
	if err := caller.mustOperate("export the log"); err != nil {
		return err
	}
	signer, err := c.freshSigner(ctx)
	if err != nil {
		return err
	}
	return audit.Export(w, signer, in.From)
}

// DeliveryReceipt proves one of the account's deliveries.
func (c *Control) DeliveryReceipt(ctx context.Context, caller Caller, in DeliveryRef) (audit.Receipt, error) {
	delivery, err := c.findDelivery(ctx, caller, in.ID)
	if err != nil {
		return audit.Receipt{}, err
	}
	timeline, err := c.config.Projections.History.Timeline(delivery)
	if err != nil {
		return audit.Receipt{}, err
	}
	signer, err := c.freshSigner(ctx)
	if err != nil {
		return audit.Receipt{}, err
	}
	return audit.NewReceipt(signer, timeline)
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

// ReplayLog replays the live log, while the server goes on serving.
func (c *Control) ReplayLog(ctx context.Context, caller Caller, in ReplayOptions, yield func(ReplayProgress) error) error {
	if err := caller.mustOperate("replay the log"); err != nil {
		return err
	}
	if !c.auditing.replaying.TryLock() {
		return domain.Errorf(domain.CodeUnavailable, "another replay is running: try again when it has ended")
	}
	report, err := c.replay(ctx, in, yield)
	c.auditing.replaying.Unlock()
	if err != nil {
		return err
	}
	return yield(ReplayProgress{report.Events, report.Events, &report})
}

func (c *Control) replay(ctx context.Context, in ReplayOptions, yield func(ReplayProgress) error) (audit.Report, error) {
	store := c.config.Store
	if err := errors.Join(store.Room(), c.config.Projections.CatchUp(ctx)); err != nil {
		return audit.Report{}, err
	}
	scratch, err := store.OpenScratch()
	if err != nil {
		return audit.Report{}, err
	}
	report, err := audit.Replay{Scratch: scratch, At: in.At, Progress: func(done, total uint64) error {
		return errors.Join(store.Room(), yield(ReplayProgress{Done: done, Total: total}))
	}}.Live(ctx, store)
	return report, errors.Join(err, scratch.Close())
}
