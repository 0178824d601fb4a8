package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections/history"
	"github.com/hookwell/hookwell/runtime/delivery"
	"github.com/hookwell/hookwell/runtime/delivery/rerun"
	"github.com/hookwell/hookwell/runtime/environment"
	"github.com/hookwell/hookwell/runtime/executor"
)

// maxReruns bounds the deliveries that one filter may select.
const maxReruns = 100_000

// RerunFilter names one delivery by its ID or else selects the newest that have run, up to the limit.
type RerunFilter struct {
	ID string `json:"id,omitempty"`
	DeliveryFilter
}

// Rerun runs each delivery's last attempt again: the same module on its recording, so with no side effect.
func (c *AuditService) Rerun(ctx context.Context, caller Caller, in RerunFilter, yield func(rerun.Result) error) error {
	return c.eachRecorded(ctx, caller, in, func(r recordedRun) error {
		if r.Skipped != "" {
			return yield(r.Skip(r.Skipped))
		}
		outcome, err := r.Run(ctx, c.config.Executor, r.program)
		if err != nil {
			return err
		}
		return yield(r.Judge(outcome, c.hasDigest(r, outcome)))
	})
}

// Recordings gives the owner what Rerun runs on, so that other code can be run on it elsewhere.
func (c *AuditService) Recordings(ctx context.Context, caller Caller, in RerunFilter, yield func(rerun.Recorded) error) error {
	return c.eachRecorded(ctx, caller, in, func(r recordedRun) error {
		if len(r.Environment.Secrets) > 0 {
			const why = "its run had an exposed secret, so its recording does not leave the server"
			return yield(rerun.Recorded{Delivery: r.Delivery, Skipped: why})
		}
		if r.Skipped == "" && r.Then.Failure == "" && r.Then.Result == nil {
			// The body may be kept for longer than the result, which the recording can give again.
			outcome, err := r.Run(ctx, c.config.Executor, r.program)
			if err != nil {
				return err
			}
			if r.Then.Result = outcome.Result; !c.hasDigest(r, outcome) {
				r.Recorded = rerun.Recorded{Delivery: r.Delivery, Skipped: "its result has expired, and a rerun does not give the same again"}
			}
		}
		if r.Skipped == "" {
			if err := c.recordRead(ctx, caller, r.delivery.First); err != nil {
				return err
			}
		}
		return yield(r.Recorded)
	})
}

// recordedRun is a recorded run with what only the server needs of it.
type recordedRun struct {
	rerun.Recorded
	delivery *history.Delivery
	program  domain.Program
}

// digestOf returns, in hex, what stands for a run's result in the log.
func digestOf(run *domain.RunFinished) string {
	if run.ResultCommitment.IsZero() {
		return run.ResultDigest
	}
	return fmt.Sprintf("%x", run.ResultCommitment[:])
}

func (c *AuditService) hasDigest(r recordedRun, outcome executor.Outcome) bool {
	return outcome.Failure == "" && c.config.Store.Vault.IsResult(r.delivery.Last, outcome.Result)
}

func (c *AuditService) eachRecorded(ctx context.Context, caller Caller, in RerunFilter, visit func(recordedRun) error) error {
	if err := caller.mustOwn("rerun a delivery"); err != nil {
		return err
	}
	if in.ID != "" {
		delivery, err := c.findDelivery(ctx, caller, in.ID)
		if err != nil {
			return err
		}
		r, err := c.recordedRunOf(delivery)
		if err != nil {
			return err
		}
		return visit(r)
	}
	positions, err := c.positionsThatRan(ctx, caller, in.DeliveryFilter)
	if err != nil {
		return err
	}
	for _, position := range slices.Backward(positions) {
		delivery, err := c.config.Projections.History.Delivery(position)
		if err != nil {
			return err
		}
		r, err := c.recordedRunOf(delivery)
		if domain.CodeOf(err) == domain.CodeConflict && !errors.Is(err, domain.ErrAltered) {
			r.Recorded, err = rerun.Recorded{Delivery: delivery.ID, Skipped: err.Error()}, nil
		}
		if err != nil {
			return err
		}
		if err := visit(r); err != nil {
			return err
		}
	}
	return nil
}

