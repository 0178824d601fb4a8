package github

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	// ClockSlack is how far GitHub's time of an attempt is taken to be from the time at which it arrives here.
	ClockSlack = 2 * time.Minute
	// ListingLag is the longest that GitHub is taken to need to make an attempt and list it. It says "a few minutes".
	ListingLag = time.Hour
	// firstBackoff doubles with each redelivery that fails, so that three days hold nine of them.
	firstBackoff = 15 * time.Minute
)

// Failure is a delivery for which GitHub has never had a 2xx. Its attempts are oldest first.
type Failure []Attempt

// Failures returns the failures among a hook's attempts, oldest first. A delivery whose first attempt is not
// among them is left out, since that one may have succeeded.
func Failures(attempts []Attempt) []Failure {
	byGUID := map[string]Failure{}
	for _, attempt := range slices.SortedFunc(slices.Values(attempts), CompareAttempts) {
		byGUID[attempt.GUID] = append(byGUID[attempt.GUID], attempt)
	}
	var failures []Failure
	for _, f := range byGUID {
		succeeded := slices.ContainsFunc(f, func(a Attempt) bool { return a.StatusCode/100 == 2 })
		if !succeeded && !f.First().Redelivery {
			failures = append(failures, f)
		}
	}
	slices.SortFunc(failures, func(a, b Failure) int { return CompareAttempts(a.First(), b.First()) })
	return failures
}

// CompareAttempts orders attempts by time. GitHub gives that in whole seconds, so the id breaks ties.
func CompareAttempts(a, b Attempt) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID)) }

// First returns the original attempt.
func (f Failure) First() Attempt { return f[0] }

// Last returns the latest attempt.
func (f Failure) Last() Attempt { return f[len(f)-1] }

// Refused reports whether the last answer is one that sending again would not change. A 404 is not: that is what
// many proxies and tunnels answer while the server behind them is away.
func (f Failure) Refused() bool {
	status := f.Last().StatusCode
	passing := []int{http.StatusNotFound, http.StatusRequestTimeout, http.StatusTooManyRequests}
	return status >= 300 && status < 500 && !slices.Contains(passing, status)
}

// Asks is what Hookwell has asked of GitHub for one delivery.
type Asks struct {
	// Made counts them all, and Refused those that GitHub turned down.
	Made, Refused int
	Last          time.Time
	LastRefused   bool
}

// OnItsWay reports whether the delivery may yet arrive without being asked for, and would then arrive twice.
func (f Failure) OnItsWay(asks Asks, now time.Time) bool {
	last := f.Last()
	stoppedWaiting := strings.Contains(strings.ToLower(last.Status), "timed out") ||
		last.StatusCode == http.StatusGatewayTimeout
	if stoppedWaiting && now.Sub(last.At) < ClockSlack {
		return true
	}
	unlisted := asks.Made-asks.Refused > len(f)-1 || last.At.Before(asks.Last.Add(-ClockSlack))
	return unlisted && !asks.LastRefused && now.Sub(asks.Last) < ListingLag
}

// BackingOff reports whether it is too soon after the last try to ask again unbidden.
func (f Failure) BackingOff(asks Asks, now time.Time) bool {
	tries := max(asks.Made, len(f)-1)
	if tries == 0 {
		return false
	}
	return min(now.Sub(asks.Last), now.Sub(f.Last().At)) < firstBackoff<<min(tries-1, 10)
}
