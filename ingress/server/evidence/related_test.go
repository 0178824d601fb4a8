package evidence_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/projections/history"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

// settled waits until there are so many deliveries and the latest attempt at each has ended, and returns them oldest first.
func settled(s *servertest.Server, count int) (all []*history.Delivery) {
	testkit.Eventually(s.T, "every delivery has had its run", func() bool {
		all = servertest.Do(s, api.ListDeliveries, control.DeliveryFilter{}).Deliveries
		running := func(d *history.Delivery) bool { return d.Outcome == domain.Queued && d.Error == nil }
		return len(all) == count && !slices.ContainsFunc(all, running)
	})
	slices.Reverse(all)
	return all
}

// onboarding asks for a follow-up run at once, which asks for one tomorrow and for one that fails after a step.
const onboarding = `
import { step, workflows } from 'kody:runtime'
export default async function (input: any) {
  const next = (params: object, runAt?: number) => workflows.create({ exportName: './hook', params, runAt })
  if (input.request) {
    await next({ name: input.request.json.name })
  } else if (input.name) {
    await next({ remind: input.name }, Date.now() + 86_400_000)
    await next({ charge: input.name })
  } else {
    await step('charge', () => input.charge)
    throw new Error('after the step')
  }
}`

func TestErasureReachesFollowUpRunsAndTheirSteps(t *testing.T) {
	s := servertest.Start(t)
	built, _ := buildtest.TypeScript(t, onboarding)
	s.Publish(control.BuiltFrom(built))
	s.Mint(built.Manifest.ID, built.Manifest.Webhooks[0].Name).Post("", `{"name": "Ada"}`)
	all := settled(s, 4)
	prove(s, all[2].ID, domain.PartBody, `{"remind":"Ada"}`)
	if all[2].Outcome != domain.Waiting || all[3].Error == nil || storedRows(s) < 3 {
		t.Fatalf("the follow-up runs are %+v and %+v", all[2], all[3])
	}
	mustReplay(s)

	if out := servertest.Do(s, api.EraseDelivery, control.DeliveryRef{ID: all[0].ID}); out.Erased != 4 || storedRows(s) != 0 {
		t.Errorf("%+v, and %d rows are left", out, storedRows(s))
	}
	if outcome := show(s, all[2].ID).Delivery.Outcome; outcome != domain.Dismissed {
		t.Errorf("the run that waited is %s", outcome)
	}
	mustReplay(s)
}

func TestAForwardHasEffectsAndIsErasedWithItsRequest(t *testing.T) {
	s := servertest.Start(t)
	publish := func(members string) {
		s.Publish(control.Built{Manifest: fmt.Appendf(nil, `{"name": "@me/shop", "kody": {"webhooks": [{"name": "hook", %s}]}}`, members)})
	}
	publish(`"forward": [{"name": "laptop", "pull": true}]`)
	up := allowed(s, sayNothing)
	down := allowed(s, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	token, signing := setSecret(s, "TOKEN", "the-service-token"), setSecret(s, "signing", "whsec_c2lnbmluZy1rZXktZm9yLXRlc3RzLW9ubHk=")
	servertest.Do(s, api.ApproveSecretHost, control.SecretHost{Name: "TOKEN", Host: up})
	publish(fmt.Sprintf(`"retainDays": 1, "forward": [
		{"name": "up", "url": "http://%s", "headers": {"authorization": "{{secret:TOKEN}}"}, "signingSecretName": "signing"},
		{"name": "down", "url": "http://%s"}]`, up, down))
	const body = `{"name": "Ada"}`
	s.Mint("shop", "hook").Post("", body)
	all := settled(s, 3)
	for _, d := range all {
		prove(s, d.ID, domain.PartBody, body)
		if kept := servertest.Do(s, api.DeliveryRequest, control.DeliveryRef{ID: d.ID}); string(kept.Body) != body {
			t.Errorf("%s has the body %q", d.ID, kept.Body)
		}
	}
	for _, secret := range []string{fmt.Sprint("TOKEN@", token), fmt.Sprint("signing@", signing)} {
		if got := deliveriesIn(s, control.EventFilter{Secret: secret, Host: up}); !slices.Equal(got, []string{all[1].ID}) {
			t.Errorf("%s was used by %v, and the forward had the runs %+v", secret, got, show(s, all[1].ID).Runs)
		}
	}
	mustReplay(s)

	// The forward that has ended shares its body with the one that is still queued.
	if out := servertest.Do(s, api.EraseDelivery, control.DeliveryRef{ID: all[1].ID}); out.Erased != 3 || storedRows(s) != 0 {
		t.Errorf("%+v, and %d rows are left", out, storedRows(s))
	}
	mustReplay(s)
}
