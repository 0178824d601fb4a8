package delivery

import (
	"cmp"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
	"github.com/hookwell/hookwell/runtime/executor"
)

// followUps are those that a run has asked for. Like its writes to storage, they are committed with its outcome.
type followUps struct {
	asked []followUp
	bytes int
	// keys has the digests of their keys.
	keys map[string]bool
}

// followUp is ready for the writer.
type followUp struct {
	received *domain.DeliveryReceived
	runAt    time.Time
	body     sealedBody
}

// askForFollowUp answers workflows.create.
func (c *ownCalls) askForFollowUp(call executor.Call) (meta []byte, err error) {
	s, a, all := c.service, c.attempt, &c.followUps
	f, err := domain.ParseFollowUp(call.Args, call.Body, a.Target.Package, a.release, s.Store.Now())
	if err != nil {
		return nil, err
	}
	received := &domain.DeliveryReceived{
		Target: domain.FollowUpTarget(a.Target.Package, f.Export), Source: domain.FromRun, Bytes: len(f.Params),
		CausedBy: a.Delivery, Origin: cmp.Or(a.Origin, a.Target.Webhook),
	}
	id := s.Store.Vault.Digest(received.Handle+" run", fmt.Appendf(nil, "%d %d", a.Delivery, len(all.asked)))
	if f.Key != "" {
		id = s.Store.Vault.Digest(received.Handle+" key", fmt.Appendf(nil, "%q %s", f.Name, f.Key))
		received.Key = id
	}
	if !all.keys[id] {
		if len(all.asked) == domain.MaxFollowUps || all.bytes+len(f.Params) > domain.MaxFollowUpBytes {
			return nil, fmt.Errorf("a run may create %d follow-up runs, with %d MiB of params together: let those create the others",
				domain.MaxFollowUps, domain.MaxFollowUpBytes>>20)
		}
		if all.keys == nil {
			all.keys = map[string]bool{}
		}
		all.asked = append(all.asked, followUp{received, f.RunAt, seal(nil, f.Params, domain.ParamsPayload(f.Params))})
		all.bytes, all.keys[id] = all.bytes+len(f.Params), true
	}
	return json.Marshal(map[string]any{
		"ok": true, "id": "wf_" + id, "workflow_name": f.Name, "export_name": f.Export, "run_at": f.RunAt.Format(domain.TimeLayout),
	}, domain.StoredJSON)
}

// admitFollowUps returns those of a run's follow-up runs that are to be created: none unless it has succeeded, and none
// that repeats a key. If they would pass a limit, it fails the run instead. It writes nothing.
func (s *Service) admitFollowUps(tx *eventstore.Tx, state *projections.WriterState, a *attempt) (fresh []followUp, err error) {
	asked := a.own.followUps.asked
	if len(asked) == 0 || a.outcome.Failure != "" || state.Catalog.Packages.ByID(a.Target.Package) == nil {
		return nil, nil
	}
	_ = state.Room() // It forgets the keys that the ledger has by now. A run that has ended is not refused.
	var bytes int64
	for _, f := range asked {
		_, taken, err := holderOf(state, f.received.Handle, f.received.Idempotency, tx.Now())
		if err != nil {
			return nil, err
		}
		if !taken {
			fresh, bytes = append(fresh, f), bytes+int64(len(f.body.bytes))
		}
	}
	if len(fresh) == 0 {
		return nil, nil
	}
	maxChain, maxWaiting := cmp.Or(s.FollowUpLimits.Chain, domain.MaxChain), cmp.Or(s.FollowUpLimits.Waiting, domain.MaxWaiting)
	if s.chainLength(a, fresh) > maxChain {
		a.fail(domain.FailureTooManyRuns, "%d runs have followed from %s without a pause, so the chain is stopped: "+
			"`hookwell retry` lets it go on", maxChain, s.Store.Log.DeliveryID(a.Chain))
	} else if s.waiting.CountIn(a.Target.Package)+len(fresh) > maxWaiting {
		a.fail(domain.FailureTooManyRuns, "a package may have %d runs waiting: see `hookwell waiting`", maxWaiting)
	} else if err := roomForRun(tx, a.Account, bytes); err != nil {
		a.fail(domain.FailureOverQuota, "%v", err)
	} else {
		return fresh, nil
	}
	return nil, nil
}

// continuesChain reports whether a follow-up run comes after its cause without a pause.
func (a *attempt) continuesChain(f followUp) bool {
	return f.runAt.Sub(a.began) < domain.ChainPause-time.Millisecond
}

// chainLength returns how many runs an attempt's chain has with some more. The branches of a chain share a count in
// memory. Each entry has the count as it was at its creation, and after a restart the count goes on from those.
func (s *Service) chainLength(a *attempt, more []followUp) int {
	shared, _ := s.chains.Get(a.Chain)
	length := max(shared, a.ChainLength)
	for _, f := range more {
		if a.continuesChain(f) {
			length++
		}
	}
	return length
}

// createFollowUps logs follow-up runs right after the RunFinished of their cause, and queues each or has it wait.
func (s *Service) createFollowUps(tx *eventstore.Tx, state *projections.WriterState, a *attempt, fresh []followUp) {
	if len(fresh) == 0 {
		return
	}
	live, length := state.Catalog.Packages.ByID(a.Target.Package).Release, s.chainLength(a, fresh)
	if a.Chain != 0 {
		s.chains.Add(a.Chain, length)
	}
	for _, f := range fresh {
		received := f.received
		received.Version = live.VersionFor(received.Target, a.Version)
		// One that is due does not pass those that already wait for room.
		waits := f.runAt.After(tx.Now()) || s.waiting.HasDue(received.Target, tx.Now()) ||
			!s.mayQueue(tx, state, a.Account, received.Target)
		if waits {
			received.RunAt = f.runAt
		}
		entry := s.appendInternal(tx, a.Account, "", received, f.body)
		if a.continuesChain(f) {
			entry.Chain, entry.ChainLength = cmp.Or(a.Chain, a.Delivery), length
		}
		if waits {
			entry.NotBefore, entry.BodyKey = f.runAt, f.body.key
			s.waiting.Add(tx, entry, f.body.bytes)
		} else {
			s.enqueue(tx, entry, f.body, false)
		}
	}
}

// appendInternal logs a delivery that no request caused, and returns its entry.
func (s *Service) appendInternal(
	tx *eventstore.Tx, account, actor string, received *domain.DeliveryReceived, body sealedBody,
) *eventstore.Entry {
	received.Hashes = body.hashes
	return eventstore.NewEntry(tx.Append(account, actor, received))
}
