package protocol

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/wire"
)

// maxIdleGoroutines bounds the goroutines that wait for another run with their stacks already grown.
const maxIdleGoroutines = 128

// Service is the end of a connection that has the Runner. It is also that Runner's executor.Modules.
type Service struct {
	*writer
	// Finished, if set, is told of each run once the last frame about it has been queued.
	Finished func(id uint64)

	runner   executor.Runner
	ctx      context.Context // ends with the connection
	stop     context.CancelFunc
	work     chan *job
	idle     atomic.Int32
	buffers  sync.Pool     // of *[]byte
	loading  chan struct{} // has an element for each module asked for
	guessing guessing

	mu          sync.Mutex
	jobs        map[uint64]*job
	modules     map[string]bool // those of the runs that have come
	requests    map[uint32]request
	lastRequest uint32
}

// request is a host call or a request for a module that has not been answered, or a run's guesses, which never are.
type request struct {
	ctx      context.Context
	answered chan frame
}

// NewService returns a Service, which does nothing before Serve.
func NewService() *Service {
	s := &Service{
		writer: newWriter(), work: make(chan *job), loading: make(chan struct{}, maxModuleRequests),
		guessing: guessing{lines: lines{}, values: newValues()},
		buffers:  sync.Pool{New: func() any { return new([]byte) }},
		jobs:     map[uint64]*job{}, modules: map[string]bool{}, requests: map[uint32]request{},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s
}

// Serve gives runner the runs that come, until the connection ends. It then cancels them, and returns the cause.
func (s *Service) Serve(runner executor.Runner, in io.Reader, out io.Writer, transport Transport) error {
	s.runner = runner
	defer close(s.work)
	defer s.close()
	defer s.cancelAll()
	go s.pump(out, s.busy)
	return readFrames(in, transport, s.handle)
}

func (s *Service) cancelAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
	for _, j := range s.jobs {
		j.cancel()
	}
}

func (s *Service) busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.jobs) > 1
}

// handle never waits, so the Client can always write.
func (s *Service) handle(in *reader, header Header) error {
	switch header.Kind {
	case KindRun, KindCheck:
		return s.accept(in, header)
	case KindCancel:
		s.drop(header.Run)
	case KindWaiting, KindResumed:
		s.mu.Lock()
		asked, open := s.requests[header.Request]
		s.mu.Unlock()
		if open {
			executor.SetWaiting(asked.ctx, header.Kind == KindWaiting)
		}
	case KindAnswer, KindRefused, KindError:
		payload, err := in.payload(nil, wire.MaxMessageBytes)
		if answer := s.takeAnswer(header.Request); answer != nil && err == nil {
			answer <- frame{header.Kind, payload}
		}
		return err
	}
	return nil
}

func (s *Service) accept(in *reader, header Header) (err error) {
	j := &job{service: s, id: header.Run, kind: header.Kind, buffer: s.buffers.Get().(*[]byte)}
	if *j.buffer, err = in.payload(*j.buffer, wire.MaxMessageBytes); err != nil {
		return err
	}
	if j.run, err = wire.ParseRun(*j.buffer); err != nil {
		return err
	}
	j.guesser = guesser{guessing: &s.guessing, pkg: j.run.Package, send: j.sendGuesses, mayErr: j.run.MayGuess, retried: !j.run.MayGuess}
	// A worker's Runner is a Client too, and only the server can start a run again.
	j.run.MayGuess = false
	j.ctx, j.cancel = context.WithCancel(context.Background()) // A shared parent would be a contended lock.
	s.mu.Lock()
	s.jobs[j.id], s.modules[j.run.Program.Module], s.modules[j.run.Program.Script] = j, true, true
	s.mu.Unlock()
	select {
	case s.work <- j:
	default:
		go s.doJobs(j)
	}
	return nil
}

// doJobs does a job, and then those that it is handed while it is idle.
func (s *Service) doJobs(j *job) {
	for j != nil {
		j.do()
		s.drop(j.id)
		s.buffers.Put(j.buffer)
		if s.Finished != nil {
			s.Finished(j.id)
		}
		if j = nil; s.idle.Add(1) <= maxIdleGoroutines {
			j = <-s.work
		}
		s.idle.Add(-1)
	}
}

func (s *Service) drop(id uint64) {
	s.mu.Lock()
	j := s.jobs[id]
	delete(s.jobs, id)
	s.mu.Unlock()
	if j != nil {
		j.cancel()
	}
}

// Get implements executor.Modules.
func (s *Service) Get(hash string) ([]byte, error) {
	s.loading <- struct{}{}
	defer func() { <-s.loading }()
	s.mu.Lock()
	given := s.modules[hash]
	s.mu.Unlock()
	if !given {
		return nil, ErrLost // A Runner that outlives a connection may still be loading for a run of the last one.
	}
	return s.ask(s.ctx, Header{Kind: KindWantModule}, verbatim(hash))
}

// ask sends a request and waits for the Client's answer. ctx must end with the connection.
func (s *Service) ask(ctx context.Context, header Header, encode func([]byte) []byte) ([]byte, error) {
	answered := make(chan frame, 1)
	header.Request = s.register(request{ctx, answered})
	s.send(ctx, header, encode)
	select {
	case answer := <-answered:
		if err := answer.err(); err != nil {
			return nil, err
		}
		return answer.payload, nil
	case <-ctx.Done():
		s.takeAnswer(header.Request)
		return nil, ErrLost
	}
}

// register returns a number for a request, which is never 0.
func (s *Service) register(r request) uint32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastRequest = max(s.lastRequest+1, 1)
	s.requests[s.lastRequest] = r
	return s.lastRequest
}

func (s *Service) takeAnswer(number uint32) chan frame {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.requests, number)
	return s.requests[number].answered
}