func (c *AuditService) positionsThatRan(ctx context.Context, caller Caller, in DeliveryFilter) ([]uint64, error) {
	limit := cmp.Or(in.Limit, DefaultPageSize)
	if limit < 1 || limit > maxReruns {
		return nil, domain.Invalid("the limit is from 1 to %d", maxReruns)
	}
	if in.Limit = 0; len(in.Outcomes) == 0 {
		in.Outcomes = []domain.Outcome{domain.Delivered, domain.Failed}
	}
	query, err := c.queryOf(ctx, caller, in)
	if err != nil {
		return nil, err
	}
	query.Limit = limit
	positions, _, err := c.config.Projections.History.Positions(query)
	return positions, err
}

// recordedRunOf loads a delivery's last run. If that cannot be rerun, it says why with a conflict.
func (c *AuditService) recordedRunOf(d *history.Delivery) (recordedRun, error) {
	refuse := func(why string) (recordedRun, error) {
		return recordedRun{}, domain.Errorf(domain.CodeConflict, "%s cannot be rerun: %s", d.ID, why)
	}
	store, catalog := c.config.Store, c.config.Projections.Catalog
	finished, ran := d.Last.Data.(*domain.RunFinished)
	if d.Outcome == domain.Queued {
		return refuse("it is still queued")
	}
	if !ran {
		return refuse("it is " + string(d.Outcome) + ", and never ran")
	}
	if d.Destination != "" {
		return refuse("it is a forward, which runs no code")
	}
	if !d.ErasedAt.IsZero() {
		return refuse("it has been erased")
	}
	pkg := catalog.Package(finished.Package)
	if pkg == nil {
		return refuse("its package has been removed")
	}
	payload, err := delivery.KeptPayload(store, d.Last)
	if err != nil {
		return recordedRun{}, err
	}
	version, err := catalog.Release(pkg, finished.Version)
	if err != nil {
		return recordedRun{}, err
	}
	recording, recorded, err := store.Vault.Kept(d.Last, eventstore.KeptRecording)
	if err != nil {
		return recordedRun{}, err
	}
	if !recorded {
		return refuse("its run ended before it could be recorded")
	}
	env, recording, err := environment.Open(recording, func(name string) (value []byte) {
		if secret := catalog.Secret(pkg.Account, name); secret != nil {
			value, _, _ = catalog.SecretValue(secret.Revision) // Without the value, Open says what is lacking.
		}
		return value
	})
	if err != nil {
		return refuse(err.Error())
	}
	run, err := c.runOf(d.Last, finished)
	if err != nil {
		return recordedRun{}, err
	}
	if len(run.Altered) > 0 {
		return recordedRun{}, fmt.Errorf("the stored %s of %s %w", run.Altered[0], d.ID, domain.ErrAltered)
	}
	entry := eventstore.NewEntry(d.First)
	webhook := version.Declaration(finished.Webhook, entry.Origin)
	entry.Attempt = finished.Attempt
	// The same run needs the same engine, which format 1 recorded with the program.
	program := version.Programs[webhook.Export]
	program = program.On(cmp.Or(finished.Engine, program.Module))
	return recordedRun{delivery: d, program: program, Recorded: rerun.Recorded{
		Account:  store.Sharer(pkg.Account),
		Delivery: d.ID, Package: pkg.ID, KodyID: version.KodyID, Webhook: webhook.Name, ResponseFormat: webhook.ResponseFormat,
		Version: finished.Version, Attempt: finished.Attempt, Timeout: int64(c.config.Deliveries.RunTimeout),
		Input: delivery.InputOf(entry, d.ID, version.KodyID, payload), Environment: env, Recording: recording,
		Warning: c.warningOf(d.First, payload),
		Then:    rerun.Ending{Failure: finished.Failure, Detail: run.Detail, Result: run.Result, ResultDigest: digestOf(finished)},
	}}, nil
}
