package web_test

import (
	"net/http"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

const planner = `import { workflows } from 'kody:runtime'
export default async () => {
  for (let day = 1; day <= 26; day++) await workflows.create({ exportName: './<b>', runAt: Date.now() + day * 864e5 })
}`

func TestTheJobsPageRunsAJobAndCancelsWhatWaits(t *testing.T) {
	buildtest.NeedEngine(t)
	s := servertest.Start(t)
	v := signedIn(s, "me")
	v.get("/account/jobs").has("No job is declared", "No run is waiting")
	s.PublishDir(buildtest.Write(t, map[string]string{"plan.js": planner, "package.json": `{"name": "shop", "exports": {"./<b>": "./plan.js"},
		"kody": {"jobs": {"plan": {"entry": "plan.js", "schedule": {"type": "cron", "expression": "0 3 29 2 *"}, "timezone": "Asia/Tokyo"}}}}`}))
	v.get("/account/jobs").has("0 3 29 2 *", "Asia/Tokyo", "Feb 28, 20", "It has not run yet")

	v.post("/@me/shop/jobs/run", "job", "plan").is(http.StatusOK).has("Queued a run of plan")
	var waiting control.WaitingRuns
	testkit.Eventually(t, "the job has run", func() bool {
		waiting = servertest.Do(s, api.ListWaiting, control.WaitingQuery{})
		return waiting.Total == 26
	})
	soonest := waiting.Runs[0]
	link := func(id string) string { return `href="/account/activity/` + id + `"` }
	// The links of Activity and of a delivery also say where they lead back to.
	linkWithBack := func(id string) string { return `href="/account/activity/` + id + `?back=` }
	v.get("/account/jobs?package=shop").has(link(soonest.ID), link(soonest.CausedBy), "workflow:&lt;b&gt;", "Later").lacks("<b>")
	v.get("/account/jobs?cursor=" + *waiting.NextCursor).has("Soonest").lacks(link(soonest.ID))
	v.get("/account/activity/"+soonest.ID).has(linkWithBack(soonest.CausedBy), "Waiting", "Due").lacks("None yet")
	v.get("/account/activity/" + soonest.CausedBy).has(linkWithBack(soonest.ID))
	v.get("/account/activity?package=shop&webhook=job:plan").has(linkWithBack(soonest.CausedBy)).lacks(linkWithBack(soonest.ID))

	v.post("/account/activity/" + soonest.ID + "/dismiss").is(http.StatusOK)
	v.get("/account/jobs").lacks(link(soonest.ID), "Later")
}
