package domain

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

const (
	// ForwardTimeout is how long a destination's URL has to answer.
	ForwardTimeout = 30 * time.Second
	// MaxAnswerOutput is how much is kept of a destination's answer, or of a command's output.
	MaxAnswerOutput = 4 << 10
)

// Answer is what came of handing a delivery to a URL or to a command. The zero value is a success.
type Answer struct {
	// Status and RetryAfterHeader are those of an HTTP answer, and ExitCode is a command's.
	Status           int    `json:"status,omitzero"`
	RetryAfterHeader string `json:"retry_after,omitempty"`
	ExitCode         int    `json:"exit_code,omitzero"`
	// Error says why there was neither. TimedOut says that the time ran out, and Denied that the owner's rules kept the
	// request from being sent.
	Error    string `json:"error,omitempty"`
	TimedOut bool   `json:"timed_out,omitzero"`
	Denied   bool   `json:"-"`
	// Output is the start of a refusal's body, or the end of what a command printed.
	Output string `json:"output,omitempty"`
}

// Failure returns how the attempt failed, with plain words for the owner, or nothing.
func (a Answer) Failure() (failure Failure, detail string) {
	switch {
	case a.Denied:
		return FailureNotAllowed, a.Error
	case a.TimedOut:
		return FailureTimeout, a.Error
	case a.Error != "":
		return FailureUnreachable, a.Error
	case a.ExitCode != 0:
		return FailureCommand, fmt.Sprintf("the command exited with code %d", a.ExitCode)
	case a.Status/100 == 3:
		return FailureBadStatus, fmt.Sprintf("the destination answered %d, and a redirect is not followed", a.Status)
	case a.Status != 0 && a.Status/100 != 2:
		return FailureBadStatus, fmt.Sprintf("the destination answered %d", a.Status)
	}
	return "", ""
}

// RetryAfter returns the wait that the answer asks for.
func (a Answer) RetryAfter() time.Duration { return ParseRetryAfter(a.RetryAfterHeader, time.Now()) }

// ParseRetryAfter reads a Retry-After header, which has seconds or a date. Anything else asks for no wait.
func ParseRetryAfter(header string, now time.Time) time.Duration {
	if header == "" {
		return 0
	}
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(date.Sub(now), 0)
	}
	return 0
}
