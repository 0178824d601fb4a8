package hooks_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// startOfMinute moves the server's clock, so that a test's requests fall within one minute.
func startOfMinute(s *servertest.Server) {
	now := s.Store.Now()
	s.Advance(now.Truncate(time.Minute).Add(time.Minute).Sub(now))
}

func TestABurstAdmitsExactlyTheLimit(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook("")
	startOfMinute(s)
	if statuses := together(100, func() servertest.Response { return hook.Post(do("log", ""), "") }); statuses[202] != 60 || statuses[429] != 40 {
		t.Fatalf("got %v", statuses)
	}
	s.Restart()
	s.Advance(20 * time.Second)
	refused := hook.Post("", "")
	wantRefusal(t, refused, 429, "rate_limited")

	var throttled []int
	for _, row := range hook.History() {
		if row.Outcome == domain.RateLimited {
			throttled = append(throttled, row.Count)
		}
	}
	if len(throttled) != 1 || throttled[0] != 41 {
		t.Errorf("the rate_limited rows count %v, want one of 41", throttled)
	}
	wait, err := strconv.Atoi(refused.Header.Get("Retry-After"))
	if err != nil || wait < 1 || wait > 40 {
		t.Fatalf("Retry-After is %d (%v)", wait, err)
	}
	s.Advance(time.Duration(wait) * time.Second)
	wantStatus(t, hook.Post("", ""), 202)
}

func TestForgeriesCannotStarveTheSender(t *testing.T) {
	s := servertest.Start(t)
	setSecret(s, "key")
	hook := s.NewHook(github + `, "rateLimitPerMinute": 2`)
	startOfMinute(s)
	for _, status := range []int{401, 401, 429, 429} {
		wantStatus(t, hook.Post("", ""), status)
	}
	for _, status := range []int{202, 202, 429} {
		wantStatus(t, hook.Post("", "", githubSigned("key", "")...), status)
	}
	wantHistory(t, hook, "rejected:missing-headers", "rejected:missing-headers", "rate_limited", "delivered", "delivered")
}

func TestRotation(t *testing.T) {
	s := servertest.Start(t)
	setSecret(s, "key")
	first := s.NewHook(github)
	rotate := func(now bool) servertest.Hook {
		servertest.Do(s, api.RotateWebhook, control.Rotation{WebhookRef: first.WebhookRef, Now: now})
		return s.Mint(first.Package, first.Webhook)
	}
	want := func(hook servertest.Hook, status int) {
		t.Helper()
		wantStatus(t, hook.Post("", "", githubSigned("key", "")...), status)
	}
	overlap := func() *time.Time {
		return servertest.Do(s, api.ListWebhooks, control.PackageRef{}).Webhooks[0].PreviousURLActiveUntil
	}
	if again := s.Mint(first.Package, first.Webhook); again.Revealed != first.Revealed {
		t.Fatal("a second mint changed the URL")
	}

	second := rotate(false)
	if second.Handle != first.Handle || second.URL == first.URL || overlap() == nil {
		t.Fatalf("rotated %v to %v", first.Revealed, second.Revealed)
	}
	want(first, 202)
	wantStatus(t, second.Post("", "forged"), 401)
	s.Restart()
	want(first, 202)
	want(second, 202)
	if want(first, 404); overlap() != nil {
		t.Error("the overlap is still shown")
	}

	rotate(false)
	s.Advance(domain.RotationOverlap - time.Minute)
	want(second, 202)
	s.Advance(time.Minute)
	want(second, 404)

	third := s.Mint(first.Package, first.Webhook)
	fourth := rotate(true)
	want(third, 404)
	servertest.Do(s, api.DisableWebhook, first.WebhookRef)
	want(rotate(false), 404)
	want(fourth, 404)
}
