package withworkers

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// gate is a mock whose requests wait while it is locked, so that a fault can be sure to find runs under way.
type gate struct{ sync.RWMutex }

func (g *gate) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	for ; r.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
		if g.TryRLock() {
			g.RUnlock()
			return
		}
	}
}

func TestNoFaultLosesOrRepeatsADelivery(t *testing.T) {
	t.Parallel()
	const senders, counters, slots = 8, 16, 4
	s := startSite(t)
	killed, frozen := s.startWorker("killed", slots), s.startWorker("frozen", slots)
	s.startWorker("steady", slots)
	hooks := publish(s.Server, "counter", probe, append(slices.Repeat([]string{ack}, senders), syncMode)...)
	var service gate
	url := mock(t, service.ServeHTTP)

	// Each run adds one to a counter, and then fetches with the counter's lock in hand.
	var acknowledged [counters]atomic.Int64
	var sending sync.WaitGroup
	loading, stop := context.WithCancel(t.Context())
	defer sending.Wait()
	defer stop()
	for sender, hook := range hooks[:senders] {
		sending.Go(func() {
			for n := 0; loading.Err() == nil; n++ {
				counter := (sender + n) % counters
				body := fmt.Sprintf(`{"do": "everything", "text": "c%d", "urls": [%q]}`, counter, url)
				for accepted := false; !accepted && !t.Failed(); time.Sleep(120 * time.Millisecond) {
					response, _ := servertest.Send(http.MethodPost, hook.URL, strings.NewReader(body), "Idempotency-Key", fmt.Sprint(n))
					accepted = response.Status == http.StatusAccepted
				}
				acknowledged[counter].Add(1)
			}
		})
	}

	// midRun commits a fault when all three workers have done work, and each has runs that cannot end.
	midRun := func(fault func()) {
		t.Helper()
		all := func(holds func(finished uint64, running int) bool) func() bool {
			return func() bool {
				count := 0
				for _, w := range s.Fleet.Status().Workers {
					if holds(w.Finished, w.Running) {
						count++
					}
				}
				return count == 3
			}
		}
		s.until("three workers finish runs", all(func(finished uint64, _ int) bool { return finished > 3 }))
		service.Lock()
		s.until("the package has all the slots that it may", func() bool { return s.Fleet.Status().Running > 2*slots })
		s.until("each has a run", all(func(_ uint64, running int) bool { return running > 0 }))
		fault()
		service.Unlock()
	}
	// cutsShort checks that a fault did meet runs.
	cutsShort := func(fault func()) func() {
		return func() {
			before := s.Fleet.Status().Restarts
			fault()
			s.until("runs start again", func() bool { return s.Fleet.Status().Restarts > before })
		}
	}

	midRun(cutsShort(killed.Kill))
	s.startWorker("replacement", slots)

	midRun(cutsShort(func() { frozen.Signal(syscall.SIGSTOP) }))
	// It wakes with superseded runs in its sandbox, and with their answers waiting in its socket.
	frozen.Signal(syscall.SIGCONT)

	midRun(cutsShort(func() {
		s.nats.Signal(syscall.SIGINT)
		s.nats.Wait()
		s.nats.Resume()
	}))
	midRun(cutsShort(s.nats.Wipe))
	midRun(s.Restart)
	midRun(stop)
	sending.Wait()
	s.until("the backlog is empty", func() bool { return s.Deliveries.Backlog() == 0 })

	total := 0
	for counter := range acknowledged {
		want := acknowledged[counter].Load()
		total += int(want)
		if got := hooks[senders].Post("", fmt.Sprintf(`{"do": "count", "text": "c%d"}`, counter)); got.Body != fmt.Sprint(want+1) {
			t.Errorf("counter %d: %d deliveries were acknowledged, and one more made it %s", counter, want, got.Body)
		}
	}
	outcomes := outcomesByDelivery(t, s)
	if len(outcomes) != total+counters {
		t.Errorf("the log has %d deliveries, want %d", len(outcomes), total+counters)
	}
	for delivery, failures := range outcomes {
		if !slices.Equal(failures, []domain.Failure{""}) {
			t.Errorf("delivery %d has the outcomes %q, want one success", delivery, failures)
		}
	}
	t.Logf("%d deliveries", total)
}

func outcomesByDelivery(t *testing.T, s *site) map[uint64][]domain.Failure {
	outcomes := map[uint64][]domain.Failure{}
	for position := range s.Store.Log.Durable() {
		e, err := s.Store.Log.Event(position + 1)
		testkit.OK(t, err)
		switch data := e.Data.(type) {
		case *domain.DeliveryReceived:
			if data.DuplicateOf == 0 {
				outcomes[e.Position] = nil
			}
		case *domain.RunFinished:
			outcomes[data.Delivery] = append(outcomes[data.Delivery], data.Failure)
		}
	}
	return outcomes
}
