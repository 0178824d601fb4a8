// Package fleet runs exports on workers, which reach the server through NATS alone.
//
// JetStream has an offer for each run that the workers have room for: eight bytes, which only name the run. A
// worker pulls offers as it has free slots, keeps them in progress while it works, and acknowledges each when
// done, so JetStream hands the offers of a worker that died to another.
//
// All else travels in the worker's session with the server, an encrypted pipe. There the worker asks for a lease
// on the run of an offer, and then gets the run as the sandbox process does, by package protocol. A run has one
// lease at a time, and a lease ends with its session. So an offer may be lost, repeated or forged at no cost but
// time, and nothing that a superseded worker says is heard.
package fleet

import (
	"cmp"
	"context"
	"crypto/hpke"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/protocol"
)

// The defaults and limits of a fleet.
const (
	DefaultPatience = 5 * time.Second
	DefaultSlots    = 64
	MaxSlots        = 1024
	MaxWorkers      = 1024
	maxNameBytes    = 253
)

// The fleet's own frames. Header.Run is the id in an offer.
const (
	kindReady    = protocol.KindTransport + iota // the worker takes offers from now on
	kindLease                                    // the worker asks for the run, which is the answer if it may have it
	kindTaken                                    // the server answers that another worker has the lease
	kindGone                                     // the server says that the run is not wanted any more
	kindDraining                                 // the worker takes no more offers
	kindLeave                                    // the worker has sent its last outcome
)

// Config configures the server's side. Patience and Logger have defaults.
type Config struct {
	NATS NATS
	// Secret is the server's secret for KeyPurpose.
	Secret  []byte
	Modules executor.Modules
	// Patience is how long a worker may be silent before its runs go to another.
	Patience time.Duration
	Logger   *slog.Logger
}

// Fleet is an executor.Executor that runs nothing itself.
type Fleet struct {
	config       Config
	key          hpke.PrivateKey
	names        names
	conn         *nats.Conn
	stream       jetstream.JetStream
	queue        *queue
	authenticate func(token string) (id string, err error)

	ctx   context.Context // ends at Close
	stop  context.CancelFunc
	tasks sync.WaitGroup

	// trouble is why NATS cannot carry runs, or nil.
	trouble    atomic.Pointer[error]
	connection chan error // the latest news of the connection
	restarts   atomic.Uint64
	refusals   lastTrouble

	mu       sync.Mutex
	sessions map[string]*session
}

// Start returns a Fleet, whether or not NATS can be reached yet. No worker joins it before Admit.
func Start(config Config) (*Fleet, error) {
	config.Patience, config.Logger = cmp.Or(config.Patience, DefaultPatience), cmp.Or(config.Logger, slog.Default())
	key, err := kem().DeriveKeyPair(config.Secret)
	if err != nil {
		return nil, err
	}
	f := &Fleet{
		config: config, key: key, names: names(fingerprint(key.PublicKey())),
		connection: make(chan error, 1), sessions: map[string]*session{},
	}
	f.queue = newQueue(f.publishOffer)
	f.trouble.Store(&errNotConnected)
	if f.conn, err = config.NATS.connect("hookwell serve", config.Logger, f.connectionChanged); err != nil {
		return nil, err
	}
	f.ctx, f.stop = context.WithCancel(context.Background())
	if f.stream, err = jetstream.New(f.conn); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	f.tasks.Go(f.tendStream)
	return f, nil
}

// Close sends the workers away, to join the next server. Runs under way return executor.ErrClosed.
func (f *Fleet) Close() error {
	f.mu.Lock()
	f.stop()
	f.mu.Unlock()
	f.endSessions(errors.New("the server is shutting down"))
	f.tasks.Wait()
	f.conn.Close()
	return nil
}

// Capacity implements executor.Executor.
func (f *Fleet) Capacity() executor.Capacity {
	capacity := executor.Capacity{Slots: int(f.queue.slots.Load()), Finishing: f.queue.running.Load() > 0}
	switch {
	case f.trouble.Load() != nil:
		capacity.Unavailable = domain.Errorf(domain.CodeUnavailable, "no worker can be reached, because NATS is not available: the server's log has the cause")
	case capacity.Slots == 0:
		capacity.Unavailable = domain.Errorf(domain.CodeUnavailable, "no worker is connected: start one with `hookwell worker --nats URL`")
	}
	return capacity
}

func (f *Fleet) beat() time.Duration { return f.config.Patience / beatsOfPatience }

// Check implements executor.Executor, on a worker. It does not wait long for there to be one.
func (f *Fleet) Check(ctx context.Context, program domain.Program) error {
	ctx, cancel := executor.UntilStalled(ctx, f, f.config.Patience)
	defer cancel()
	_, err := f.do(ctx, protocol.KindCheck, &executor.Run{Program: program}, nil)
	return err
}

// Execute implements executor.Executor. It waits for a worker for as long as ctx lasts, and then returns
// the cause of its end.
func (f *Fleet) Execute(ctx context.Context, run *executor.Run, host executor.Host) (executor.Outcome, error) {
	return f.do(ctx, protocol.KindRun, run, host)
}

func (f *Fleet) do(
	ctx context.Context, kind protocol.Kind, run *executor.Run, host executor.Host,
) (executor.Outcome, error) {
	j := f.queue.add(run.Account, run.Package)
	finished := false
	defer func() {
		// A worker that has sent no outcome may not have had the run at all, and would keep its slot.
		if lessee := f.queue.remove(j); lessee != nil && !finished {
			lessee.client.Signal(protocol.Header{Kind: kindGone, Run: j.id})
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return executor.Outcome{}, context.Cause(ctx)
		case <-f.ctx.Done():
			return executor.Outcome{}, executor.ErrClosed
		case s := <-j.leased:
			outcome, err := s.client.Do(ctx, kind, j.id, run, host)
			if finished = err == nil; finished {
				s.finished.Add(1)
				return outcome, nil
			}
			if !errors.Is(err, protocol.ErrLost) {
				return outcome, cmp.Or(context.Cause(ctx), s.attribute(err))
			}
		}
		// This is not left to the next lease, because other runs may be waiting for this one's locks.
		if host != nil && run.Replay == nil {
			host.Reset()
		}
		f.restarts.Add(1)
		f.queue.reopen(j)
	}
}
