package github_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/github"
)

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func TestFailuresAreThoseThatNeverSucceededOldestFirst(t *testing.T) {
	failures := github.Failures([]github.Attempt{
		{ID: 7, GUID: "mended", At: noon.Add(time.Hour), Redelivery: true, StatusCode: 202},
		{ID: 6, GUID: "first", At: noon.Add(time.Hour), Redelivery: true, StatusCode: 503},
		{ID: 5, GUID: "began before the listing", At: noon.Add(time.Minute), Redelivery: true},
		{ID: 4, GUID: "second", At: noon},
		{ID: 3, GUID: "first", At: noon, StatusCode: 502},
		{ID: 2, GUID: "mended", At: noon, StatusCode: 502},
	})
	if len(failures) != 2 || failures[0].First().ID != 3 || failures[0].Last().ID != 6 || failures[1].First().ID != 4 {
		t.Errorf("got %v", failures)
	}
}

func TestADeliveryThatKeepsFailingIsAskedForNineTimesOverThreeDays(t *testing.T) {
	f, asks := github.Failure{{At: noon, StatusCode: 502}}, github.Asks{}
	for now := noon; now.Sub(noon) < 72*time.Hour; now = now.Add(10 * time.Minute) {
		if !f.OnItsWay(asks, now) && !f.BackingOff(asks, now) {
			asks.Made, asks.Last = asks.Made+1, now
			f = append(f, github.Attempt{At: now, Redelivery: true, StatusCode: 502})
		}
	}
	if asks.Made != 9 || asks.Last.Sub(noon) < 60*time.Hour {
		t.Errorf("asked %d times, the last after %v", asks.Made, asks.Last.Sub(noon))
	}
}

func TestGitHubComIsAskedForTheCurrentVersionAndItsRateLimitsAreRead(t *testing.T) {
	var refusal http.Header
	var message string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if version := r.Header.Get("X-GitHub-Api-Version"); version != "2026-03-10" {
			t.Errorf("asked for the version %q", version)
		}
		for name := range refusal {
			w.Header().Set(name, refusal.Get(name))
		}
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, `{"message": %q}`, message)
	}))
	defer server.Close()
	client, err := github.New(github.Config{API: server.URL})
	testkit.OK(t, err)
	reset := fmt.Sprint(time.Now().Add(20 * time.Minute).Unix())
	for _, c := range []struct {
		header  http.Header
		message string
		wait    time.Duration
	}{
		{http.Header{"Retry-After": {"120"}}, "", 2 * time.Minute},
		{http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {reset}}, "", 20 * time.Minute},
		{nil, "You have exceeded a secondary rate limit", time.Minute},
		{http.Header{"X-Ratelimit-Remaining": {"9"}, "X-Ratelimit-Reset": {reset}}, "Resource not accessible", 0},
	} {
		refusal, message = c.header, c.message
		err := client.Redeliver(t.Context(), "token", github.HookRef{Repository: "acme/api", ID: "1"}, 1)
		refused, _ := errors.AsType[*github.Refusal](err)
		if got := refused.Wait.Round(time.Minute); got != c.wait {
			t.Errorf("%v %q: waits %v, want %v", c.header, c.message, got, c.wait)
		}
	}
	if client.Retention() != 72*time.Hour {
		t.Errorf("looks back %v", client.Retention())
	}
}
