package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/delivery/dispatch"
	"github.com/hookwell/hookwell/runtime/environment"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/hostcall"
	"github.com/hookwell/hookwell/runtime/hostcall/fetch"
)

var errPackageRemoved = domain.NotFound("the package has been removed")

// attempt is one run of a delivery, from its entry to the batch that ends it.
type attempt struct {
	*eventstore.Entry
	// webhook is nil if the delivery could not be loaded.
	webhook     *manifest.Webhook
	release     *domain.Release
	payload     []byte
	engine      string
	environment environment.Environment
	outcome     executor.Outcome
	writes      *hostcall.Writes
	effects     *fetch.Effects
	// liveAtStart is the version that was live when the attempt began.
	liveAtStart int
	// admission is set if the attempt began before its delivery was durable.
	admission *eventstore.Pending
	own       ownCalls
	began     time.Time
	// nextRun is when a job's next run is due, once this one has failed.
	nextRun time.Time
	// forwarding is set if the delivery is a forward.
	forwarding *forwarding
}

// run implements dispatch.Config.Run.
func (s *Service) run(ctx context.Context, queue dispatch.Queue, job dispatch.Job) dispatch.Next {
	attempt := s.runExport
	if queue.Destination != "" {
		attempt = s.forward
	}
	next, err := attempt(ctx, queue, job)
	switch {
	case err == nil:
		s.noteOutcome(queue)
		return next
	case ctx.Err() != nil, errors.Is(err, errListenerLeft):
		return dispatch.Next{Again: s.Store.Now()} // it was interrupted, which is nobody's fault
	}
	s.noteStall(queue, err)
	return dispatch.Next{Stalled: true}
}

func (s *Service) runExport(ctx context.Context, queue dispatch.Queue, job dispatch.Job) (dispatch.Next, error) {
	finished, err := s.attempt(ctx, queue, job)
	if err != nil {
		return dispatch.Next{}, err
	}
	if finished.Failure != "" {
		s.noteFailure(queue)
	}
	if job.Awaited {
		s.noteOutcome(queue) // or the caller's next request could still be refused for a stall
		s.callers.tell(finished)
	}
	return dispatch.Next{Again: finished.RetryAt}, nil
}

// attempt runs a delivery and records how that ended. An error is the host's fault: see faults.
func (s *Service) attempt(ctx context.Context, queue dispatch.Queue, job dispatch.Job) (Finished, error) {
	a, err := s.read(queue, job)
	if err != nil {
		return Finished{}, err
	}
	a.effects = fetch.NewEffects(a.KeyedRequests)
	if err := s.begin(a, queue); err != nil {
		return Finished{}, err
	}
	switch run, err := s.load(ctx, a); {
	case errors.Is(err, errPackageRemoved):
		a.outcome.Failure = domain.FailurePackageRemoved
	case errors.Is(err, eventstore.ErrDamagedBody):
		s.Logger.Error("cannot read a queued delivery", "delivery", s.Store.Log.DeliveryID(a.Delivery), "error", err)
		a.outcome.Failure = domain.FailureUnreadable
	case err != nil:
		return Finished{}, err
	default:
		s.syncAhead(a)
		a.outcome, a.writes, err = s.Calls.Run(ctx, s.Executor, run, grants{s.Projections.Catalog, a.Account, a.Target.Package}, a.effects)
		defer a.writes.Release()
		if err != nil {
			s.logInterrupted(a)
			return Finished{}, err
		}
		s.early.lastFetched(a).Store(len(a.effects.Fetches()) > 0)
		a.environment.Scrub(&a.outcome)
		CheckResult(&a.outcome, a.webhook.ResponseFormat)
	}
	if err := s.Store.Disk.WaitWhilePaused(ctx); err != nil {
		s.logInterrupted(a)
		return Finished{}, err
	}
	return s.finish(a)
}

// read returns a job's entry and body. The payload is nil if the body is damaged or has been altered.
func (s *Service) read(queue dispatch.Queue, job dispatch.Job) (*attempt, error) {
	if early := s.early.of(job.Delivery); early.entry != nil {
		return &attempt{Entry: early.entry, payload: early.payload, admission: early.pending}, nil
	}
	entry, err := s.Store.Queue.Entry(queue.Package, job.Delivery)
	if err != nil || entry == nil {
		return nil, cmp.Or(err, fmt.Errorf("%s has no entry in the queue", s.Store.Log.DeliveryID(job.Delivery)))
	}
	payload, err := s.Store.Queue.Body(entry)
	// A body that this process stored has not been out of its hands, and is not worth a second pass.
	if err == nil && entry.Delivery <= s.inherited {
		err = s.Store.Vault.CheckPayload(entry.Delivery, payload)
	}
	if errors.Is(err, domain.ErrAltered) {
		s.Logger.Error("refusing to run a delivery", "error", err)
		payload = nil
	} else if err != nil && !errors.Is(err, eventstore.ErrDamagedBody) {
		return nil, err
	}
	return &attempt{Entry: entry, payload: payload}, nil
}

