package delivery

import (
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/delivery/dispatch"
)

// faultLogInterval is the least time between two lines of the server's log about the same trouble.
const faultLogInterval = time.Minute

// errStalled refuses a caller whose run could not start.
var errStalled = domain.Errorf(domain.CodeUnavailable, "the server cannot run this export at the moment: its log has the cause")

// faults remembers which webhooks' runs have gone wrong, and whose fault that was.
//
// What a guest does wrong is the delivery's fault: it is an outcome, and uses up an attempt. Anything else that keeps
// a run from its end, such as a damaged module or a worker that is short of memory, is the host's. It uses up nothing:
// the webhook is stalled, and its deliveries stay queued.
type faults struct {
	mu sync.Mutex
	// stalled has when each stall was last logged.
	stalled map[dispatch.Queue]time.Time
	// latest has the log's position at each webhook's latest fault of either kind.
	latest map[dispatch.Queue]uint64
}

// noteFailure records a run that was the delivery's fault.
func (s *Service) noteFailure(queue dispatch.Queue) {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	s.faults.latest[queue] = s.Store.Log.Durable()
}

// noteStall records a run that was the host's fault, and says what is wrong.
func (s *Service) noteStall(queue dispatch.Queue, cause error) {
	s.noteFailure(queue)
	s.Engine.doubt()
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	if time.Since(s.faults.stalled[queue]) >= faultLogInterval {
		s.faults.stalled[queue] = time.Now()
		s.Logger.Error("cannot run a webhook's export: its deliveries stay queued, and it is tried every second",
			"package", s.packageName(queue.Package), "webhook", queue.Webhook, "error", cause)
	}
}

// noteOutcome records that the host could run a webhook's export.
func (s *Service) noteOutcome(queue dispatch.Queue) {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	if _, was := s.faults.stalled[queue]; was {
		delete(s.faults.stalled, queue)
		s.Logger.Info("a webhook's export runs again", "package", s.packageName(queue.Package), "webhook", queue.Webhook)
	}
}

// forgetStall is for a webhook whose queue may have been emptied. If it has not, the next run finds the fault again.
func (s *Service) forgetStall(queue dispatch.Queue) {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	delete(s.faults.stalled, queue)
}

// faultedSince reports whether a run of the webhook has gone wrong since a delivery came.
func (s *Service) faultedSince(queue dispatch.Queue, delivery uint64) bool {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	return s.faults.latest[queue] >= delivery
}

// IsStalled reports whether a fault of the host keeps a webhook's deliveries from running.
func (s *Service) IsStalled(account string, target domain.Target) bool {
	return s.isStalled(queueOf(account, target))
}

func (s *Service) isStalled(queue dispatch.Queue) bool {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	_, stalled := s.faults.stalled[queue]
	return stalled
}

// Stalled returns how many webhooks are stalled.
func (s *Service) Stalled() int {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	return len(s.faults.stalled)
}

func (s *Service) packageName(id string) string {
	return grants{catalog: s.Projections.Catalog, pkg: id}.Name()
}
