package delivery

import (
	"maps"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/delivery/dispatch"
)

// destinations has the health of those that have failed. It is only in memory: after a restart, the first attempt
// finds it out again.
type destinations struct {
	mu      sync.Mutex
	byQueue map[dispatch.Queue]*destination
}

type destination struct {
	domain.DestinationHealth
	// fault is what the last failed attempt met.
	fault string
}

func (d *destinations) isDown(queue dispatch.Queue) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	known := d.byQueue[queue]
	return known != nil && known.Down()
}

// spanOf returns when a forward's three days of retries began, and whether it is to fail without a request.
func (d *destinations) spanOf(queue dispatch.Queue, e *eventstore.Entry, now time.Time) (since time.Time, expired bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	known := d.byQueue[queue]
	switch {
	case e.Failures > 0:
		return e.FailingSince, false
	case known == nil, e.Attempt > 1: // the owner has asked for it again
		return now, false
	}
	since = known.SpanStart(e.ReceivedAt, now)
	return since, known.Expired(since, now)
}

func (d *destinations) forget(chosen func(dispatch.Queue) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.byQueue, func(queue dispatch.Queue, _ *destination) bool { return chosen(queue) })
}

// noteTaken records that a destination took a delivery, and reports whether it had been down.
func (s *Service) noteTaken(queue dispatch.Queue, delivery uint64) (recovered bool) {
	s.destinations.mu.Lock()
	defer s.destinations.mu.Unlock()
	known := s.destinations.byQueue[queue]
	return known != nil && known.Succeed(delivery, s.Store.Now())
}

// noteRefused records a failed attempt, and returns what follows.
func (s *Service) noteRefused(queue dispatch.Queue, fault string, f domain.FailedForward, jitter float64) domain.ForwardPlan {
	d := &s.destinations
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byQueue == nil {
		d.byQueue = map[dispatch.Queue]*destination{}
	}
	if d.byQueue[queue] == nil {
		d.byQueue[queue] = &destination{}
	}
	plan := d.byQueue[queue].Fail(f, s.Store.Now(), jitter)
	if !plan.Passed {
		d.byQueue[queue].fault = fault
	}
	return plan
}

// probeNow has the chosen destinations tried at once, since what kept them down may have been put right.
func (s *Service) probeNow(chosen func(dispatch.Queue) bool) {
	s.destinations.forget(chosen)
	s.scheduler.Recover(chosen)
}

// followGrants probes an account's destinations when one of its events may have allowed what they were denied.
func (s *Service) followGrants(e *domain.Event) error {
	switch e.Data.(type) {
	case *domain.HostAllowed, *domain.SecretSet, *domain.SecretApproved:
		if err := s.Projections.CatchUp(s.alive, s.Projections.Catalog); err != nil {
			return err
		}
		s.probeNow(func(queue dispatch.Queue) bool { return queue.Account == e.Account })
	}
	return nil
}

// The states of a destination.
const (
	DestinationUp        = "up"
	DestinationDown      = "down"      // its queue waits for the next probe
	DestinationBlocked   = "blocked"   // its queue waits for its owner
	DestinationListening = "listening" // it is pulled, and a listener is connected
	DestinationAway      = "away"      // it is pulled, and none is
)

// DestinationState is how a destination stands.
type DestinationState struct {
	State string `json:"state"`
	// Needs has the commands that a blocked destination waits for.
	Needs []string `json:"needs,omitempty"`
	// Queued counts the deliveries that have no outcome yet, and Listeners those who pull them.
	Queued    int `json:"queued"`
	Listeners int `json:"listeners,omitzero"`
	// While it is down, Fault is what the last probe met.
	DownSince time.Time `json:"down_since,omitzero"`
	NextProbe time.Time `json:"next_probe,omitzero"`
	Fault     string    `json:"fault,omitempty"`
}

// DestinationState returns the state of the destination that a target names.
func (s *Service) DestinationState(account string, target domain.Target, declared *manifest.Destination) DestinationState {
	queue := queueOf(account, target)
	state := DestinationState{
		State: DestinationUp, Needs: s.needsOf(queue, declared),
		Queued: s.scheduler.Length(queue), Listeners: s.listeners.count(queue),
	}
	s.destinations.mu.Lock()
	defer s.destinations.mu.Unlock()
	switch known := s.destinations.byQueue[queue]; {
	case len(state.Needs) > 0:
		state.State = DestinationBlocked
	case declared.Pull && state.Listeners == 0:
		state.State = DestinationAway
	case known != nil && known.Down() && state.Queued > 0:
		state.State, state.Fault = DestinationDown, known.fault
		state.DownSince, state.NextProbe = known.DownSince.UTC(), known.ProbeAt.UTC()
	case declared.Pull:
		state.State = DestinationListening
	}
	return state
}

func (s *Service) needsOf(queue dispatch.Queue, declared *manifest.Destination) (commands []string) {
	if !declared.Pull {
		commands = s.Calls.ForwardNeeds(queue.Package, grants{s.Projections.Catalog, queue.Account, queue.Package}, declared)
	}
	if name := declared.SigningSecretName; name != "" && s.Projections.Catalog.Secret(queue.Account, name) == nil {
		commands = append(commands, "hookwell secret generate "+name)
	}
	return commands
}
