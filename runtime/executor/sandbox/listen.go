package sandbox

import (
	"errors"
	"fmt"
	"io"

	"github.com/hookwell/hookwell/runtime/executor/sandbox/link"
	"github.com/hookwell/hookwell/runtime/executor/wire"
)

// listen reads the child's frames, and ends a child that breaks the protocol. It waits for nothing but the pipe.
func (p *process) listen(in *link.Reader) {
	for {
		header, size, err := in.Next()
		if err == nil {
			p.heard.Store(true)
			err = p.handle(in, header, size)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return // Its exit status says why. If it lives on, it is silent, and watch ends it.
		}
		if err != nil {
			p.condemn(err)
			return
		}
	}
}

func (p *process) condemn(fault error) { p.kill(fmt.Errorf("it broke the protocol: %w", fault)) }

func (p *process) handle(in *link.Reader, header link.Header, size int) error {
	switch header.Kind {
	case kindPong:
		select {
		case <-p.ready:
		default:
			close(p.ready)
		}
		return nil
	case kindWantModule:
		hash, err := payload(in, size, hashBytes)
		if err != nil {
			return err
		}
		return p.sendModule(header.Call, string(hash))
	case kindOutcome, kindCall, kindReset:
		return p.handleForRun(in, header, size)
	}
	return fmt.Errorf("a frame of unknown kind %d", header.Kind)
}

func (p *process) handleForRun(in *link.Reader, header link.Header, size int) error {
	p.mu.Lock()
	f, last := p.flights[header.Run], p.lastRun
	p.mu.Unlock()
	if header.Run > last {
		return errors.New("a frame for a run that it was never given")
	}
	if f == nil {
		return nil // The run has been cancelled.
	}
	switch header.Kind {
	case kindReset:
		return f.reset()
	case kindCall:
		message, err := payload(in, size, maxCallFrameBytes)
		if err != nil {
			return err
		}
		return f.call(header.Call, message)
	}
	limit := maxOutcomeFrameBytes
	if f.records {
		limit += wire.MaxRecordingBytes
	}
	message, err := payload(in, size, limit)
	if err == nil && p.remove(header.Run) {
		f.landed <- message
	}
	return err
}

func payload(in *link.Reader, size, limit int) ([]byte, error) {
	if size > limit {
		return nil, fmt.Errorf("a frame of %d bytes, where %d are allowed", size, limit)
	}
	return in.Payload(nil)
}

// sendModule answers a request for a module of a run that the child has been given.
func (p *process) sendModule(request uint32, hash string) error {
	p.mu.Lock()
	program, given := p.modules[hash]
	p.mu.Unlock()
	if !given {
		return errors.New("a request for a module of no run of its own")
	}
	select {
	case p.loading <- struct{}{}:
	default:
		return errors.New("too many requests for modules at once")
	}
	p.tasks.Go(func() {
		module, err := p.module(p.ctx, program, hash)
		p.out.Send(p.ctx, link.Header{Kind: kindModule, Call: request}, func(out []byte) []byte {
			<-p.loading // before the child can see the answer and ask again
			if err != nil {
				return append(append(out, 0), err.Error()...)
			}
			return append(append(out, 1), module...)
		})
	})
	return nil
}
