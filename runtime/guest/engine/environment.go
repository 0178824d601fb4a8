package engine

import (
	"errors"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
)

// programKey names a started program. A start can copy the environment anywhere in the guest's memory, so a program
// that has one belongs to one package and to those very values. Without one, packages share it.
type programKey struct {
	domain.Program
	pkg, environment string
}

func keyOf(run *executor.Run) programKey {
	if run.Environment == "" {
		return programKey{Program: run.Program}
	}
	return programKey{run.Program, run.Package, run.Environment}
}

// supersedes reports whether the other key is of the same package, with an environment that it no longer has.
func (k programKey) supersedes(other programKey) bool {
	return k.pkg != "" && other.pkg == k.pkg && other.environment != k.environment
}

func (k programKey) environ() []string {
	return strings.FieldsFunc(k.environment, func(r rune) bool { return r == 0 })
}

// Environ returns the guest's environment, as NAME=VALUE. WASI gives it, and so does process.env in a script.
func (in *Instance) Environ() []string {
	in.run.readEnvironment = true
	return in.run.environ
}

// startFailure is a refusal, with the parts that its reason was made of.
type startFailure struct {
	*executor.RefusedError
	fault *Fault
	logs  []byte
}

func (f *startFailure) Unwrap() error { return f.RefusedError }

// outcomeOfStart makes a failure to start the run's own where the environment may be the cause: the program has
// then passed no check that says that it can start.
func outcomeOfStart(run *executor.Run, err error) (executor.Outcome, error) {
	failed, is := errors.AsType[*startFailure](err)
	if !is || run.Environment == "" && !failed.MayLackSettings {
		return executor.Outcome{}, err
	}
	return executor.Outcome{Failure: failed.fault.Failure, Detail: failed.fault.Detail, Logs: failed.logs}, nil
}

// mayLackSettings reports whether a start that failed could have succeeded with another environment.
func (r *execution) mayLackSettings(fault *Fault) bool {
	gaveUp := []domain.Failure{domain.FailureException, domain.FailureExit, domain.FailureTrap}
	return r.readEnvironment && slices.Contains(gaveUp, fault.Failure)
}
