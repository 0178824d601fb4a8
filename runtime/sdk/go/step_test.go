package hookwell_test

import (
	"errors"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	hookwell "github.com/hookwell/hookwell/runtime/sdk/go"
)

func TestAStepCoversTheGoroutinesThatItStartsAndNoOthers(t *testing.T) {
	var fake hookwell.Fake
	d := fake.Delivery(nil, nil)
	inside, outside, begun := make(chan error), make(chan error), make(chan struct{})
	go func() {
		<-begun
		outside <- d.Storage().Set("outside", nil)
	}()
	_, err := hookwell.Step(d, "a", func() (int, error) {
		close(begun)
		testkit.OK(t, <-outside)
		go func() { inside <- d.Storage().Set("inside", nil) }()
		return 0, <-inside
	})
	if err == nil || len(fake.Steps) > 0 {
		t.Fatalf("a write inside a step gave %v, and left %v", err, fake.Steps)
	}
	testkit.OK(t, d.Storage().Set("after", nil))
}

func TestTheFakeKeepsStepsAndFollowUpRuns(t *testing.T) {
	var fake hookwell.Fake
	d := fake.Delivery(nil, nil)
	for _, failure := range []error{nil, errors.New("it ran again")} {
		got, err := hookwell.Step(d, "a", func() (string, error) { return "done", failure })
		if got != "done" || err != nil {
			t.Fatalf("got %q and %v", got, err)
		}
	}
	at := time.UnixMilli(1_900_000_000_000)
	testkit.OK(t, d.CreateWorkflow(hookwell.Workflow{ExportName: "./slow", RunAt: at}))
	if w := fake.Workflows[0]; w.ExportName != "./slow" || !w.RunAt.Equal(at) || string(w.Params.(hookwell.JSON)) != "{}" {
		t.Fatalf("got %+v", w)
	}
}
