package audit

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/hookwell/hookwell/domain"
)

// A run is cut at either size, and no more than runsAhead are decoded ahead of the one that is being applied.
const (
	runEvents = 4096
	runBytes  = 2 << 20
	runsAhead = 3
)

// source lends visit each line of a log in order, from the first.
type source func(visit func(line []byte) error) error

// run is lines that are decoded together, on a goroutine of their own.
type run struct {
	first   uint64
	text    []byte
	ends    []int
	events  []*domain.Event
	err     error
	decoded chan struct{}
}

func (r *run) decode() {
	defer close(r.decoded)
	r.events = make([]*domain.Event, len(r.ends))
	start := 0
	for i, end := range r.ends {
		position := r.first + uint64(i)
		e, err := domain.ParseEvent(r.text[start:end:end])
		if err == nil && e.Position != position {
			err = errors.New("it has another position")
		}
		if err != nil {
			r.err = domain.Errorf(domain.CodeConflict, "event %d cannot be read: %v", position, err)
			return
		}
		r.events[i], start = e, end
	}
}

// decodeRuns hands apply the events of a source, in order and in runs, which it decodes in parallel.
// A fault that the source finds comes before any that it causes in the decoding.
func decodeRuns(ctx context.Context, lines source, apply func([]*domain.Event) error) error {
	runs := make(chan *run, runsAhead)
	applying, stopped := errgroup.WithContext(ctx)
	applying.Go(func() error {
		for r := range runs {
			if <-r.decoded; r.err != nil {
				return r.err
			}
			if err := apply(r.events); err != nil {
				return err
			}
		}
		return nil
	})
	next := &run{first: 1}
	send := func() error {
		r := next
		next, r.decoded = &run{first: r.first + uint64(len(r.ends)), text: make([]byte, 0, min(len(r.text)*9/8, runBytes))}, make(chan struct{})
		select {
		case runs <- r:
			go r.decode()
			return stopped.Err()
		case <-stopped.Done():
			return stopped.Err()
		}
	}
	err := lines(func(line []byte) error {
		next.text = append(next.text, line...)
		if next.ends = append(next.ends, len(next.text)); len(next.ends) == runEvents || len(next.text) >= runBytes {
			return send()
		}
		return nil
	})
	if err == nil && len(next.ends) > 0 {
		err = send()
	}
	close(runs)
	if failure := applying.Wait(); failure != nil && (err == nil || errors.Is(err, context.Canceled)) {
		return failure
	}
	return err
}
