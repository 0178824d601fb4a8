package fleet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	ticketBytes = 8
	// maxTickets bounds the stream. It is far more than are ever wanted, but for repeats.
	maxTickets = 1 << 16
)

// publishTicket waits for no acknowledgement, since a ticket that nobody claims is published again.
func (f *Fleet) publishTicket(ticket uint64) {
	_ = f.conn.Publish(f.names.tickets(), binary.BigEndian.AppendUint64(nil, ticket))
}

// connectionChanged is called by one goroutine of the NATS client.
func (f *Fleet) connectionChanged(down error) {
	if down != nil {
		f.trouble.Store(&down)
		f.endSessions(errNotConnected)
	}
	select {
	case <-f.connection:
	default:
	}
	f.connection <- down
}

// tendStream keeps the stream in being, with a ticket in it for each run that is on offer.
func (f *Fleet) tendStream() {
	ticker := time.NewTicker(f.beat())
	defer ticker.Stop()
	var logged lastTrouble
	for down, sound := errNotConnected, false; ; {
		select {
		case <-f.ctx.Done():
			return
		case down = <-f.connection:
			sound = false
		case <-ticker.C:
		}
		if down != nil {
			f.trouble.Store(&down)
			continue
		}
		err := f.repairStream(sound)
		if logged.isNew(err) && f.ctx.Err() == nil {
			f.config.Logger.Warn("the work queue cannot be set up in NATS", "error", err)
		}
		if sound = err == nil; sound {
			f.trouble.Store(nil)
			// JetStream has had its turn to deliver these again.
			f.queue.repeatUnclaimed(2 * f.config.Patience)
		} else {
			f.trouble.Store(&err)
		}
	}
}

func (f *Fleet) repairStream(wasSound bool) error {
	ctx, cancel := context.WithTimeout(f.ctx, f.config.Patience)
	defer cancel()
	if wasSound {
		if _, err := f.stream.Consumer(ctx, f.names.stream(), consumerName); err == nil {
			return nil
		}
	}
	// In memory, because the log is the truth: what NATS forgets is published again.
	_, err := f.stream.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name: f.names.stream(), Description: "Tickets for Hookwell's workers", Subjects: []string{f.names.tickets()},
		Retention: jetstream.WorkQueuePolicy, Storage: jetstream.MemoryStorage, MaxMsgs: maxTickets, MaxMsgSize: ticketBytes,
		MaxBytes: maxTickets * 128,
	})
	if err == nil {
		_, err = f.stream.CreateOrUpdateConsumer(ctx, f.names.stream(), jetstream.ConsumerConfig{
			Durable: consumerName, AckPolicy: jetstream.AckExplicitPolicy, AckWait: f.config.Patience,
			MaxAckPending: maxTickets, MaxWaiting: 2 * MaxWorkers,
		})
	}
	switch {
	case errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled):
		return fmt.Errorf("%w: start nats-server with --jetstream", err)
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("JetStream does not answer")
	case err == nil:
		f.queue.repeatAll()
	}
	return err
}
