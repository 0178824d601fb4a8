package delivery

import (
	"context"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/delivery/dispatch"
)

const (
	// upkeepInterval is how often counts of throttled requests are logged, so that a flood writes next to nothing.
	upkeepInterval = 5 * time.Second
	// sweepInterval is how often the failed deliveries are searched for those to drop.
	sweepInterval = 10 * time.Minute
	// sweepBatch is how many of them one batch drops.
	sweepBatch = 1024
)

// followPackages makes a package's deliveries due when it has a new version to run, or has been removed.
func (s *Service) followPackages(events []*domain.Event) error {
	removed := false
	for _, e := range events {
		var pkg string
		switch d := e.Data.(type) {
		case *domain.PackagePublished:
			pkg = d.Package
		case *domain.PackageRemoved:
			pkg, removed = d.Package, true
		default:
			if err := s.followGrants(e); err != nil {
				return err
			}
			continue
		}
		if err := s.Projections.CatchUp(s.alive, s.Projections.Catalog); err != nil {
			return err
		}
		s.destinations.forget(func(queue dispatch.Queue) bool { return queue.Package == pkg })
		s.scheduler.Hasten(pkg)
	}
	if removed {
		signal(s.sweepSoon)
	}
	return nil
}

// CatchUp returns once the publishes and grants so far have ended the waits that they end.
func (s *Service) CatchUp(ctx context.Context) error { return s.follower.CatchUp(ctx) }

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (s *Service) keepUp() {
	upkeep, sweep := time.NewTicker(upkeepInterval), time.NewTicker(sweepInterval)
	defer upkeep.Stop()
	defer sweep.Stop()
	var reported Waiting
	var reportedAt time.Time
	for {
		if waiting := s.Waiting(); waiting.Failed <= reported.Failed {
			reported = waiting
		} else if time.Since(reportedAt) >= faultLogInterval {
			reported, reportedAt = waiting, time.Now()
			s.Logger.Warn("failed deliveries are waiting: see `hookwell deliveries --outcome failed`, then retry or dismiss them", "count", waiting.Failed)
		}
		var err error
		select {
		case <-upkeep.C:
			s.LogThrottled()
		case <-s.failureSetAside:
		case <-sweep.C:
			err = s.Sweep()
		case <-s.sweepSoon:
			err = s.Sweep()
		case <-s.alive.Done():
			return
		}
		if err != nil && s.alive.Err() == nil {
			s.Logger.Error("cannot drop the failed deliveries that have expired", "error", err)
		}
	}
}

// Sweep drops the failed deliveries that have expired, or whose package has been removed.
func (s *Service) Sweep() error {
	for after, more := (eventstore.Failed{}), true; more; {
		var err error
		if after, more, err = s.sweepFrom(after); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) sweepFrom(after eventstore.Failed) (last eventstore.Failed, more bool, err error) {
	s.owning.Lock()
	defer s.owning.Unlock()
	var dropped []eventstore.Failed
	now := s.Store.SettledNow()
	err = s.Store.Queue.EachFailed(after, func(f eventstore.Failed) bool {
		if last = f; f.Until.Before(now) || s.Projections.Catalog.Package(f.Package) == nil {
			dropped = append(dropped, f)
		}
		return len(dropped) < sweepBatch
	})
	if err != nil || len(dropped) == 0 {
		return last, false, err
	}
	return last, len(dropped) == sweepBatch, s.Store.Submit(func(tx *eventstore.Tx) error {
		for _, f := range dropped {
			s.dropFailed(tx, f)
		}
		return nil
	})
}

func (s *Service) dropFailed(tx *eventstore.Tx, f eventstore.Failed) {
	tx.DropFailed(f)
	s.backlog.addFailed(f.Package, -1)
}
