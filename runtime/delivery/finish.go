package delivery

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// causeDigits is enough to tell apart the causes of one webhook's failures.
const causeDigits = 12

// finish records an attempt in one batch: the event, what is kept of the run, the package's writes,
// what becomes of the entry, and the follow-up runs.
func (s *Service) finish(a *attempt) (Finished, error) {
	fetches := a.fetches()
	finished := s.describe(a, fetches)
	pending, err := s.Projections.Stage(func(tx *eventstore.Tx, state *projections.WriterState) error {
		a.failIfStorageIsOverQuota(tx)
		followUps, err := s.admitFollowUps(tx, state, a)
		if err != nil {
			return err
		}
		if a.outcome.Failure != finished.Failure {
			finished = s.describe(a, fetches)
		}
		data := finished.RunFinished
		if data.FollowUps = len(followUps); data.Failure != "" {
			a.nextRun = nextRunOfJob(state, a.Target, tx.Now())
		}
		pkg := state.Catalog.Packages.ByID(a.Target.Package)
		if a.webhook != nil && pkg != nil {
			a.plan(data, pkg.Release, tx.Now())
		}
		e := tx.Append(a.Account, "", data)
		tx.Keep(e, eventstore.KeptResult, finished.Result)
		tx.Keep(e, eventstore.KeptLogs, a.outcome.Logs)
		tx.Keep(e, eventstore.KeptFailure, []byte(a.outcome.Detail))
		tx.Keep(e, eventstore.KeptFetches, fetches)
		if !data.KeptUntil.IsZero() {
			tx.Keep(e, eventstore.KeptPayload, a.payload)
			tx.Keep(e, eventstore.KeptRecording, a.outcome.Recording)
		}
		if data.Failure == "" && pkg != nil {
			a.writes.Stage(tx)
		}
		s.moveEntry(tx, a.Entry, data)
		s.createFollowUps(tx, state, a, followUps)
		return nil
	})
	s.awaitDurable(a, pending)
	return finished, err
}

// awaitDurable lets the runs under way share syncs, but for one that the next of its queue may be waiting for.
func (s *Service) awaitDurable(a *attempt, pending *eventstore.Pending) {
	released := a.forwarding != nil && a.forwarding.released
	if !released && s.policy(queueOf(a.Account, a.Target)).Concurrency > 0 {
		pending.Wait()
	} else {
		pending.WaitAmong(s.scheduler.Running())
	}
}

// fetches returns the attempt's []domain.Fetch as JSON, or nothing if it made none.
func (a *attempt) fetches() []byte {
	made := a.effects.Fetches()
	if len(made) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(made, domain.StoredJSON) // text and numbers cannot fail
	return a.environment.ScrubJSON(encoded)
}

func (s *Service) moveEntry(tx *eventstore.Tx, e *eventstore.Entry, data *domain.RunFinished) {
	s.backlog.addQueued(e, -1)
	e.RetryAt, e.Paced, e.NotBefore = data.RetryAt, false, time.Time{}
	switch {
	case !data.RetryAt.IsZero():
		tx.UpdateEntry(e)
		s.backlog.addQueued(e, 1)
	case !data.BodyUntil.IsZero():
		tx.SetAside(e, data.BodyUntil)
		s.backlog.addFailed(e.Target.Package, 1)
		signal(s.failureSetAside)
	default:
		tx.Dequeue(e)
	}
}

// describe returns all of an attempt's event that does not depend on the time.
func (s *Service) describe(a *attempt, fetches []byte) Finished {
	vault := s.Store.Vault
	data := &domain.RunFinished{
		Target: a.Target, Delivery: a.Delivery, Attempt: a.Attempt, Version: a.Version, Engine: a.engine, Idempotency: a.Idempotency,
		Failure: a.outcome.Failure, Fuel: a.outcome.Fuel, Micros: a.outcome.Duration.Microseconds(), Effects: a.record(),
	}
	vault.CommitKept(data, eventstore.KeptLogs, a.outcome.Logs)
	vault.CommitKept(data, eventstore.KeptFailure, []byte(a.outcome.Detail))
	vault.CommitKept(data, eventstore.KeptFetches, fetches)
	vault.CommitKept(data, eventstore.KeptRecording, a.outcome.Recording)
	if a.forwarding != nil {
		data.Status = a.forwarding.status
	} else if mayBeAwaited := a.Once || a.webhook != nil && a.webhook.ResponseMode == manifest.Sync; mayBeAwaited {
		data.Status = data.Answer()
	}
	if data.Failure != "" {
		scope := "cause/" + a.Target.Package + "/" + a.Target.Webhook
		data.Cause = vault.Digest(scope, []byte(domain.CauseOf(a.outcome.Detail)))[:causeDigits]
		return Finished{RunFinished: data}
	}
	vault.CommitKept(data, eventstore.KeptResult, a.outcome.Result)
	if a.writes != nil {
		vault.CommitWrites(data, a.writes.Hash)
	}
	if a.webhook.ResponseFormat == manifest.FormatHTTP && a.forwarding == nil {
		reply, _ := domain.ParseHTTPReply(a.outcome.Result) // CheckResult has passed it
		data.Status = reply.Status
	}
	return Finished{RunFinished: data, Result: a.outcome.Result, Format: a.webhook.ResponseFormat}
}

// plan says when the next attempt is due, if there is one, and otherwise how long the body is kept.
func (a *attempt) plan(data *domain.RunFinished, live *domain.Release, now time.Time) {
	if data.Failure != "" && a.Once {
		data.NoRetry = domain.NoRetryAnswered
	} else if data.Failure != "" {
		if data.RetryAt, data.NoRetry = a.retryAt(now); !data.RetryAt.IsZero() {
			if live.Version != a.liveAtStart {
				data.RetryAt = now // a publish has come during the run
			}
			return
		}
	}
	if days := a.webhook.KeepsFailedDays(); data.Failure != "" && days > 0 {
		data.BodyUntil = now.AddDate(0, 0, days)
	}
	if a.webhook.RetainDays > 0 {
		data.KeptUntil = now.AddDate(0, 0, a.webhook.RetainDays)
	}
}

// retryAt counts a failure in the entry, and returns when the next attempt is due, or why there is none.
func (a *attempt) retryAt(now time.Time) (time.Time, domain.NoRetry) {
	if a.forwarding != nil {
		return a.forwarding.retryAt, a.forwarding.noRetry
	}
	a.Failures, a.FailingSince = a.Failures+1, cmp.Or(a.FailingSince, now)
	// A run that has finished a step before its deadline gets further the next time.
	timedOut := a.outcome.Failure == domain.FailureTimeout
	setback := domain.Setback{
		Attempt: a.Attempt, MaxAttempts: a.webhook.MaxAttempts(), Failures: a.Failures, Since: a.FailingSince,
		MayPass:    a.effects.MayPass(timedOut) || timedOut && a.own.steps.progressed,
		Repeatable: a.effects.Repeatable(), RetryAfter: a.effects.RetryAfter(), NextRun: a.nextRun,
	}
	// A manifest that asks for retries has taken on itself that they repeat requests.
	if a.KeyedRequests = nil; setback.MaxAttempts == 0 {
		a.KeyedRequests = a.effects.Keyed()
	}
	return setback.RetryAt(now, rand.Float64()), setback.NoRetry(now)
}
