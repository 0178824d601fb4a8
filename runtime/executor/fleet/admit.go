package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookwell/hookwell/runtime/executor/protocol"
)

// Admit lets workers join. authenticate returns the id of a worker token that is still good. It is asked
// again for each frame and each beat, so it must be quick.
func (f *Fleet) Admit(authenticate func(token string) (id string, err error)) error {
	f.authenticate = authenticate
	_, err := f.conn.Subscribe(f.names.join(), f.greet)
	return err
}

// greet answers a hello. The answer's subject comes from the hello's own key, never from a reply subject,
// which anyone could choose.
func (f *Fleet) greet(message *nats.Msg) {
	h, ok := openWith[hello](f.key, helloLabel, message.Data)
	if !ok {
		return
	}
	key, err := kem().NewPublicKey(h.Key)
	if err != nil {
		return
	}
	id, answer := fingerprint(key), newWelcome(f.config.Patience)
	tokenID, err := f.vet(h)
	if err != nil {
		if f.refusals.isNew(err) {
			f.config.Logger.Warn("a worker was refused", "cause", err)
		}
		answer = welcome{Refusal: err.Error()}
	}
	sealed, err := sealTo(key, welcomeLabel+h.Challenge, answer)
	if err != nil {
		return
	}
	if answer.Refusal != "" {
		_ = f.conn.Publish(f.names.down(id), sealed) // Without an answer the worker asks again.
		return
	}
	s := f.newSession(id, tokenID, h, answer)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() == nil && f.sessions[id] == nil && len(f.sessions) < MaxWorkers {
		f.sessions[id] = s
		f.tasks.Go(func() {
			s.serve(sealed)
			f.mu.Lock()
			defer f.mu.Unlock()
			delete(f.sessions, id)
		})
	}
}

func (f *Fleet) vet(h hello) (tokenID string, err error) {
	if tokenID, err = f.authenticate(h.Token); err != nil {
		return "", err
	}
	if h.Protocol != protocol.Version {
		return "", errors.New("the worker and the server are different versions of Hookwell: run the same on both")
	}
	return tokenID, checkWorker(h.Name, h.Slots)
}

func checkWorker(name string, slots int) error {
	if slots < 1 || slots > MaxSlots {
		return fmt.Errorf("a worker has from 1 to %d slots, not %d", MaxSlots, slots)
	}
	if len(name) > maxNameBytes {
		return fmt.Errorf("a worker's name may have %d bytes", maxNameBytes)
	}
	return nil
}

func (f *Fleet) endSessions(cause error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.sessions {
		s.pipe.abort(cause)
	}
}

// Status is what a fleet is doing.
type Status struct {
	// Trouble says why NATS cannot carry runs. It is empty when it can.
	Trouble string `json:"trouble,omitempty"`
	// Slots leaves out the workers that are draining.
	Slots   int `json:"slots"`
	Running int `json:"running"`
	// Waiting counts the runs that are next in line for a slot. The rest of the backlog is not in it.
	Waiting int `json:"waiting"`
	// Restarts counts the runs that began again because their worker was lost.
	Restarts uint64       `json:"restarts"`
	Workers  []WorkerInfo `json:"workers"`
}

// WorkerInfo describes a worker, since it last joined.
type WorkerInfo struct {
	ID string `json:"id"`
	// Name is what the worker calls itself, which nothing checks.
	Name     string    `json:"name"`
	TokenID  string    `json:"token_id"`
	Slots    int       `json:"slots"`
	Running  int       `json:"running"`
	Finished uint64    `json:"finished"`
	Draining bool      `json:"draining"`
	JoinedAt time.Time `json:"joined_at"`
}

// State is "draining", "full" or "ready".
func (w WorkerInfo) State() string {
	switch {
	case w.Draining:
		return "draining"
	case w.Running >= w.Slots:
		return "full"
	}
	return "ready"
}

// Status lists the workers by name.
func (f *Fleet) Status() Status {
	status := Status{
		Slots: f.Capacity().Slots, Running: int(f.queue.running.Load()), Waiting: f.queue.unleased(),
		Restarts: f.restarts.Load(), Workers: []WorkerInfo{},
	}
	if trouble := f.trouble.Load(); trouble != nil {
		status.Trouble = (*trouble).Error()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.sessions {
		if info := s.describe(); !info.JoinedAt.IsZero() {
			status.Workers = append(status.Workers, info)
		}
	}
	slices.SortFunc(status.Workers, func(a, b WorkerInfo) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return status
}
