package delivery

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

const (
	// clockTick is how often the server looks for follow-up runs and jobs whose time has come.
	clockTick = 100 * time.Millisecond
	// dueBatch is how many of one export's runs are queued at a time, before another export's have their turn.
	dueBatch = 256
	// dueLists is how many exports' runs one batch queues.
	dueLists = 32
	// sharedChains is how many chains of follow-up runs have a count in memory.
	sharedChains = 16384
)

// keepTime queues follow-up runs and jobs when their time comes.
func (s *Service) keepTime() {
	ticker := time.NewTicker(clockTick)
	defer ticker.Stop()
	var jobs jobClock
	var loggedAt time.Time
	for {
		select {
		case <-ticker.C:
		case <-s.alive.Done():
			return
		}
		if s.draining.Load() || s.Store.Disk.Room() != nil {
			continue
		}
		err := s.queueDueRuns()
		if !s.HoldJobs {
			err = errors.Join(err, s.startDueJobs(&jobs))
		}
		if err != nil && s.alive.Err() == nil && time.Since(loggedAt) >= faultLogInterval {
			loggedAt = time.Now()
			s.Logger.Error("cannot queue the runs that are due, and keeps trying", "error", err)
		}
	}
}

// queueDueRuns moves a batch of each export's due runs to the queue. Those of a package that has been removed are all
// due, and fail there.
func (s *Service) queueDueRuns() (err error) {
	now := s.Store.Now()
	due := s.waiting.Lists(func(list eventstore.WaitingList, earliest time.Time) bool {
		return !earliest.After(now) || s.Projections.Catalog.Package(list.Target.Package) == nil
	})
	for lists := range slices.Chunk(due, dueLists) {
		err = errors.Join(err, s.queueFrom(lists))
	}
	return err
}

func (s *Service) queueFrom(lists []eventstore.WaitingList) (failure error) {
	s.owning.Lock()
	defer s.owning.Unlock()
	var fronts [][]*eventstore.Entry
	for _, list := range lists {
		// A list that cannot be read holds up no other.
		if front, err := s.waiting.First(list.Target, dueBatch); err != nil {
			failure = err
		} else {
			fronts = append(fronts, front)
		}
	}
	return errors.Join(failure, s.Projections.Submit(func(tx *eventstore.Tx, state *projections.WriterState) error {
		for _, front := range fronts {
			for _, e := range front {
				removed := state.Catalog.Packages.ByID(e.Target.Package) == nil
				if due := removed || !e.NotBefore.After(tx.Now()); !due || !s.mayQueue(tx, state, e.Account, e.Target) {
					break
				}
				s.queueWaiting(tx, state, "", e)
			}
		}
		return nil
	}))
}

// mayQueue reports whether an export's pace and the backlog have room for a follow-up run.
func (s *Service) mayQueue(tx *eventstore.Tx, state *projections.WriterState, account string, target domain.Target) bool {
	removed := state.Catalog.Packages.ByID(target.Package) == nil
	withinPace := removed || state.Rates.Wait(domain.FollowUpWindow(target), domain.FollowUpRate, tx.Now()) == 0
	return withinPace && s.queueRoom(state, queueOf(account, target)) == nil
}

// queueWaiting ends a run's wait, because its time has come or because actor asks.
func (s *Service) queueWaiting(tx *eventstore.Tx, state *projections.WriterState, actor string, e *eventstore.Entry) {
	s.waiting.Remove(tx, e)
	if pkg := state.Catalog.Packages.ByID(e.Target.Package); pkg != nil {
		e.Version = pkg.Release.VersionFor(e.Target, e.Version)
	}
	e.NotBefore = time.Time{}
	data := requeued(e)
	data.From, data.Manual = domain.Waiting, actor != ""
	tx.Append(e.Account, actor, data)
	tx.UpdateEntry(e)
	s.schedule(tx, e, false)
}

// planRunningNow is Retry for a run that waits for its time.
func (s *Service) planRunningNow(actor string, d subject) (change, error) {
	if d.entry == nil {
		return nil, d.refuse("has no entry among the runs that wait")
	}
	return func(tx *eventstore.Tx, state *projections.WriterState) error {
		if err := cmp.Or(s.Store.Disk.Room(), s.queueRoom(state, queueOf(d.entry.Account, d.entry.Target))); err != nil {
			return err
		}
		s.queueWaiting(tx, state, actor, d.entry)
		return nil
	}, nil
}

// WaitingPage is some of the follow-up runs that wait, soonest first.
type WaitingPage struct {
	Deliveries []uint64
	More       bool
	// Total counts them on all pages.
	Total int
}

// WaitingRuns returns up to limit runs of the packages that want picks. They come after a time and a delivery, if given.
func (s *Service) WaitingRuns(want func(pkg string) bool, after time.Time, delivery uint64, limit int) (page WaitingPage, err error) {
	lists := s.waiting.Lists(func(l eventstore.WaitingList, _ time.Time) bool { return want(l.Target.Package) })
	// A run is counted when it is staged, which is before its entry can be read.
	if err := s.Store.Sync(); err != nil {
		return page, err
	}
	var soonest []*eventstore.Entry
	for _, list := range lists {
		front, err := s.waiting.After(list.Target, after, delivery, limit+1)
		if err != nil {
			return page, err
		}
		page.Total, soonest = page.Total+list.Count, append(soonest, front...)
		slices.SortFunc(soonest, func(a, b *eventstore.Entry) int {
			return cmp.Or(a.NotBefore.Compare(b.NotBefore), cmp.Compare(a.Delivery, b.Delivery))
		})
		if len(soonest) > limit {
			soonest, page.More = soonest[:limit], true
		}
	}
	for _, e := range soonest {
		page.Deliveries = append(page.Deliveries, e.Delivery)
	}
	return page, nil
}

// WaitingRunCount counts the follow-up runs that wait on the whole server.
func (s *Service) WaitingRunCount() (count int) {
	for _, list := range s.waiting.Lists(func(eventstore.WaitingList, time.Time) bool { return true }) {
		count += list.Count
	}
	return count
}

// WaitingRunsIn counts the follow-up runs that wait in some packages.
func (s *Service) WaitingRunsIn(packages ...*domain.Package) (count int) {
	for _, pkg := range packages {
		count += s.waiting.CountIn(pkg.ID)
	}
	return count
}
