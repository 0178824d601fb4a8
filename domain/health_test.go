package domain

import "testing"

func TestADestinationThatIsDownIsInTroubleAfterThreeProbesAndAnExportIsNot(t *testing.T) {
	for destination, want := range map[string]uint64{"ci": 7, "": 0} {
		health := Health{Failures: Streak{Worked: true}}
		for attempt := 1; attempt <= 3; attempt++ {
			if health.Failures.Trouble() != 0 {
				t.Errorf("%q is in trouble before attempt %d", destination, attempt)
			}
			health.Apply(&Event{Data: &RunFinished{Target: Target{Destination: destination}, Attempt: attempt, Failure: FailureTimeout}}, 7)
		}
		if got := health.Failures.Trouble(); got != want {
			t.Errorf("the trouble of %q is %d", destination, got)
		}
	}
}
