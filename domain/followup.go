package domain

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain/manifest"
)

// The limits of follow-up runs.
const (
	// MaxFollowUps is how many one run may create, and MaxFollowUpBytes bounds their params together.
	MaxFollowUps     = 1000
	MaxFollowUpBytes = 4 << 20
	// MaxParamsBytes bounds the params of one.
	MaxParamsBytes = 1 << 20
	// MaxDelay is how far ahead one may be due.
	MaxDelay = 366 * 24 * time.Hour
	// FollowUpRate is how many runs of one export are queued in a RatePeriod. The others wait.
	FollowUpRate = 6000
	// FollowUpConcurrency is how many of them run at once, which leaves their package slots for its webhooks.
	FollowUpConcurrency = 100
	// MaxWaiting is how many may wait in one package.
	MaxWaiting = 2_000_000
	// MaxChain is how many may follow from one delivery, unless they pause. A run that is due ChainPause or more
	// after its cause began is not counted, and begins a chain of its own.
	MaxChain   = 100_000
	ChainPause = time.Second
)

// FollowUpLimits are MaxChain and MaxWaiting, unless a test lowers them.
type FollowUpLimits struct{ Chain, Waiting int }

// FailureTooManyRuns fails a run whose follow-up runs would pass MaxChain or MaxWaiting.
const FailureTooManyRuns Failure = "too_many_runs"

// Follow-up runs and jobs have queues and histories as webhooks do, under names that no webhook can have.
const (
	followUpPrefix = "workflow:"
	jobPrefix      = "job:"
)

// FollowUpTarget names the follow-up runs of one of a package's exports.
func FollowUpTarget(pkg, export string) Target {
	return unmintedTarget(pkg, followUpPrefix+strings.TrimPrefix(export, "./"))
}

// JobTarget names the runs of one of a package's jobs.
func JobTarget(pkg, job string) Target { return unmintedTarget(pkg, jobPrefix+job) }

// TargetNamed returns the target of the follow-up runs or the job with a name such as "job:digest", if it is one.
func TargetNamed(pkg, name string) (Target, bool) {
	return unmintedTarget(pkg, name), strings.HasPrefix(name, followUpPrefix) || strings.HasPrefix(name, jobPrefix)
}

func unmintedTarget(pkg, name string) Target {
	return Target{Package: pkg, Webhook: name, Handle: pkg + ":" + url.PathEscape(name)}
}

// IsFollowUp reports whether a key is that of a follow-up run.
func (k LedgerKey) IsFollowUp() bool { return strings.Contains(k.Handle, ":"+followUpPrefix) }

// Waits reports whether a delivery is a follow-up run that is not queued at once.
func (d *DeliveryReceived) Waits() bool { return d.Source == FromRun && !d.RunAt.IsZero() }

// IsInternal reports whether the server made the delivery for a package's own work, so that nobody sent a request or
// waits for an answer.
func (s Source) IsInternal() bool { return s == FromRun || s == FromJob }

// Declaration returns how a version runs the deliveries that are queued under a name, or nil if it has nothing for them.
// A follow-up run is retried and kept as its origin declares, since its params come from there.
func (r *Release) Declaration(name, origin string) *manifest.Webhook {
	if export, is := strings.CutPrefix(name, followUpPrefix); is {
		export = manifest.ExportKey(export)
		if _, built := r.Programs[export]; !built {
			return nil
		}
		from := cmp.Or(r.Declaration(origin, ""), &manifest.Webhook{})
		return internalDeclaration(name, export, FollowUpConcurrency, from.RetainDays, from.KeepFailedDays, from.Retry)
	}
	if name, is := strings.CutPrefix(name, jobPrefix); is {
		job, declared := r.Jobs[name]
		if !declared {
			return nil
		}
		return internalDeclaration(jobPrefix+name, job.Entry, 1, job.RetainDays, job.KeepFailedDays, job.Retry)
	}
	return r.Webhook(name)
}

func internalDeclaration(
	name, export string, concurrency, retainDays int, keepFailedDays *int, retry manifest.Retry,
) *manifest.Webhook {
	return &manifest.Webhook{
		Name: name, Export: export, ResponseMode: manifest.Ack, InputMode: manifest.Params, ResponseFormat: manifest.FormatJSON,
		RateLimitPerMinute: FollowUpRate, Concurrency: concurrency, RetainDays: retainDays, KeepFailedDays: keepFailedDays, Retry: retry,
	}
}

// InternalNames returns the names of a version's jobs, and of the follow-up runs of the exports that nothing else runs.
func (r *Release) InternalNames() (names []string) {
	declared := (&manifest.Manifest{Webhooks: r.Webhooks, Jobs: r.Jobs}).DeclaredExports()
	slices.Sort(declared)
	for job := range r.Jobs {
		names = append(names, jobPrefix+job)
	}
	for export := range r.Programs {
		if _, isDeclared := slices.BinarySearch(declared, export); !isDeclared {
			names = append(names, FollowUpTarget("", export).Webhook)
		}
	}
	slices.Sort(names)
	return names
}

// VersionFor returns the version that a follow-up run is queued for while this one is live: this one, unless it has
// lost the export that an earlier one has.
func (r *Release) VersionFor(target Target, earlier int) int {
	if r.Declaration(target.Webhook, "") == nil {
		return earlier
	}
	return r.Version
}

// FollowUpWindow is the window in which a follow-up run takes a place as it is queued.
func FollowUpWindow(target Target) RateKey { return RateKey{target.Handle, AcceptedLane} }

// ParamsPayload is the payload of a run that no request caused.
func ParamsPayload(params []byte) Payload {
	const noRequest = `{"method":"","contentType":null,"headers":{},"query":{},"queryAll":{}}`
	return Payload{Request: []byte(noRequest), Body: params, Params: true}
}
