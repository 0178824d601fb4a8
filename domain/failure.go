package domain

// Failure names why a run gave no result. The names are stored in events and shown in history.
type Failure string

// The ways in which a run can fail.
const (
	FailureException      Failure = "exception"        // the handler threw or returned an error
	FailureExit           Failure = "nonzero_exit"     // the guest exited with a code other than 0
	FailureTrap           Failure = "trap"             // unreachable, a bad memory access, a division by zero
	FailureTimeout        Failure = "timeout"          // the deadline passed
	FailureOutOfMemory    Failure = "out_of_memory"    // the guest wanted more than its memory limit
	FailureStackOverflow  Failure = "stack_overflow"   // calls nested too deeply
	FailureNeverSettled   Failure = "never_settled"    // the guest waits for something that cannot happen
	FailureResultTooLarge Failure = "result_too_large" // the result is over its limit
	FailureInvalidResult  Failure = "invalid_result"   // the result is not JSON, or not of the declared format
	FailureBadHostCall    Failure = "bad_host_call"    // the guest broke the host-call contract
	FailureInvalidModule  Failure = "invalid_module"   // the module cannot be loaded or started
	FailureSandboxCrashed Failure = "sandbox_crashed"  // the run took the sandbox process down
	FailurePackageRemoved Failure = "package_removed"  // the package was removed while the delivery was queued
	FailureDismissed      Failure = "dismissed"        // the owner cancelled it; only a caller who waits is told this
	FailureUnreadable     Failure = "unreadable"       // what was stored of the delivery is damaged
	FailureOverQuota      Failure = "over_quota"       // its writes to storage would pass the account's disk quota
	FailureDiverged       Failure = "diverged"         // a rerun asked for something that was not recorded
)

// The ways in which an attempt to forward can fail.
const (
	FailureUnreachable        Failure = "unreachable"         // no answer came from the destination
	FailureBadStatus          Failure = "bad_status"          // it answered, and not with a 2xx
	FailureCommand            Failure = "command_failed"      // a listener's command exited with a code other than 0
	FailureNotAllowed         Failure = "not_allowed"         // its host is not allowed, or a secret cannot be used
	FailureDestinationRemoved Failure = "destination_removed" // the live version does not declare it
)
