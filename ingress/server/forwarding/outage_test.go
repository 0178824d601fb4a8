package forwarding

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	stripewebhook "github.com/stripe/stripe-go/v85/webhook"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/delivery"
)

// The server's clock is moved through the minute, a second for each delivery.
func TestOneOfThreeDestinationsIsDownForAMinute(t *testing.T) {
	t.Parallel()
	const stripeSecret = "whsec_made_up_for_a_test"
	billing, mail, flaky := newService(t), newService(t), newService(t)
	r := newRelay(t, `"verification": {"type": "stripe", "secretName": "stripe"}, `+
		forward(billing.as("billing"), mail.as("mail"), flaky.as("flaky", `"signingSecretName": "ours"`)), billing, mail, flaky)
	servertest.Do(r.Server, api.SetSecret, control.NewSecret{Name: "stripe", Value: stripeSecret})
	ours, err := standardwebhooks.NewWebhook(servertest.Do(r.Server, api.GenerateSecret, control.NewSecret{Name: "ours"}).Value)
	testkit.OK(t, err)

	flaky.answerWith(http.StatusServiceUnavailable)
	var sent []string
	for second := range 60 {
		body := fmt.Sprintf("\ufeff{ \"id\" : \"evt_%d\",\r\n \"name\": \"Zoë\", \"n\": 1.0 }\n", second)
		signed := stripewebhook.GenerateTestSignedPayload(&stripewebhook.UnsignedPayload{Payload: []byte(body), Secret: stripeSecret})
		if response := r.Post("", body, "Stripe-Signature", signed.Header); response.Status/100 != 2 {
			t.Fatal(response)
		}
		// The clock stands nearly still until the others have it, so they wait for no backoff or probe.
		sent = append(sent, body)
		billing.awaitTaken(sent...)
		mail.awaitTaken(sent...)
		r.Advance(time.Second)
	}
	if down := r.awaitState("flaky", delivery.DestinationDown); down.Queued != 60 || !strings.Contains(down.Fault, "503") {
		t.Errorf("got %+v", down.DestinationState)
	}
	probes := flaky.requests()
	if len(probes) > 16 {
		t.Errorf("it was probed %d times", len(probes))
	}

	flaky.answerWith(http.StatusOK)
	r.hurryUntil("it is probed", func() bool { return len(flaky.taken()) > 0 })
	flaky.awaitTaken(sent...)
	r.History()
	if len(billing.requests()) != 60 || len(mail.requests()) != 60 || r.storedBodyBytes() != 0 {
		t.Errorf("the others had %d and %d requests, and %d bytes are left", len(billing.requests()), len(mail.requests()), r.storedBodyBytes())
	}
	bodyOf := map[string]string{}
	for _, request := range slices.Concat(billing.requests(), flaky.requests()) {
		testkit.OK(t, stripewebhook.ValidatePayload([]byte(request.body), request.Header.Get("Stripe-Signature"), stripeSecret))
	}
	for _, request := range flaky.requests() {
		testkit.OK(t, ours.Verify([]byte(request.body), request.Header))
		bodyOf[request.Header.Get("Webhook-Id")] = request.body
	}
	if len(bodyOf) != 60 || len(flaky.requests()) <= 60 {
		t.Errorf("60 deliveries had %d ids in %d attempts", len(bodyOf), len(flaky.requests()))
	}
	if up := r.destination("flaky"); up.State != delivery.DestinationUp || up.Delivered != 60 || len(r.forwards("mail")) != 60 {
		t.Errorf("got %+v", up)
	}
	r.CheckReplay()
}

func TestADeliveryThatIsAlwaysRefusedIsPassed(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusUnprocessableEntity, http.StatusInternalServerError, http.StatusBadGateway} {
		picky, strict := newService(t), newService(t)
		refuse := func(_ http.ResponseWriter, _ *http.Request, body string) int {
			if strings.HasPrefix(body, "bad") {
				return status
			}
			return http.StatusOK
		}
		picky.answerBy(refuse)
		strict.answerBy(refuse)
		r := newRelay(t, forward(picky.as("picky"), strict.as("strict", `"concurrency": 1`)), picky, strict)
		r.send("1", "bad", "bad too", "2", "3")
		testkit.Eventually(t, "the good ones pass", func() bool {
			r.Advance(2 * time.Second)
			return len(picky.taken()) == 3
		})
		picky.awaitTaken("1", "2", "3")
		r.send("4")
		picky.awaitTaken("1", "2", "3", "4")
		strict.awaitTaken("1")

		for _, bad := range slices.Backward(r.forwards("strict", domain.Queued)[3:]) {
			servertest.Do(r.Server, api.DismissDelivery, control.DeliveryRef{ID: bad.ID})
		}
		strict.awaitTaken("1", "2", "3", "4")
		picky.answerWith(http.StatusOK)
		testkit.Eventually(t, "the passed ones are retried", func() bool {
			r.Advance(time.Minute)
			return len(picky.taken()) == 6
		})
		r.CheckReplay()
	}
}