// begin chooses an attempt's version and, if it ends a backoff, logs that.
//
// A delivery runs the version that it was queued for until something goes wrong with its webhook. From then on it
// runs the live one, which may have the fix.
func (s *Service) begin(a *attempt, queue dispatch.Queue) error {
	if release, _ := s.live(queue.Package, queue.Webhook); release != nil {
		a.liveAtStart = release.Version
	}
	backedOff := !a.RetryAt.IsZero()
	if a.payload != nil && (backedOff || s.faultedSince(queue, a.Delivery)) {
		a.Version = cmp.Or(s.liveVersion(a.Entry, domain.DecodePayload(a.payload)), a.Version)
	}
	if !backedOff {
		return nil
	}
	a.Attempt, a.RetryAt = a.Attempt+1, time.Time{}
	return s.Store.Submit(func(tx *eventstore.Tx) error {
		tx.Append(a.Account, "", requeued(a.Entry))
		tx.UpdateEntry(a.Entry)
		return nil
	})
}

// liveVersion returns the live version of a delivery's package, or 0 if that cannot take its payload.
func (s *Service) liveVersion(e *eventstore.Entry, payload domain.Payload) int {
	release, webhook := s.live(e.Target.Package, e.Target.Webhook)
	runsIt := webhook != nil && webhook.Export != "" && payload.Params == (webhook.InputMode == manifest.Params)
	if e.Target.Destination == "" && runsIt || webhook.Destination(e.Target.Destination) != nil {
		return release.Version
	}
	return 0
}

func requeued(e *eventstore.Entry) *domain.DeliveryRequeued {
	return &domain.DeliveryRequeued{
		Target: e.Target, Delivery: e.Delivery, Attempt: e.Attempt, Version: e.Version, Idempotency: e.Idempotency,
	}
}

// declarationAt returns a webhook as one version of its package declared it.
func (s *Service) declarationAt(target domain.Target, origin string, version int) (*domain.Release, *manifest.Webhook, error) {
	pkg := s.Projections.Catalog.Package(target.Package)
	if pkg == nil {
		return nil, nil, errPackageRemoved
	}
	found, err := s.Projections.Catalog.Release(pkg, version)
	if err != nil {
		return nil, nil, err
	}
	return found.Release, found.Declaration(target.Webhook, origin), nil
}

func (s *Service) load(ctx context.Context, a *attempt) (*executor.Run, error) {
	release, webhook, err := s.declarationAt(a.Target, a.Origin, a.Version)
	if err != nil {
		return nil, err
	}
	if a.payload == nil {
		return nil, eventstore.ErrDamagedBody
	}
	pkg := s.Projections.Catalog.Package(a.Target.Package)
	if a.environment, err = environment.Of(s.Projections.Catalog, pkg, a.Version); err != nil {
		return nil, err
	}
	program, err := s.Engine.Resolve(ctx, release.Programs[webhook.Export])
	if a.webhook = webhook; program.Script != "" {
		a.engine = program.Module
	}
	a.release, a.began, a.own.service, a.own.attempt = release, s.Store.Now(), s, a
	return &executor.Run{
		Account: s.Store.Sharer(a.Account),
		Package: a.Target.Package, Program: program, Timeout: s.RunTimeout, Record: webhook.RetainDays > 0,
		Input:        InputOf(a.Entry, s.Store.Log.DeliveryID(a.Delivery), release.KodyID, domain.DecodePayload(a.payload)),
		Environment:  a.environment.Text(),
		AwaitDurable: func() { s.awaitDurable(a, a.admission) }, Delivery: &a.own,
	}, err
}

// InputOf returns what the export is called with in an entry's attempt.
func InputOf(e *eventstore.Entry, id, kodyID string, payload domain.Payload) domain.Input {
	return payload.Input(domain.RunContext{
		PackageKodyID: kodyID, Name: e.Target.Webhook, DeliveryID: id, Attempt: e.Attempt,
		ReceivedAt: e.ReceivedAt.UTC().Format(domain.TimeLayout),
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
