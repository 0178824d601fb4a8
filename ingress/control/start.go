package control

import (
	"context"
	"fmt"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/environment"
	"github.com/hookwell/hookwell/runtime/executor"
)

// candidate is a release that is being checked, with what its publisher will be warned of.
type candidate struct {
	caller  Caller
	release domain.Release
	// losesSecrets says that the release ends every exposure to its package.
	losesSecrets bool
	warnings     []string
}

// lacksHandler reports whether an export was refused because it is a library's, with no one function to run.
func lacksHandler(refusal error) bool {
	return refusal != nil && strings.Contains(refusal.Error(), "make the handler its default export")
}

// leaveOut drops an export that was built only in case a follow-up run names it.
func (next *candidate) leaveOut(export string) {
	delete(next.release.Programs, export)
	next.warnings = append(next.warnings, fmt.Sprintf("The export %s is left out: it has no handler for a follow-up run to call.", export))
}

// checkWithEnvironment judges an export that read its environment, found it empty and failed to start, for a reason.
// It is started again with the environment that the release would have. If it still fails, it is refused, and the
// live version stays, provided that the package is in use and that what it lacks could have been set. Otherwise
// there is only a warning, since nothing can be set for a package before its first publish.
func (c *PackageService) checkWithEnvironment(
	ctx context.Context, next *candidate, export string, program domain.Program, reason string,
) (err error) {
	live, isInUse := c.packageReplacedBy(next)
	var env environment.Environment
	if live != nil {
		if env, err = environment.Of(c.config.Projections.Catalog, live, live.Release.Version); err != nil {
			return err
		}
	}
	losesSecrets := next.losesSecrets && len(env.Secrets) > 0
	if losesSecrets {
		env.Secrets = nil
	}
	if text := env.Text(); text != "" {
		run := &executor.Run{Package: live.ID, Program: program, Environment: text, StartOnly: true}
		run.Account = c.config.Store.Sharer(live.Account)
		outcome, err := executor.Unchecked(c.config.Executor.Execute(ctx, run, nil))
		if err != nil || outcome.Failure == "" {
			return err
		}
		env.Scrub(&outcome)
		reason = fmt.Sprintf("the module fails to start (%s): %s\n%.2000s", outcome.Failure, outcome.Detail, outcome.Logs)
	}
	reason = fmt.Sprintf("%s\nIf it lacks a variable or a secret, run `hookwell var set %s NAME VALUE` "+
		"or `hookwell secret expose NAME %[2]s`.", strings.TrimSpace(reason), next.release.KodyID)
	if isInUse && !losesSecrets {
		return domain.Invalid("the export %s is refused: %s", export, reason)
	}
	next.warnings = append(next.warnings, fmt.Sprintf("The export %s cannot run yet: %s", export, reason))
	return nil
}

// packageReplacedBy returns the package whose next version a candidate would be, if any, and whether it has a URL or
// a job.
func (c *core) packageReplacedBy(next *candidate) (live *domain.Package, isInUse bool) {
	c.config.Projections.Catalog.Read(func(catalog *domain.Catalog) {
		pkg := catalog.Packages.Named(next.caller.Account.ID, next.release.KodyID)
		if pkg != nil && pkg.Release.Name == next.release.Name {
			live, isInUse = pkg, catalog.Mints.Count(pkg.ID)+catalog.Jobs.Count(pkg.ID) > 0
		}
	})
	return live, isInUse
}
