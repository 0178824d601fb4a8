package hooks_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func wantReplay(t *testing.T, got, first servertest.Response) {
	t.Helper()
	if got.Status != first.Status || got.Body != first.Body || got.Header.Get("Idempotent-Replayed") != "true" || first.Header.Get("Idempotent-Replayed") != "" {
		t.Fatalf("got %+v, want a replay of %+v", got, first)
	}
}

func TestFiftyRequestsWithOneKeyRunOnce(t *testing.T) {
	s := servertest.Start(t)
	for _, members := range []string{sync600, `"rateLimitPerMinute": 600`, byID} {
		hook := s.NewHook(members)
		statuses := together(50, func() servertest.Response {
			return hook.Post(do("random", "50"), "{}", "Idempotency-Key", "k", "X-GitHub-Delivery", "k")
		})
		outcomes := map[domain.Outcome]int{}
		for _, row := range hook.History() {
			outcomes[row.Outcome]++
		}
		if statuses[200]+statuses[202]+statuses[409] != 50 || outcomes[domain.Delivered] != 1 ||
			outcomes[domain.Rejected] != statuses[409] || outcomes[domain.Duplicate] != 49-statuses[409] {
			t.Errorf("%s: answers %v, outcomes %v", members, statuses, outcomes)
		}
	}
}

func TestACallersKeyIsBoundToItsPayloadAsAJSONValue(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook(sync600)
	post := func(key, body string) servertest.Response {
		return hook.Post(do("random", "0"), body, "Idempotency-Key", key)
	}
	first := post("k", `{"a":8202522731445525542,"b":"é"}`)
	wantReplay(t, post("k", `{ "b": "\u00e9", "a": 8202522731445525542 }`), first)
	wantRefusal(t, post("k", `{"a":8202522731445525543,"b":"é"}`), 409, "idempotency_mismatch")
	text := post("text", "a b")
	wantReplay(t, post("text", "a b"), text)
	wantRefusal(t, post("text", "a  b"), 409, "idempotency_mismatch")
	wantHistory(t, hook, "delivered", "duplicate", "rejected:idempotency_mismatch", "delivered", "duplicate", "rejected:idempotency_mismatch")

	if other := s.NewHook(sync600).Post(do("random", "0"), "a b", "Idempotency-Key", "text"); other.Body == text.Body {
		t.Error("another webhook shares the key")
	}
	ack := s.NewHook("")
	wantStatus(t, ack.Post("", "1", "Idempotency-Key", "k"), 202)
	wantStatus(t, ack.Post("", "2", "Idempotency-Key", "k"), 202)
	wantHistory(t, ack, "delivered", "failed:idempotency_mismatch")
}

func TestWhichKeyCounts(t *testing.T) {
	s := servertest.Start(t)
	params := s.NewHook(sync600 + `, "inputMode": "params"`)
	first := params.Post("", `{"params":{"do":"random"},"idempotencyKey":"k"}`)
	wantReplay(t, params.Post("", `{"do":"random"}`, "Idempotency-Key", "k"), first)
	wantReplay(t, params.Post("", `{"params":{"do":"random"},"idempotencyKey":"other"}`, "Idempotency-Key", "k"), first)
	params.Post("", `{}`)
	params.Post("", `{}`)
	wantHistory(t, params, "delivered", "duplicate", "duplicate", "delivered", "delivered")

	id := s.NewHook(sync600 + ", " + byID)
	first = id.Post(do("random", "0"), "1", "X-GitHub-Delivery", "d", "Idempotency-Key", "a")
	wantReplay(t, id.Post(do("random", "0"), "2", "X-GitHub-Delivery", "d", "Idempotency-Key", "b"), first)
}

func TestAFailureIsReplayedUnderAKeyAndFreesADeliveryID(t *testing.T) {
	s := servertest.Start(t)
	keyed, id := s.NewHook(sync600), s.NewHook(sync600+", "+byID)
	failed := keyed.Post(do("fail", ""), "", "Idempotency-Key", "k")
	wantStatus(t, failed, 502)
	wantReplay(t, keyed.Post("", "", "Idempotency-Key", "k"), failed)

	wantStatus(t, id.Post(do("fail", ""), "", "X-GitHub-Delivery", "d"), 502)
	s.Restart()
	wantStatus(t, id.Post("", "", "X-GitHub-Delivery", "d"), 200)
	wantHistory(t, id, "failed:nonzero_exit", "delivered")
}

func TestTheLedgerOutlastsRotationAndRestartForNinetyDays(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook(sync600)
	post := func() servertest.Response { return hook.Post(do("random", "0"), "", "Idempotency-Key", "k") }
	first := post()
	servertest.Do(s, api.RotateWebhook, control.Rotation{WebhookRef: hook.WebhookRef, Now: true})
	hook = s.Mint(hook.Package, hook.Webhook)
	s.Advance(domain.LedgerRetention - time.Hour)
	testkit.OK(t, s.Store.Erase())
	s.Restart()
	wantReplay(t, post(), first)
	s.Advance(time.Hour)
	if again := post(); again.Status != 200 || again.Body == first.Body {
		t.Fatalf("after 90 days got %+v", again)
	}
}

func TestASyncRunGoesOnWhenItsCallerHangsUp(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook(sync600)
	ctx, hangUp := context.WithCancel(t.Context())
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL+do("random", "1500"), strings.NewReader(""))
	request.Header.Set("Idempotency-Key", "k")
	go http.DefaultClient.Do(request) //nolint:errcheck // it is cancelled
	testkit.Eventually(t, "the run has begun", func() bool { return s.Deliveries.Running() == 1 })
	hangUp()
	wantRefusal(t, hook.Post("", "", "Idempotency-Key", "k"), 409, "invocation_in_progress")
	wantHistory(t, hook, "delivered", "rejected:invocation_in_progress")
	if got := hook.Post("", "", "Idempotency-Key", "k"); got.Status != 200 || len(got.Body) != 28 {
		t.Fatalf("got %+v", got)
	}
}

func TestHistorySaysWhenARepeatsBodyDiffers(t *testing.T) {
	hook := servertest.Start(t).NewHook(byID)
	for _, body := range []string{"1", "1", "2"} {
		wantStatus(t, hook.Post("", body, "X-GitHub-Delivery", "same"), 202)
	}
	if rows := wantHistory(t, hook, "delivered", "duplicate", "duplicate"); !rows[0].BodyDiffers || rows[1].BodyDiffers {
		t.Errorf("got %+v and %+v", rows[0], rows[1])
	}
}
