package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
)

// The caps on compiling and starting a program at publish.
const (
	CheckTimeout = 2 * time.Minute
	CheckBytes   = 2 << 30

	maxChecks = 2
)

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
	if err := s.checkIn(ctx, settings{CacheDir: scratch, WriteCache: true}, program); err != nil {
		return err
	}
	if err == nil {
		err = s.cache.install(program.Module, scratch)
	}
	if err != nil {
		s.config.Logger.Warn("a compiled module cannot be kept on disk", "module", program.Module, "error", err)
	}
	return nil
}

// moduleFor reads a module or script of a program for a child that runs guests. If the cache lacks the
// module, it is first compiled as at publish: under caps, and once for all later starts.
func (s *Sandbox) moduleFor(ctx context.Context, program domain.Program, hash string) ([]byte, error) {
	if hash == program.Module && s.cache.lacks(hash) {
		// With a script the fault may be the script's, and other programs need the module.
		if refused, ok := errors.AsType[*executor.RefusedError](s.Check(ctx, program)); ok && program.Script == "" {
			return nil, refused
		}
	}
	return s.config.Modules.Get(hash)
}

func (s *Sandbox) checkIn(ctx context.Context, with settings, program domain.Program) error {
	with.CheckBytes = s.config.checkBytes
	child, err := s.start(with)
	if err != nil {
		return err
	}
	defer child.close()

	capped, cancel := context.WithTimeout(ctx, s.config.checkTimeout)
	defer cancel()
	outcome, err := child.execute(capped, kindCheck, &executor.Run{Program: program, Timeout: s.config.checkTimeout}, nil)
	died, isDeath := errors.AsType[*death](err)
	switch {
	case err == nil && outcome.Failure == "":
		return nil
	case err == nil && outcome.Failure == domain.FailureInvalidModule:
		return &executor.RefusedError{Reason: outcome.Detail}
	case err == nil:
		return fmt.Errorf("check the module: %s", outcome.Detail)
	case s.ctx.Err() != nil:
		return executor.ErrClosed
	case ctx.Err() != nil:
		return ctx.Err()
	case !isDeath:
		return &executor.RefusedError{Reason: fmt.Sprintf("the module takes more than %v to compile and start", s.config.checkTimeout)}
	case died.killed:
		return errors.New("the process that was checking the module was killed; the machine may be out of memory")
	case died.outOfMemory:
		return &executor.RefusedError{Reason: fmt.Sprintf("the module needs more than %d MiB of memory to compile", s.config.checkBytes>>20)}
	}
	return &executor.RefusedError{Reason: "the module crashed the compiler: " + died.cause}
}
