package delivery

import (
	"sync/atomic"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/delivery/dispatch"
)

// ErrBacklogFull refuses a delivery until the queued ones have been run.
var ErrBacklogFull = domain.Errorf(domain.CodeUnavailable, "the backlog is full")

// backlog counts the deliveries that have no outcome. Only the writer's goroutine changes it.
type backlog struct {
	total     atomic.Int64
	byPackage map[string]int
}

func (b *backlog) add(pkg string, count int) {
	b.total.Add(int64(count))
	if b.byPackage[pkg] += count; b.byPackage[pkg] == 0 {
		delete(b.byPackage, pkg)
	}
}

// room keeps a quarter of the backlog from any one package, so that its flood does not refuse the others.
func (b *backlog) room(pkg string, limit int) error {
	if int(b.total.Load()) >= limit || b.byPackage[pkg] >= limit-limit/4 {
		return ErrBacklogFull
	}
	return nil
}

// sealedBody is a payload, encrypted ahead of its batch so that the writer does not have to.
type sealedBody struct {
	key   eventstore.BodyKey
	bytes []byte
}

// seal encrypts a payload, in buffer if that is large enough.
func seal(buffer []byte, payload domain.Payload) (body sealedBody) {
	if need := payload.Size() + eventstore.BodyOverhead; cap(buffer) < need {
		buffer = make([]byte, 0, need)
	}
	body.key, body.bytes = eventstore.SealBody(payload.Append(buffer[:0]))
	return body
}

// enqueue stores a delivery, whatever its source, and has it run once it is durable. If awaited is set, the
// Admission is one to Wait for.
func (s *Service) enqueue(tx *eventstore.Tx, e *eventstore.Entry, body sealedBody, awaited bool) (admission Admission) {
	e.BodyKey = body.key
	tx.Enqueue(e, body.bytes)
	s.backlog.add(e.Target.Package, 1)
	job := jobOf(e)
	if job.Awaited = awaited; awaited {
		admission.finished = s.callers.add(e.Delivery)
	}
	tx.OnDurable(func() { s.scheduler.Add(queueOf(e.Target), job) })
	return admission
}

func queueOf(target domain.Target) dispatch.Queue {
	return dispatch.Queue{Package: target.Package, Webhook: target.Webhook}
}

func jobOf(e *eventstore.Entry) dispatch.Job {
	job := dispatch.Job{Delivery: e.Delivery, Bytes: uint32(e.Bytes)}
	if !e.RetryAt.IsZero() {
		job.Due = e.RetryAt.UnixMilli()
	}
	return job
}
