package withworkers

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

// The second step's request is the same as the first's, and must not be taken for a repeat of it.
const stepper = `import { step, workflows } from 'kody:runtime'
export default async ({ charge, stall }) => {
  if (!charge) return
  await workflows.create({ exportName: './it' })
  await step('first', () => fetch(charge, { method: 'POST' }).then(() => {}))
  await fetch(stall)
  await step('second', () => fetch(charge, { method: 'POST' }).then(() => {}))
}`

func TestARunThatLosesItsWorkerKeepsItsStepsAndAsksOnceForItsFollowUp(t *testing.T) {
	buildtest.NeedEngine(t)
	s := startSite(t)
	first := s.startWorker("first", 4)
	s.PublishDir(buildtest.Write(t, map[string]string{"it.js": stepper, "package.json": `{"name": "p", "exports": {"./it": "./it.js"}, "kody": {
		"webhooks": [{"name": "w", "export": "it", "inputMode": "params"}],
		"jobs": {"j": {"entry": "it", "schedule": {"type": "once", "runAt": "2020-01-01T00:00:00Z"}}}}}`}))
	servertest.Do(s.Server, api.AllowHost, control.PackageHost{Package: "p", Host: "127.0.0.1"})
	var charges atomic.Int64
	charge := mock(t, func(http.ResponseWriter, *http.Request) { charges.Add(1) })
	stalled, arrived, release := stall(t)

	s.Mint("p", "w").Post("", fmt.Sprintf(`{"charge": %q, "stall": %q}`, charge, stalled))
	<-arrived
	first.Kill()
	s.startWorker("second", 4)
	s.until("the run has started again", func() bool { return s.worker("second").Running > 0 })
	close(release)
	count := func(outcomes ...domain.Outcome) int {
		return len(servertest.Do(s.Server, api.ListDeliveries, control.DeliveryFilter{Outcomes: outcomes}).Deliveries)
	}
	s.until("the webhook, the follow-up run and the job have run", func() bool { return count(domain.Delivered) >= 3 })
	if count() != 3 || charges.Load() != 2 {
		t.Errorf("got %d deliveries and %d charges, want 3 and 2", count(), charges.Load())
	}
}
