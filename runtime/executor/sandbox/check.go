package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/protocol"
)

const maxChecks = 2

// Check implements executor.Runner, in a child of its own, and leaves the compiled module in the cache.
func (s *Sandbox) Check(ctx context.Context, program domain.Program) error {
	if err := s.occupy(ctx, s.checks); err != nil {
		return err
	}
	defer func() { <-s.checks }()
	if !s.cache.lacks(program.Module) {
		return s.checkIn(ctx, settings{CacheDir: s.cache.codeDir()}, program)
	}
	scratch, err := s.cache.newScratch()
	if err == nil {
		defer os.RemoveAll(scratch)
	}
	verdict := s.checkIn(ctx, settings{CacheDir: scratch, WriteCache: true}, program)
	if verdict != nil && !executor.MayLackSettings(verdict) {
		return verdict
	}
	if err == nil {
		err = s.cache.install(program.Module, scratch)
	}
	if err != nil {
		s.config.Logger.Warn("a compiled module cannot be kept on disk", "module", program.Module, "error", err)
	}
	return verdict
}

// moduleFor reads a module or script of a program for a child that runs guests. If the cache lacks the
// module, it is first compiled as at publish: under caps, and once for all later starts.
func (s *Sandbox) moduleFor(ctx context.Context, program domain.Program, hash string) ([]byte, error) {
	if hash == program.Module && s.cache.lacks(hash) {
		// With a script the fault may be the script's, and other programs need the module.
		refused, is := errors.AsType[*executor.RefusedError](s.Check(ctx, program))
		if is && program.Script == "" && !refused.MayLackSettings {
			return nil, refused
		}
	}
	return s.config.Modules.Get(hash)
}

func (s *Sandbox) checkIn(ctx context.Context, with settings, program domain.Program) error {
	with.CheckBytes = s.config.CheckBytes
	child, err := s.start(with)
	if err != nil {
		return err
	}
	defer child.close()

	capped, cancel := context.WithTimeout(ctx, s.config.CheckTimeout)
	defer cancel()
	_, err = child.do(capped, protocol.KindCheck, &executor.Run{Program: program}, nil)
	died, isDeath := errors.AsType[*death](err)
	switch {
	case err == nil:
		return nil
	case s.ctx.Err() != nil:
		return executor.ErrClosed
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return refusef("the module takes more than %v to compile and start", s.config.CheckTimeout)
	case !isDeath:
		return err
	case died.killed:
		return errors.New("the process that was checking the module was killed; the machine may be out of memory")
	case died.outOfMemory:
		return refusef("the module needs more than %d MiB of memory to compile", s.config.CheckBytes>>20)
	}
	return refusef("the module crashed the compiler: %s", died.cause)
}

func refusef(format string, args ...any) error {
	return &executor.RefusedError{Reason: fmt.Sprintf(format, args...)}
}
