package delivery

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/delivery/dispatch"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/hostcall"
)

// hostFaultDelay is the wait before a run that came to no outcome is tried again.
const hostFaultDelay = time.Second

var errPackageRemoved = domain.NotFound("the package has been removed")

// attempt is one run of a delivery, from its entry to the batch that ends it.
type attempt struct {
	*eventstore.Entry
	// webhook is nil if the delivery could not be loaded.
	webhook *manifest.Webhook
	payload []byte
	engine  string
	outcome executor.Outcome
	writes  *hostcall.Writes
}

// run implements dispatch.Config.Run.
func (s *Service) run(ctx context.Context, queue dispatch.Queue, job dispatch.Job) dispatch.Next {
	finished, err := s.attempt(ctx, queue, job)
	if err != nil {
		if ctx.Err() == nil {
			s.Logger.Error("a run came to no outcome, and will go again", "delivery", domain.DeliveryID(job.Delivery), "error", err)
		}
		return dispatch.Next{Again: s.Store.Now().Add(hostFaultDelay)}
	}
	if job.Awaited {
		s.callers.tell(finished)
	}
	return dispatch.Next{Again: finished.RetryAt}
}

// attempt runs a delivery and records how that ended. What is the delivery's fault is an outcome. An error is the
// host's fault, and leaves the delivery queued.
func (s *Service) attempt(ctx context.Context, queue dispatch.Queue, job dispatch.Job) (Finished, error) {
	entry, err := s.Store.Queue.Entry(queue.Package, job.Delivery)
	if err != nil || entry == nil {
		return Finished{}, cmp.Or(err, errors.New("the delivery has no entry in the queue"))
	}
	if !entry.RetryAt.IsZero() {
		if err := s.endBackoff(entry); err != nil {
			return Finished{}, err
		}
	}
	a := &attempt{Entry: entry}
	switch run, err := s.load(ctx, a); {
	case errors.Is(err, errPackageRemoved):
		a.outcome.Failure = domain.FailurePackageRemoved
	case errors.Is(err, eventstore.ErrDamagedBody):
		s.Logger.Error("cannot read a queued delivery", "delivery", domain.DeliveryID(a.Delivery), "error", err)
		a.outcome.Failure = domain.FailureUnreadable
	case err != nil:
		return Finished{}, err
	default:
		a.outcome, a.writes, err = s.Calls.Run(ctx, s.Executor, run, grants{s.Projections.Catalog, a.Account, a.Target.Package})
		defer a.writes.Release()
		if err != nil {
			return Finished{}, err
		}
		CheckResult(&a.outcome, a.webhook.ResponseFormat)
	}
	if err := s.Store.Disk.WaitWhilePaused(ctx); err != nil {
		return Finished{}, err
	}
	return s.finish(a)
}

// endBackoff logs that a delivery's next attempt begins.
func (s *Service) endBackoff(e *eventstore.Entry) error {
	e.Attempt, e.RetryAt = e.Attempt+1, time.Time{}
	return s.Store.Submit(func(tx *eventstore.Tx) error {
		tx.Append(e.Account, "", requeued(e))
		tx.UpdateEntry(e)
		return nil
	})
}

func requeued(e *eventstore.Entry) *domain.DeliveryRequeued {
	return &domain.DeliveryRequeued{
		Target: e.Target, Delivery: e.Delivery, Attempt: e.Attempt, Version: e.Version, Idempotency: e.Idempotency,
	}
}

// declarationAt returns a webhook as one version of its package declared it.
func (s *Service) declarationAt(target domain.Target, version int) (*domain.Release, *manifest.Webhook, error) {
	pkg := s.Projections.Catalog.Package(target.Package)
	if pkg == nil {
		return nil, nil, errPackageRemoved
	}
	found, err := s.Projections.Catalog.Release(pkg, version)
	if err != nil {
		return nil, nil, err
	}
	return found.Release, found.Webhook(target.Webhook), nil
}

func (s *Service) load(ctx context.Context, a *attempt) (*executor.Run, error) {
	release, webhook, err := s.declarationAt(a.Target, a.Version)
	if err != nil {
		return nil, err
	}
	if a.payload, err = s.Store.Queue.Body(a.Entry); err != nil {
		return nil, err
	}
	program, err := s.Engine.Resolve(ctx, release.Programs[webhook.Export])
	if a.webhook = webhook; program.Script != "" {
		a.engine = program.Module
	}
	return &executor.Run{
		Package: a.Target.Package, Program: program, Timeout: s.RunTimeout, Record: webhook.RetainDays > 0,
		Input: InputOf(a.Entry, release.KodyID, domain.DecodePayload(a.payload)),
	}, err
}

// InputOf returns what the export is called with in an entry's attempt.
func InputOf(e *eventstore.Entry, kodyID string, payload domain.Payload) domain.Input {
	return payload.Input(domain.RunContext{
		PackageKodyID: kodyID, Name: e.Target.Webhook, DeliveryID: domain.DeliveryID(e.Delivery), Attempt: e.Attempt,
		ReceivedAt: e.ReceivedAt.Format("2006-01-02T15:04:05.000Z"),
	})
}

// CheckResult fails a run whose result is not of the webhook's responseFormat.
func CheckResult(outcome *executor.Outcome, format string) {
	if outcome.Failure == "" && format == manifest.FormatHTTP {
		if _, err := domain.ParseHTTPReply(outcome.Result); err != nil {
			outcome.Result, outcome.Failure, outcome.Detail = nil, domain.FailureInvalidResult, err.Error()
		}
	}
}
