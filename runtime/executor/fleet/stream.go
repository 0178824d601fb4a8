package fleet

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	offerBytes = 8
	// maxOffers bounds the stream. It is far more than are ever wanted, but for repeats.
	maxOffers = 1 << 16
	// clusterReplicas lets JetStream carry on when any one server of a cluster is lost.
	clusterReplicas = 3
	// longestElection is more than JetStream takes to replace a leader that is lost.
	longestElection = 12 * time.Second
)

// tooFewServers are JetStream's codes for no suitable peers, insufficient resources, and not being clustered.
var tooFewServers = []jetstream.ErrorCode{10005, 10023, 10074}

var errStuck = errors.New("JetStream has stopped delivering offers, so the stream is being made again")

// publishOffer waits for no acknowledgement, since an offer that nobody takes up is published again.
func (f *Fleet) publishOffer(id uint64) {
	_ = f.conn.Publish(f.names.offers(), binary.BigEndian.AppendUint64(nil, id))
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

// tendStream keeps the stream in being, with an offer in it for each run that the queue has let through.
func (f *Fleet) tendStream() {
	ticker := time.NewTicker(f.beat())
	defer ticker.Stop()
	var logged lastTrouble
	working := time.Now() // when JetStream was last seen to work
	for down, sound := errNotConnected, false; ; {
		select {
		case <-f.ctx.Done():
			return
		case down = <-f.connection:
			sound, working = false, time.Now()
		case <-ticker.C:
		}
		if down != nil {
			f.trouble.Store(&down)
			continue
		}
		err := f.repairStream(sound)
		if err == nil && !f.queue.starved() {
			working = time.Now()
		} else if time.Since(working) > longestElection {
			f.deleteStream()
			err, working = cmp.Or(err, errStuck), time.Now()
		}
		if logged.isNew(err) && f.ctx.Err() == nil {
			f.config.Logger.Warn("the work queue cannot be set up in NATS", "error", err)
		}
		if sound = err == nil; sound {
			f.trouble.Store(nil)
			// JetStream has had its turn to deliver these again.
			f.queue.repeatUnleased(2 * f.config.Patience)
		} else {
			f.trouble.Store(&err)
		}
	}
}

func (f *Fleet) repairStream(wasSound bool) error {
	ctx, cancel := context.WithTimeout(f.ctx, f.config.Patience)
	defer cancel()
	replicas := 1
	if f.conn.ConnectedClusterName() != "" {
		replicas = clusterReplicas
	}
	if wasSound {
		info, err := f.stream.Consumer(ctx, f.names.stream(), consumerName)
		if err == nil && countReplicas(info.CachedInfo().Cluster) >= replicas {
			return nil
		}
		wasSound = err == nil
	}
	// In memory, because the log is the truth: what NATS forgets is published again.
	config := jetstream.StreamConfig{
		Name: f.names.stream(), Description: "Offers for Hookwell's workers", Subjects: []string{f.names.offers()},
		Retention: jetstream.WorkQueuePolicy, Storage: jetstream.MemoryStorage, Replicas: replicas,
		MaxMsgs: maxOffers, MaxMsgSize: offerBytes, MaxBytes: maxOffers * 128,
	}
	_, err := f.stream.CreateOrUpdateStream(ctx, config)
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && slices.Contains(tooFewServers, refusal.ErrorCode) {
		// One replica will do, and each later look tries for more.
		config.Replicas = 1
		_, err = f.stream.CreateOrUpdateStream(ctx, config)
	}
	if err == nil {
		_, err = f.stream.CreateOrUpdateConsumer(ctx, f.names.stream(), jetstream.ConsumerConfig{
			Durable: consumerName, AckPolicy: jetstream.AckExplicitPolicy, AckWait: f.config.Patience,
			MaxAckPending: maxOffers, MaxWaiting: 2 * MaxWorkers,
		})
	}
	switch {
	case errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled):
		return fmt.Errorf("%w: start nats-server with --jetstream", err)
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("JetStream does not answer")
	case err == nil && !wasSound:
		f.queue.repeatAll()
	}
	return err
}

// deleteStream makes way for a new one. In NATS 2.9, a stream or consumer whose replicas have been restarted or
// added late can stay stuck for good once a server is lost. It has nothing that the server cannot publish again.
func (f *Fleet) deleteStream() {
	ctx, cancel := context.WithTimeout(f.ctx, f.beat())
	defer cancel()
	_ = f.stream.DeleteStream(ctx, f.names.stream()) // Without a leader it is done, and not answered.
}

func countReplicas(cluster *jetstream.ClusterInfo) int {
	if cluster == nil {
		return 1
	}
	return 1 + len(cluster.Replicas)
}
