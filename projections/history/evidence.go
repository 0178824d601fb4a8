package history

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// These rows serve receipts and erasure. Unlike the catalog's, they outlast a package:
//
//	'r', delivery, position:          an event of it that is no transition, but for the reads of its body
//	'e', delivery: time               it has been erased
//	'd', delivery, later delivery:    it caused that one, which is no forward
//	'p', package, version: position   the event that published the version
func remarksKey(delivery uint64) kv.Key { return section('r').Number(delivery) }
func erasedKey(delivery uint64) kv.Key  { return section('e').Number(delivery) }
func causedKey(delivery uint64) kv.Key  { return section('d').Number(delivery) }
func publishedKey(pkg string, version int) kv.Key {
	return section('p').Text(pkg).Number(uint64(version))
}

func indexEvidence(batch kv.Batch, e *domain.Event) {
	switch d := e.Data.(type) {
	case *domain.PackagePublished:
		batch.Set(publishedKey(d.Package, d.Version), kv.Key(nil).Number(e.Position))
	case *domain.DeliveryReceived:
		if d.CausedBy != 0 && d.Source != domain.FromForward {
			batch.Set(causedKey(d.CausedBy).Number(e.Position), nil)
		}
	case *domain.RunInterrupted:
		batch.Set(remarksKey(d.Delivery).Number(e.Position), nil)
	case *domain.DeliveryErased:
		batch.Set(remarksKey(d.Delivery).Number(e.Position), nil)
		batch.Set(erasedKey(d.Delivery), kv.Key(nil).Number(uint64(e.Time.UnixMilli())))
	}
}

// ErasedAt returns when a delivery was erased, or the zero time.
func (h *History) ErasedAt(delivery uint64) (at time.Time, err error) {
	_, err = h.store.Rows.View(erasedKey(delivery), func(value []byte) error {
		at = time.UnixMilli(int64(kv.Key(value).LastNumber())).UTC()
		return nil
	})
	return at, err
}

// Evidence returns a delivery's Timeline with its interrupted runs and its erasure, oldest first.
func (h *History) Evidence(d *Delivery) ([]*domain.Event, error) {
	timeline, timelineErr := h.Timeline(d)
	remarks, err := h.eventsUnder(remarksKey(d.First.Position), 0, maxTimeline)
	events := append(timeline, remarks...)
	slices.SortFunc(events, func(a, b *domain.Event) int { return cmp.Compare(a.Position, b.Position) })
	return events, cmp.Or(timelineErr, err)
}

// EachRun visits every RunFinished of a delivery, however many there are.
func (h *History) EachRun(d *Delivery, visit func(run *domain.Event) error) error {
	positions, err := newestUnder(h.store.Rows, timelineKey(d.First.Position), 0, math.MaxUint64, math.MaxInt)
	if err != nil {
		return err
	}
	for _, position := range positions {
		e, err := h.store.Log.Event(position)
		if err != nil {
			return err
		}
		if _, ran := e.Data.(*domain.RunFinished); ran {
			if err := visit(e); err != nil {
				return err
			}
		}
	}
	return nil
}

// Published returns the events that published some versions of a package, which may have been removed since.
func (h *History) Published(pkg string, versions []int) ([]*domain.Event, error) {
	events := make([]*domain.Event, len(versions))
	for i, version := range versions {
		position, found, err := h.store.Rows.Get(publishedKey(pkg, version))
		if !found {
			return nil, cmp.Or(err, fmt.Errorf("history has no version %d of %s", version, pkg))
		}
		if events[i], err = h.store.Log.Event(kv.Key(position).LastNumber()); err != nil {
			return nil, err
		}
	}
	return events, nil
}
