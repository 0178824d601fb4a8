package dispatch

import (
	"errors"
	"net/http"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/hostcall"
)

// stumbleDelay is the wait before a run that came to no outcome is tried again.
const stumbleDelay = time.Second

var errPackageRemoved = domain.NotFound("the package has been removed")

// attempt is one run of a delivery, from its ticket to the batch that ends it.
type attempt struct {
	ticket
	target   domain.Target
	row      eventstore.Key
	received *domain.Event
	// webhook is nil if the delivery could not be loaded.
	webhook *manifest.Webhook
	payload []byte
	outcome executor.Outcome
	writes  *hostcall.Writes
}

// run takes the ticket that was queued at a position to an outcome, unless the dispatcher is stopping.
func (d *Dispatcher) run(target domain.Target, queuedAt uint64) Finished {
	for {
		finished, err := d.attempt(&attempt{target: target, row: readyKey(target, queuedAt)})
		if err == nil || d.alive.Err() != nil {
			return finished
		}
		d.Logger.Error("a run came to no outcome, and will go again", "handle", target.Handle, "error", err)
		select {
		case <-time.After(stumbleDelay):
		case <-d.alive.Done():
		}
	}
}

func (d *Dispatcher) attempt(a *attempt) (Finished, error) {
	row, found, err := d.Store.Held(a.row)
	if err != nil || !found {
		return Finished{}, errors.Join(errors.New("cannot read the delivery's ticket"), err)
	}
	a.ticket = decodeTicket(row)
	if a.received, err = d.Store.Event(a.Delivery); err != nil {
		return Finished{}, err
	}
	switch run, err := d.load(a); {
	case errors.Is(err, errPackageRemoved):
		a.outcome.Failure = domain.FailurePackageRemoved
	case err != nil:
		d.Logger.Error("cannot read a queued delivery", "delivery", domain.DeliveryID(a.Delivery), "error", err)
		a.outcome.Failure = domain.FailureUnreadable
	default:
		a.outcome, a.writes, err = d.Calls.Run(d.alive, d.Executor, run, grants{d.Projections.Catalog, a.received.Account, a.target.Package})
		defer a.writes.Release()
		if err != nil {
			return Finished{}, err
		}
	}
	return d.commit(a)
}

// declarationAt returns a webhook as one version of its package declared it.
func (d *Dispatcher) declarationAt(target domain.Target, version int) (*domain.Release, *manifest.Webhook, error) {
	pkg := d.Projections.Catalog.Package(target.Package)
	if pkg == nil {
		return nil, nil, errPackageRemoved
	}
	found, err := d.Projections.Catalog.Version(pkg, version)
	if err != nil {
		return nil, nil, err
	}
	return found.Release, found.Webhook(target.Webhook), nil
}

func (d *Dispatcher) load(a *attempt) (*executor.Run, error) {
	release, webhook, err := d.declarationAt(a.target, int(a.Version))
	if err != nil {
		return nil, err
	}
	if a.payload, err = d.Store.Body(a.Delivery, a.BodyKey); err != nil {
		return nil, err
	}
	a.webhook = webhook
	return &executor.Run{
		Package: a.target.Package,
		Program: release.Programs[webhook.Export],
		Input:   domain.DecodePayload(a.payload).Input(domain.ContextOf(a.received, release.KodyID, int(a.Attempt))),
		Timeout: d.RunTimeout,
		Record:  webhook.RetainDays > 0,
	}, nil
}

// commit records an attempt in one batch: the event, what is kept of the run, the package's writes, and
// the end of the ticket and the body, or the ticket's move to its backoff.
func (d *Dispatcher) commit(a *attempt) (Finished, error) {
	if err := d.Store.WaitWhilePaused(d.alive); err != nil {
		return Finished{}, err
	}
	finished := d.describe(a)
	err := d.Projections.Submit(func(tx *eventstore.Tx, head *projections.Head) error {
		data := finished.RunFinished
		if a.webhook != nil {
			a.schedule(data, tx.Now())
		}
		e := tx.Append(a.received.Account, "", data)
		tx.Keep(e, eventstore.KeptResult, finished.Result)
		tx.Keep(e, eventstore.KeptLogs, a.outcome.Logs)
		tx.Keep(e, eventstore.KeptFailure, []byte(a.outcome.Detail))
		if !data.KeptUntil.IsZero() {
			tx.Keep(e, eventstore.KeptPayload, a.payload)
			tx.Keep(e, eventstore.KeptRecording, a.outcome.Recording)
		}
		if data.Failure == "" && head.Catalog.Packages.ByID(a.target.Package) != nil {
			a.writes.Stage(tx)
		}
		tx.Delete(a.row)
		if data.RetryAt.IsZero() {
			tx.DropBody(a.Delivery)
			d.backlog.add(a.target.Package, -1)
		} else {
			tx.Hold(delayedKey(data.RetryAt, a.target, a.Delivery), a.encode())
		}
		return nil
	})
	if err != nil {
		return Finished{}, err
	}
	return finished, nil
}

// describe returns all of an attempt's event that does not depend on the time.
func (d *Dispatcher) describe(a *attempt) Finished {
	received := a.received.Data.(*domain.DeliveryReceived)
	data := &domain.RunFinished{
		Target: a.target, Delivery: a.Delivery, Attempt: int(a.Attempt), Version: int(a.Version), Claim: received.Claim,
		Status: http.StatusOK, Fuel: a.outcome.Fuel, Micros: a.outcome.Duration.Microseconds(),
	}
	finished := Finished{RunFinished: data}
	if a.outcome.Failure == "" {
		finished.Format = a.webhook.ResponseFormat
	}
	if finished.Format == manifest.FormatHTTP {
		reply, err := domain.ParseHTTPReply(a.outcome.Result)
		if data.Status = reply.Status; err != nil {
			a.outcome.Failure, a.outcome.Detail = domain.FailureInvalidResult, err.Error()
		}
	}
	if data.Failure = a.outcome.Failure; data.Failure != "" {
		data.Status = http.StatusBadGateway
	} else {
		finished.Result, data.ResultDigest = a.outcome.Result, d.Store.Vault.Digest(a.target.Handle, a.outcome.Result)
	}
	return finished
}

// schedule says when the next attempt is due, if there is one, and how long the body is kept.
func (a *attempt) schedule(data *domain.RunFinished, now time.Time) {
	if data.Failure != "" && a.webhook.ResponseMode == manifest.Ack && data.Attempt < a.webhook.Retry.MaxAttempts {
		data.RetryAt = now.Add(domain.RetryDelay(data.Attempt))
	} else if a.webhook.RetainDays > 0 {
		data.KeptUntil = now.AddDate(0, 0, a.webhook.RetainDays)
	}
}
