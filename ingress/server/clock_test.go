package server_test

import (
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestAClockThatIsWrongForAMomentLosesNoKeyAndNoResult(t *testing.T) {
	s := servertest.Start(t)
	hook, head := s.NewHook(`"responseMode": "sync"`), signedHeadOf(s)
	answers := map[string]servertest.Response{}
	post := func(key string) servertest.Response { return hook.Post("?do=random", "{}", "Idempotency-Key", key) }
	answers["before"] = post("before")
	for key, wrongBy := range map[string]time.Duration{"ahead": 365 * 24 * time.Hour, "behind": -365 * 24 * time.Hour} {
		s.Advance(wrongBy)
		answers[key] = post(key)
		testkit.OK(t, s.Store.Erase())
		s.Restart()
		testkit.OK(t, s.Store.Erase())
		s.Advance(-wrongBy)
		testkit.OK(t, s.Store.Erase())
	}
	s.Restart()
	for key, first := range answers {
		if again := post(key); first.Status != 200 || again.Status != 200 || again.Body != first.Body {
			t.Errorf("%s: %+v was repeated as %+v", key, first, again)
		}
	}
	head.checkExtendedBy(t, s)
}
