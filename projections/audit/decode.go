package audit

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/hookwell/hookwell/domain"
)

// A batch is cut at either size, and no more than batchesAhead are decoded ahead of the one that is being applied.
const (
	batchEvents  = 4096
	batchBytes   = 2 << 20
	batchesAhead = 3
)

// source lends visit each line of a log in order, from the first.
type source func(visit func(line []byte) error) error

// batch is lines that are decoded together, on a goroutine of their own.
type batch struct {
	first   uint64
	text    []byte
	ends    []int
	events  []*domain.Event
	err     error
	decoded chan struct{}
}

func (b *batch) decode() {
	defer close(b.decoded)
	b.events = make([]*domain.Event, len(b.ends))
	start := 0
	for i, end := range b.ends {
		position := b.first + uint64(i)
		e, err := domain.ParseEvent(b.text[start:end:end])
		if err == nil && e.Position != position {
			err = errors.New("it has another position")
		}
		if err != nil {
			b.err = domain.Errorf(domain.CodeConflict, "event %d cannot be read: %v", position, err)
			return
		}
		b.events[i], start = e, end
	}
}

// decodeBatches hands apply the events of a source, in order and in batches, which it decodes in parallel.
// A fault that the source finds comes before any that it causes in the decoding.
func decodeBatches(ctx context.Context, lines source, apply func([]*domain.Event) error) error {
	batches := make(chan *batch, batchesAhead)
	applying, stopped := errgroup.WithContext(ctx)
	applying.Go(func() error {
		for b := range batches {
			if <-b.decoded; b.err != nil {
				return b.err
			}
			if err := apply(b.events); err != nil {
				return err
			}
		}
		return nil
	})
	next := &batch{first: 1}
	send := func() error {
		b := next
		next, b.decoded = &batch{first: b.first + uint64(len(b.ends)), text: make([]byte, 0, min(len(b.text)*9/8, batchBytes))}, make(chan struct{})
		select {
		case batches <- b:
			go b.decode()
			return stopped.Err()
		case <-stopped.Done():
			return stopped.Err()
		}
	}
	err := lines(func(line []byte) error {
		next.text = append(next.text, line...)
		if next.ends = append(next.ends, len(next.text)); len(next.ends) == batchEvents || len(next.text) >= batchBytes {
			return send()
		}
		return nil
	})
	if err == nil && len(next.ends) > 0 {
		err = send()
	}
	close(batches)
	if failure := applying.Wait(); failure != nil && (err == nil || errors.Is(err, context.Canceled)) {
		return failure
	}
	return err
}
