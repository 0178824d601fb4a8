package domain

import "time"

// RetrySpan is how long a delivery goes again by itself, where the manifest does not say how often.
const RetrySpan = 3 * 24 * time.Hour

// RetryDelay is the wait after so many failures in a row: one second, doubling, up to an hour.
func RetryDelay(failures int) time.Duration {
	return min(time.Second<<min(failures-1, 12), time.Hour)
}

// Setback is a failed attempt at an ack delivery, with what its fetches say about trying again.
type Setback struct {
	// Attempt is its number, and MaxAttempts the manifest's, or 0 if that has none.
	Attempt, MaxAttempts int
	// Failures counts those in a row that the owner has not retried, this one included. The first was at Since.
	Failures int
	Since    time.Time
	// MayPass says that the run met a fault that tends to pass, such as a 503.
	MayPass bool
	// Repeatable says that none of its requests can act twice by being sent again.
	Repeatable bool
	// RetryAfter is the longest wait that a service asked for.
	RetryAfter time.Duration
	// NextRun is set for a job's run, and is when the next takes over its work.
	NextRun time.Time
}

// delay is the wait until the next attempt, without jitter.
func (s Setback) delay() time.Duration {
	return max(RetryDelay(s.Failures), min(s.RetryAfter, RetrySpan))
}

// NoRetry says why a delivery that has failed does not go again by itself. The names are stored in events.
type NoRetry string

// The reasons to leave a failure to its owner.
const (
	NoRetryAnswered     NoRetry = "answered"       // the failure was a caller's answer, so the caller decides
	NoRetryAttemptsUsed NoRetry = "attempts_used"  // it has had the manifest's maxAttempts
	NoRetryLastingFault NoRetry = "lasting_fault"  // the run met no fault that tends to pass
	NoRetryNotSafe      NoRetry = "not_repeatable" // one of its requests could act twice
	NoRetrySpanOver     NoRetry = "span_over"      // it has been failing for RetrySpan
	NoRetryNextRunDue   NoRetry = "next_run_due"   // it is a job's, whose next run would be due first
)

// Words explains the reason to the owner. Events of format 1 have none.
func (n NoRetry) Words() string {
	return map[NoRetry]string{
		NoRetryAnswered:     "its caller was told of the failure, and decides whether to send it again",
		NoRetryAttemptsUsed: "it has had all the attempts that retry.maxAttempts allows",
		NoRetryLastingFault: "it met no fault that tends to pass, such as a 503, so it would most likely fail again",
		NoRetryNotSafe: "it met a fault that may pass, but it made a request with no Idempotency-Key, " +
			"which could act twice if it were sent again",
		NoRetrySpanOver:   "it has been failing for 3 days",
		NoRetryNextRunDue: "its job's next run takes over",
	}[n]
}

// NoRetry returns why there is no next attempt, or nothing if there is one.
func (s Setback) NoRetry(now time.Time) NoRetry {
	reason := s.noRetryOfAnyRun(now)
	if reason == "" && !s.NextRun.IsZero() && !now.Add(s.delay()).Before(s.NextRun) {
		return NoRetryNextRunDue
	}
	return reason
}

func (s Setback) noRetryOfAnyRun(now time.Time) NoRetry {
	switch {
	case s.MaxAttempts > 0 && s.Attempt < s.MaxAttempts:
		return ""
	case s.MaxAttempts > 0:
		return NoRetryAttemptsUsed
	case !s.MayPass:
		return NoRetryLastingFault
	case !s.Repeatable:
		return NoRetryNotSafe
	case !now.Before(s.Since.Add(RetrySpan)):
		return NoRetrySpanOver
	}
	return ""
}

// RetryAt returns when the next attempt is due, or the zero time if the delivery must wait for its owner.
// jitter is random, from 0 to 1, so that deliveries which failed together do not all come back together.
func (s Setback) RetryAt(now time.Time, jitter float64) time.Time {
	due := now.Add(s.delay() + time.Duration(float64(RetryDelay(s.Failures))*jitter/4)).Truncate(time.Millisecond)
	deadline := s.Since.Add(RetrySpan)
	switch {
	case s.NoRetry(now) != "":
		return time.Time{}
	case s.MaxAttempts == 0 && due.After(deadline):
		return deadline
	case !s.NextRun.IsZero() && due.After(s.NextRun):
		return s.NextRun
	}
	return due
}

// KeyedRequest stands for a request with an Idempotency-Key, by hashes of its method and URL, and of its key.
type KeyedRequest struct{ Route, Key [8]byte }
