package domain

import (
	"slices"
	"testing"
	"time"
)

// probeTimes returns when a destination that never answers is tried, in seconds, until its oldest delivery is given up.
func probeTimes() (seconds []int) {
	var health DestinationHealth
	began := time.Unix(1_000_000, 0)
	for now, failures := began, 1; !now.IsZero(); failures++ {
		seconds = append(seconds, int(now.Sub(began).Seconds()))
		failed := FailedForward{Delivery: 1, Failure: FailureUnreachable, Failures: failures, Since: began}
		now = health.Fail(failed, now, 0).RetryAt
	}
	return seconds
}

func TestADestinationThatIsDownIsProbedGentlyForThreeDays(t *testing.T) {
	times := probeTimes()
	if want := []int{0, 1, 3, 7, 15, 30, 45, 60, 75}; !slices.Equal(times[:len(want)], want) {
		t.Errorf("the first probes are at %v", times[:len(want)])
	}
	for i := 1; i < len(times); i++ {
		if wait := times[i] - times[i-1]; wait > 600 {
			t.Fatalf("probe %d comes after %d s", i, wait)
		}
	}
	if last := times[len(times)-1]; last != int(RetrySpan.Seconds()) || len(times) > 500 {
		t.Errorf("the last of %d probes is at %d s", len(times), last)
	}
}