func TestARestartKeepsTheOrderAndOneCopyOfEachBody(t *testing.T) {
	t.Parallel()
	first, second := newService(t), newService(t)
	first.answerWith(http.StatusServiceUnavailable)
	second.answerWith(http.StatusServiceUnavailable)
	r := newRelay(t, `"export", `+forward(first.as("first"), second.as("second")), first, second)
	large := strings.Repeat("x", 500_000)
	r.send(large, "1", "2")
	r.awaitState("first", delivery.DestinationDown)
	if stored := r.storedBodyBytes(); stored < 500_000 || stored > 520_000 {
		t.Errorf("three deliveries of one body take %d bytes", stored)
	}
	r.Stop()
	first.answerWith(http.StatusOK)
	r.Resume()
	first.awaitTaken(large, "1", "2")
	r.CheckReplay()

	r.Stop()
	second.answerWith(http.StatusOK)
	r.Resume()
	second.awaitTaken(large, "1", "2")
	if history := r.History(); len(history) != 9 || r.storedBodyBytes() != 0 {
		t.Errorf("there are %d deliveries, and %d bytes are left", len(history), r.storedBodyBytes())
	}
	r.CheckReplay()
}

func TestAfterThreeDaysForwardsWaitForTheirOwner(t *testing.T) {
	t.Parallel()
	gone := newService(t)
	gone.answerWith(http.StatusServiceUnavailable)
	r := newRelay(t, forward(gone.as("gone")), gone)
	r.send(numbers(20)...)
	r.awaitState("gone", delivery.DestinationDown)
	r.Advance(domain.RetrySpan - time.Hour)
	testkit.Eventually(t, "it is probed again", func() bool { return r.forwards("gone")[19].Attempt > 1 })
	if failed := r.destination("gone").Failed; failed != 0 {
		t.Fatalf("%d have failed too soon", failed)
	}
	r.Advance(2 * time.Hour)
	testkit.Eventually(t, "all have failed", func() bool { return r.destination("gone").Failed == 20 })
	if probes := len(gone.requests()); probes > 10 {
		t.Errorf("there were %d requests", probes)
	}

	gone.answerWith(http.StatusOK)
	if out := servertest.Do(r.Server, api.RetryDeliveries, r.filter("gone")); out.Retried != 20 {
		t.Fatalf("got %+v", out)
	}
	gone.awaitTaken(numbers(20)...)
	r.CheckReplay()
}

func TestRetryAfterHoldsTheQueueUntilItsOwnerSaysOtherwise(t *testing.T) {
	t.Parallel()
	busy := newService(t)
	busy.answerBy(func(w http.ResponseWriter, _ *http.Request, _ string) int {
		w.Header().Set("Retry-After", "600")
		return http.StatusTooManyRequests
	})
	r := newRelay(t, forward(busy.as("busy")), busy)
	r.send("1", "2")
	if wait := time.Until(r.awaitState("busy", delivery.DestinationDown).NextProbe); wait < 8*time.Minute {
		t.Errorf("the next probe is in %v", wait)
	}
	testkit.Eventually(t, "the attempt is recorded", func() bool { return !r.forwards("busy")[1].RetryAt.IsZero() })
	busy.answerWith(http.StatusOK)
	testkit.Eventually(t, "the owner has it retried", func() bool {
		return servertest.Do(r.Server, api.RetryDeliveries, r.filter("busy")).Retried == 1
	})
	busy.awaitTaken("1", "2")
}

func TestConcurrencySendsSeveralAtOnce(t *testing.T) {
	t.Parallel()
	wide := newService(t)
	var together sync.WaitGroup
	together.Add(4)
	wide.answerBy(func(http.ResponseWriter, *http.Request, string) int {
		together.Done()
		together.Wait()
		return http.StatusOK
	})
	r := newRelay(t, forward(wide.as("wide", `"concurrency": 4`)), wide)
	r.send(numbers(4)...)
	testkit.Eventually(t, "all four are answered", func() bool { return len(wide.taken()) == 4 })
}

func TestAPublishMendsOrRemovesADestination(t *testing.T) {
	t.Parallel()
	wrong, right := newService(t), newService(t)
	wrong.answerWith(http.StatusNotFound)
	r := newRelay(t, forward(wrong.as("moved"), wrong.as("dropped")), wrong, right)
	r.send("1", "2")
	r.awaitState("moved", delivery.DestinationDown)
	r.publish(forward(right.as("moved")))
	right.awaitTaken("1", "2")
	r.History()
	failed := r.forwards("", domain.Failed)
	if len(failed) != 2 || *failed[0].Error != string(domain.FailureDestinationRemoved) || failed[0].Destination != "dropped" {
		t.Fatalf("got %+v", failed)
	}
	_, err := api.RetryDelivery.Call(t.Context(), r.Local, control.DeliveryRef{ID: failed[0].ID})
	if err == nil || !strings.Contains(err.Error(), "destination has since been removed") {
		t.Errorf("got %v", err)
	}
	r.publish(forward(right.as("dropped")))
	servertest.Do(r.Server, api.RetryDeliveries, r.filter("dropped"))
	right.awaitTaken("1", "2", "1", "2")
	r.CheckReplay()
}

func TestRemovingAPackageEndsItsForwards(t *testing.T) {
	t.Parallel()
	r := newRelay(t, forward(`{"name": "box", "pull": true}`, `{"name": "other", "pull": true}`))
	r.send("1", "2")
	servertest.Do(r.Server, api.RemovePackage, control.PackageRemoval{Package: "relay", Force: true})
	r.AwaitBacklog(0)
	r.CheckReplay()
}
