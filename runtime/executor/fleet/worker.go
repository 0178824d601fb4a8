package fleet

import (
	"cmp"
	"context"
	"crypto/hpke"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwell/hookwell/runtime/executor/protocol"
	"github.com/hookwell/hookwell/runtime/executor/sandbox"
)

// WorkerConfig configures a Worker. NATS and Token are required.
type WorkerConfig struct {
	NATS  NATS
	Token string
	// Name is shown to the operator.
	Name string
	// Slots is the most runs that the worker has at once.
	Slots int
	// CacheDir, if set, keeps compiled modules. Without it the worker writes no file.
	CacheDir string
	// MemoryBudget bounds the memory of all guests together, in bytes.
	MemoryBudget int
	Logger       *slog.Logger
}

const (
	// helloRepeats is how often one hello is sent. Then its welcome may have been lost, and it takes a new one.
	helloRepeats = 12
	// joinPause is the time between two tries at anything.
	joinPause = 250 * time.Millisecond
)

var errNoServer = errors.New("no server answers: is `hookwell serve --nats` running on this NATS, and is the token from that server?")

// refusal is the server's answer that a worker need not ask again.
type refusal string

func (r refusal) Error() string { return "the server refuses this worker: " + string(r) }

// Worker takes runs from a server's Fleet and gives them to a sandbox of its own.
type Worker struct {
	config    WorkerConfig
	serverKey hpke.PublicKey
	names     names
	conn      *nats.Conn
	stream    jetstream.JetStream
	sandbox   *sandbox.Sandbox

	// taking ends when a drain begins, and alive when the runs are abandoned.
	taking, alive       context.Context
	stopTaking, abandon context.CancelFunc
	session             atomic.Pointer[workerSession] // the latest
	done                chan struct{}
	err                 error
}

// StartWorker returns a Worker that joins its server as soon as it can, and again whenever it must. The
// program must call sandbox.RunIfChild.
func StartWorker(config WorkerConfig) (*Worker, error) {
	config.Token, config.Name = strings.Trim(config.Token, "\ufeff \t\r\n"), strings.ToValidUTF8(config.Name, "\ufffd")
	config.Slots, config.Logger = cmp.Or(config.Slots, DefaultSlots), cmp.Or(config.Logger, slog.Default())
	err := checkWorker(config.Name, config.Slots)
	if err != nil {
		return nil, err
	}
	w := &Worker{config: config, done: make(chan struct{})}
	if w.serverKey, err = serverKeyIn(config.Token); err != nil {
		return nil, err
	}
	w.names = names(fingerprint(w.serverKey))
	if w.conn, err = config.NATS.connect("hookwell worker "+config.Name, config.Logger, w.connectionChanged); err != nil {
		return nil, err
	}
	if w.stream, err = jetstream.New(w.conn); err == nil {
		w.sandbox, err = sandbox.Start(sandbox.Config{
			Modules: w, CacheDir: config.CacheDir, MemoryBudget: config.MemoryBudget, Logger: config.Logger,
		})
	}
	if err != nil {
		w.conn.Close()
		return nil, err
	}
	w.alive, w.abandon = context.WithCancel(context.Background())
	w.taking, w.stopTaking = context.WithCancel(w.alive)
	go func() {
		defer close(w.done)
		w.err = w.work()
		w.abandon()
		w.conn.Close()
		w.err = errors.Join(w.err, w.sandbox.Close())
	}()
	return w, nil
}

// Done is closed when the worker has stopped. Before Close, that means the server has refused it.
func (w *Worker) Done() <-chan struct{} { return w.done }

// Close takes no more runs and lets those under way end. When ctx ends it abandons them to other workers.
// It returns the server's refusal, if there was one.
func (w *Worker) Close(ctx context.Context) error {
	w.stopTaking()
	defer context.AfterFunc(ctx, w.abandon)()
	<-w.done
	return w.err
}

func (w *Worker) connectionChanged(down error) {
	if s := w.session.Load(); s != nil && down != nil {
		s.pipe.abort(errNotConnected)
	}
}

func (w *Worker) work() error {
	var logged lastTrouble
	for w.taking.Err() == nil {
		s, err := w.join()
		if _, refused := errors.AsType[refusal](err); refused {
			return err
		}
		if logged.isNew(err) && w.taking.Err() == nil && w.conn.IsConnected() {
			w.config.Logger.Warn("cannot join the server, and will try again", "error", err)
		}
		if err == nil {
			w.config.Logger.Info("joined the server", "slots", w.config.Slots)
			w.session.Store(s)
			if err := s.serve(); w.taking.Err() == nil {
				w.config.Logger.Warn("lost the server, and gave up the runs under way", "cause", err)
			}
		}
		pause(w.taking, joinPause)
	}
	return nil
}

func (w *Worker) join() (*workerSession, error) {
	key, err := kem().GenerateKey()
	if err != nil {
		return nil, err
	}
	id, challenge := fingerprint(key.PublicKey()), rand.Text()
	sealed, err := sealTo(w.serverKey, helloLabel, hello{
		Protocol: protocol.Version, Token: w.config.Token, Name: w.config.Name, Slots: w.config.Slots, Key: key.PublicKey().Bytes(), Challenge: challenge,
	})
	if err != nil {
		return nil, err
	}
	// Until the welcome has come, whatever else is on the subject is not the server's.
	var answer welcome
	var opened *pipe
	welcomed, up := make(chan struct{}), w.names.up(id)
	subscription, err := w.conn.Subscribe(w.names.down(id), func(m *nats.Msg) {
		if opened != nil {
			opened.receive(m.Data)
		} else if got, ok := openWith[welcome](key, welcomeLabel+challenge, m.Data); ok {
			answer = got
			opened = newPipe(func(packet []byte) error { return w.conn.Publish(up, packet) }, int(w.conn.MaxPayload()), got.Up, got.Down)
			close(welcomed)
		}
	})
	if err != nil {
		return nil, err
	}
	if err = w.sendHello(sealed, welcomed); err == nil {
		if answer.Refusal == "" {
			return w.newSession(opened, subscription, time.Duration(answer.PatienceMillis)*time.Millisecond), nil
		}
		err = refusal(answer.Refusal)
	}
	_ = subscription.Unsubscribe() // It fails only if the connection is closed.
	return nil, err
}

// sendHello repeats a hello until it is answered, so that a server that has just started soon has its workers.
func (w *Worker) sendHello(sealed []byte, welcomed <-chan struct{}) error {
	for range helloRepeats {
		if err := w.conn.Publish(w.names.join(), sealed); err != nil {
			return err
		}
		select {
		case <-welcomed:
			return nil
		case <-w.taking.Done():
			return w.taking.Err()
		case <-time.After(joinPause):
		}
	}
	return errNoServer
}

// Get implements executor.Modules, for the sandbox, by asking the server.
func (w *Worker) Get(hash string) ([]byte, error) { return w.session.Load().service.Get(hash) }

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}
