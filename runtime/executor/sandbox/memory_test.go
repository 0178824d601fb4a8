package sandbox

import (
	"strings"
	"testing"
)

func TestARunWhoseProcessGetsNoMemoryHasNoOutcome(t *testing.T) {
	outcome, err := start(t, Config{}).Execute(t.Context(), trick("starve", ""), nil)
	if err == nil || !strings.Contains(err.Error(), "short of memory") || outcome.Failure != "" {
		t.Errorf("got %+v, %v", outcome, err)
	}
}
