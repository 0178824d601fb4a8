package delivery

import (
	"net/http"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// finish records an attempt in one batch: the event, what is kept of the run, the package's writes, and
// the end of the entry and the body, or the start of a backoff.
func (s *Service) finish(a *attempt) (Finished, error) {
	finished := s.describe(a)
	return finished, s.Projections.Submit(func(tx *eventstore.Tx, state *projections.WriterState) error {
		data := finished.RunFinished
		if a.webhook != nil {
			a.schedule(data, tx.Now())
		}
		e := tx.Append(a.Account, "", data)
		tx.Keep(e, eventstore.KeptResult, finished.Result)
		tx.Keep(e, eventstore.KeptLogs, a.outcome.Logs)
		tx.Keep(e, eventstore.KeptFailure, []byte(a.outcome.Detail))
		if !data.KeptUntil.IsZero() {
			tx.Keep(e, eventstore.KeptPayload, a.payload)
			tx.Keep(e, eventstore.KeptRecording, a.outcome.Recording)
		}
		if data.Failure == "" && state.Catalog.Packages.ByID(a.Target.Package) != nil {
			a.writes.Stage(tx)
		}
		if a.RetryAt = data.RetryAt; a.RetryAt.IsZero() {
			tx.Dequeue(a.Entry)
			s.backlog.add(a.Target.Package, -1)
		} else {
			tx.UpdateEntry(a.Entry)
		}
		return nil
	})
}

// describe returns all of an attempt's event that does not depend on the time.
func (s *Service) describe(a *attempt) Finished {
	data := &domain.RunFinished{
		Target: a.Target, Delivery: a.Delivery, Attempt: a.Attempt, Version: a.Version, Engine: a.engine, Idempotency: a.Idempotency,
		Failure: a.outcome.Failure, Status: http.StatusBadGateway, Fuel: a.outcome.Fuel, Micros: a.outcome.Duration.Microseconds(),
	}
	if data.Failure != "" {
		return Finished{RunFinished: data}
	}
	data.Status, data.ResultDigest = http.StatusOK, s.Store.Vault.Digest(a.Target.Handle, a.outcome.Result)
	if a.webhook.ResponseFormat == manifest.FormatHTTP {
		reply, _ := domain.ParseHTTPReply(a.outcome.Result) // CheckResult has passed it
		data.Status = reply.Status
	}
	return Finished{RunFinished: data, Result: a.outcome.Result, Format: a.webhook.ResponseFormat}
}

// schedule says when the next attempt is due, if there is one, and how long the body is kept.
func (a *attempt) schedule(data *domain.RunFinished, now time.Time) {
	if data.Failure != "" && !a.Once && data.Attempt < a.webhook.MaxAttempts() {
		data.RetryAt = now.Add(domain.RetryDelay(data.Attempt))
	} else if a.webhook.RetainDays > 0 {
		data.KeptUntil = now.AddDate(0, 0, a.webhook.RetainDays)
	}
}
