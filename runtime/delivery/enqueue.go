package delivery

import (
	"cmp"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
	"github.com/hookwell/hookwell/runtime/delivery/dispatch"
)

// sealedBody is a payload, encrypted ahead of its batch so that the writer does not have to.
type sealedBody struct {
	key    eventstore.BodyKey
	bytes  []byte
	hashes *domain.RequestHashes
	// plain is set if the run may start early.
	plain []byte
}

// seal hashes and encrypts a payload, in buffer if that is large enough. sent is its body as it arrived.
func seal(buffer, sent []byte, payload domain.Payload) (body sealedBody) {
	if need := payload.Size() + eventstore.BodyOverhead; cap(buffer) < need {
		buffer = make([]byte, 0, need)
	}
	encoded := payload.Append(buffer[:0])
	body.hashes = new(domain.HashRequest(sent, payload, encoded))
	body.key, body.bytes = eventstore.SealBody(encoded)
	return body
}

// enqueue stores a delivery, whatever its source, and has it run once it is durable. If awaited is set, the
// Admission must be waited for.
func (s *Service) enqueue(tx *eventstore.Tx, e *eventstore.Entry, body sealedBody, awaited bool) (admission Admission) {
	e.BodyKey = body.key
	tx.Enqueue(e, body.bytes)
	if awaited {
		admission.caller = s.callers.add(e)
	}
	if awaited && body.plain != nil {
		admission.pending = tx.Pending()
		s.early.add(tx, e, body.plain)
		s.count(e, awaited)()
	} else {
		s.schedule(tx, e, awaited)
	}
	return admission
}

// schedule counts an entry that the batch puts in the queue, and gives the scheduler its job once that is durable.
func (s *Service) schedule(tx *eventstore.Tx, e *eventstore.Entry, awaited bool) {
	tx.OnDurable(s.count(e, awaited))
}

// count adds an entry to the backlog, and returns what gives the scheduler its job.
func (s *Service) count(e *eventstore.Entry, awaited bool) (addJob func()) {
	s.backlog.addQueued(e, 1)
	queue, job := queueOf(e.Account, e.Target), jobOf(e)
	job.Awaited = awaited
	return func() { s.scheduler.Add(queue, job) }
}

func queueOf(account string, target domain.Target) dispatch.Queue {
	return dispatch.Queue{
		Account: account, Package: target.Package, Webhook: target.Webhook, Destination: target.Destination,
	}
}

func jobOf(e *eventstore.Entry) dispatch.Job {
	job := dispatch.Job{Delivery: e.Delivery, Bytes: uint32(e.Bytes), Paced: e.Paced, Passed: e.Passed}
	if due := cmp.Or(e.RetryAt, e.NotBefore); !due.IsZero() {
		job.Due = due.UnixMilli()
	}
	return job
}

// queueRoom refuses a delivery when its account or package has its share of the backlog.
func (s *Service) queueRoom(state *projections.WriterState, queue dispatch.Queue) error {
	return s.backlog.room(queue, s.MaxBacklog, state.Catalog.Accounts.Count(""))
}
