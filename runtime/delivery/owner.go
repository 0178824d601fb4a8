package delivery

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
	"github.com/hookwell/hookwell/projections/history"
	"github.com/hookwell/hookwell/runtime/delivery/dispatch"
)

// The owner's requests are done in batches of up to so many deliveries, or so many bytes of their bodies.
const (
	ownerBatch      = 1024
	ownerBatchBytes = 4 << 20
)

// subject is a delivery that its owner asks about, where nothing else can move it.
type subject struct {
	*history.Delivery
	// entry is its entry in the queue, or the one that is set aside. It is nil if it has neither, or is running.
	entry *eventstore.Entry
}

func (d subject) failed() eventstore.Failed {
	return eventstore.Failed{Package: d.PackageID, Delivery: d.First.Position, Until: d.BodyKeptUntil}
}

func (d subject) refuse(format string, args ...any) error {
	return domain.Errorf(domain.CodeConflict, "%s %s", d.ID, fmt.Sprintf(format, args...))
}

// change is what the writer does to one delivery. It may refuse before it writes.
type change func(*eventstore.Tx, *projections.WriterState) error

// request is one thing that an owner can ask of deliveries.
type request struct {
	actor string
	// interrupts says that it cancels a run that is under way.
	interrupts bool
	plan       func(subject) (change, error)
	// report is told of each delivery, in order, with the conflict that refused it or with nil.
	report func(refusal error)
}

// serve does a request for each of some deliveries, which must exist. Any error but a conflict ends it.
func (s *Service) serve(ctx context.Context, r request, positions []uint64) error {
	for len(positions) > 0 {
		done, err := s.serveBatch(ctx, r, positions[:min(len(positions), ownerBatch)])
		if err != nil {
			return err
		}
		positions = positions[done:]
	}
	return nil
}

func (s *Service) serveBatch(ctx context.Context, r request, positions []uint64) (done int, err error) {
	s.owning.Lock()
	defer s.owning.Unlock()
	withdrawn, putBack, err := s.withdraw(positions, r.interrupts)
	if err != nil {
		return 0, err
	}
	defer putBack()
	if err := s.Projections.CatchUp(ctx, s.Projections.History); err != nil {
		return 0, err
	}
	var changes []change
	var refusals []error
	for bytes := 0; len(changes) < len(positions) && bytes < ownerBatchBytes; {
		position := positions[len(changes)]
		d, err := s.subjectAt(position, withdrawn[position])
		if err != nil {
			return 0, err
		}
		planned, refusal := r.plan(d)
		if changes, refusals = append(changes, planned), append(refusals, refusal); planned != nil && d.entry == nil {
			bytes += d.PayloadBytes // its body is stored anew
		}
	}
	err = s.Projections.Submit(func(tx *eventstore.Tx, state *projections.WriterState) error {
		if err := state.Catalog.CheckActor(r.actor); err != nil {
			return err
		}
		for i, planned := range changes {
			if planned != nil {
				refusals[i] = planned(tx, state)
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	for _, refusal := range refusals {
		if refusal == nil || domain.CodeOf(refusal) == domain.CodeConflict {
			r.report(refusal)
		} else {
			err = cmp.Or(err, refusal)
		}
	}
	return len(changes), err
}

// withdraw takes the jobs of some deliveries from the scheduler, and says which it had. putBack returns those that
// are still queued, as their entries then are.
func (s *Service) withdraw(positions []uint64, interrupt bool) (withdrawn map[uint64]bool, putBack func(), err error) {
	byQueue := map[dispatch.Queue]map[uint64]bool{}
	for _, position := range positions {
		first, err := s.Store.Log.Event(position)
		if err != nil {
			return nil, nil, err
		}
		target, _ := domain.TargetOf(first.Data)
		queue := queueOf(first.Account, target)
		if byQueue[queue] == nil {
			byQueue[queue] = map[uint64]bool{}
		}
		byQueue[queue][position] = true
	}
	withdrawn = map[uint64]bool{}
	var undo []func()
	for queue, deliveries := range byQueue {
		jobs, resume := s.scheduler.Withdraw(queue, deliveries, interrupt)
		for _, job := range jobs {
			withdrawn[job.Delivery] = true
		}
		undo = append(undo, func() {
			defer resume()
			for _, job := range jobs {
				s.putBack(queue, job)
			}
		})
	}
	return withdrawn, func() {
		for _, do := range undo {
			do()
		}
	}, nil
}

func (s *Service) putBack(queue dispatch.Queue, job dispatch.Job) {
	switch entry, err := s.Store.Queue.Entry(queue.Package, job.Delivery); {
	case err != nil: // the job's run will find the fault, and report it
	case entry == nil:
		s.forgetStall(queue)
		return
	case entry.RetryAt.IsZero() && !entry.Paced:
		job.Due, job.Paced = 0, false
	}
	s.scheduler.Add(queue, job)
}

func (s *Service) subjectAt(position uint64, withdrawn bool) (d subject, err error) {
	if d.Delivery, err = s.Projections.History.Delivery(position); err != nil {
		return d, err
	}
	if withdrawn {
		d.entry, err = s.Store.Queue.Entry(d.PackageID, position)
	} else if d.Outcome == domain.Waiting {
		d.entry, err = s.entryOf(d.Delivery)
	} else if d.Outcome == domain.Failed {
		d.entry, err = s.Store.Queue.FailedEntry(d.failed())
	}
	return d, err
}
