package server_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func githubHook(s *servertest.Server, members string) (hook servertest.Hook, post func(id int) int) {
	servertest.Do(s, api.SetSecret, control.NewSecret{Name: "key", Value: "a signing secret"})
	hook = s.NewHook(`"verification": {"type": "github", "secretName": "key"}, ` + members)
	return hook, func(id int) int {
		mac := hmac.New(sha256.New, []byte("a signing secret"))
		mac.Write([]byte("{}"))
		return hook.Post("", "{}", "X-GitHub-Delivery", fmt.Sprint(id), "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil))).Status
	}
}

func TestASenderThatDoesNotRetryIsQueuedOverItsLimit(t *testing.T) {
	s := servertest.Start(t)
	hook, post := githubHook(s, `"rateLimitPerMinute": 6`)
	s.Restart() // so that the publish, which makes every job due, is well in the past
	var refused atomic.Int32
	var sending sync.WaitGroup
	for part := range 32 {
		sending.Go(func() {
			for id := part; id < 6+domain.MaxOverLimit+10; id += 32 {
				if post(id) != http.StatusAccepted {
					refused.Add(1)
				}
			}
		})
	}
	sending.Wait()
	s.AwaitBacklog(domain.MaxOverLimit)
	if got := hook.Post("", "{}").Status; refused.Load() != 10 || got != http.StatusUnauthorized {
		t.Fatalf("%d were refused, and a forgery got %d", refused.Load(), got)
	}
	s.Restart()
	for s.Advance(50 * time.Second); s.Deliveries.Backlog() > domain.MaxOverLimit-3; time.Sleep(20 * time.Millisecond) {
		s.Advance(time.Second)
	}
	testkit.OK(t, s.Store.Sync()) // the backlog falls when an outcome is staged
	delivered := servertest.Do(s, api.ListDeliveries, control.DeliveryFilter{Outcomes: []domain.Outcome{domain.Delivered}}).Deliveries
	if len(delivered) < 6+3 {
		t.Fatalf("%d were delivered", len(delivered))
	}
	if span := runsOf(s, delivered[0].ID)[0].FinishedAt.Sub(delivered[len(delivered)-1].ReceivedAt); span < 79*time.Second || !delivered[0].OverLimit {
		t.Errorf("%d ran in %v", len(delivered), span)
	}
	mustReplay(s)
}

func TestOverLimitRejectKeepsThe429(t *testing.T) {
	s := servertest.Start(t)
	before := scrapeMetrics(t, s)
	for _, series := range []string{`code="rate_limited",status="429"`, `code="payload_too_large",status="413"`, `code="webhook_dispatch_unavailable",status="503"`} {
		if _, there := before["hookwell_answers_total{"+series+"}"]; !there {
			t.Errorf("an alert would miss the first of %s", series)
		}
	}
	if _, post := githubHook(s, `"rateLimitPerMinute": 1, "overLimit": "reject"`); post(1) != http.StatusAccepted || post(2) != http.StatusTooManyRequests {
		t.Error("the limit does not refuse")
	}
}

func TestALongDrainStoresAcksAndAnswersCallers(t *testing.T) {
	s := servertest.Start(t)
	slow, ack := s.NewHook(""), s.NewHook("")
	github, post := githubHook(s, `"responseMode": "sync"`)
	slow.Post("?do=sleep&with=3600000", "")
	testkit.Eventually(t, "the slow run has begun", func() bool { return s.Deliveries.Running() == 1 })
	patience, giveUp := context.WithCancel(t.Context())
	closed := make(chan error)
	go func() { closed <- s.Close(patience) }()
	testkit.Eventually(t, "the drain has begun", s.Deliveries.Draining)
	if a, b := ack.Post("", "").Status, post(1); a != http.StatusAccepted || b != http.StatusOK {
		t.Errorf("an ack delivery got %d, and GitHub's sync one %d", a, b)
	}
	giveUp()
	testkit.OK(t, <-closed)
	s.Resume()
	if a, b := ack.History()[0], github.History()[0]; a.Outcome != domain.Delivered || b.Outcome != domain.Delivered {
		t.Errorf("got %+v and %+v", a, b)
	}
}
