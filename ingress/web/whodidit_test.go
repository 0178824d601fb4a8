package web_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// logOf returns a user's log in words, oldest first.
func logOf(s *servertest.Server, user string, filter control.EventFilter) (lines []string) {
	client := *s.Local
	client.User = user
	page, err := api.ListEvents.Call(s.T.Context(), &client, filter)
	testkit.OK(s.T, err)
	for _, e := range slices.Backward(page.Events) {
		lines = append(lines, fmt.Sprintf("[%s] %s: %s", e.Account, e.Who, e.Summary))
	}
	return lines
}

func TestWhatTheOperatorDoesToAUserIsInBothLogs(t *testing.T) {
	s := servertest.Start(t)
	operator := signedIn(s, "me")
	link := operator.post("/account/users", "name", "ann").credential()
	asAnn := newVisitor(s)
	asAnn.post(strings.TrimPrefix(link, s.AdminOrigin.String()), "password", password, "again", password).has("Sign out")
	asAnn.post("/logout")
	newVisitor(s).signIn("ann", password).at("/account/activity")
	local := *s.Local
	local.User = "ann"
	_, err := api.GenerateSecret.Call(t.Context(), &local, control.NewSecret{Name: "key"})
	testkit.OK(t, err)

	created, linked := "[ann] me, in the pages: Created the account ann", "[ann] me, in the pages: Made a set-up link for ann"
	generated := "[ann] me, on the command line: Generated the secret key"
	want := []string{
		created, linked,
		"[ann] ann, at a set-up link: Signed in from 127.0.0.1", "[ann] ann, at a set-up link: Set the password",
		"[ann] ann, in the pages: Signed out", "[ann] ann, in the pages: Signed in from 127.0.0.1", generated,
	}
	for _, filter := range []control.EventFilter{{}, {Actions: true}} {
		if got := logOf(s, "ann", filter); !slices.Equal(got, want) {
			t.Errorf("ann's log is\n%s", strings.Join(got, "\n"))
		}
		inAnns := slices.DeleteFunc(logOf(s, "me", filter), func(line string) bool { return !strings.HasPrefix(line, "[ann]") })
		if !slices.Equal(inAnns, []string{created, linked, generated}) {
			t.Errorf("of ann, the operator's log has\n%s", strings.Join(inAnns, "\n"))
		}
	}
	if got := logOf(s, "ann", control.EventFilter{Actor: "@Me"}); !slices.Equal(got, []string{created, linked, generated}) {
		t.Errorf("ann's log has by the operator\n%s", strings.Join(got, "\n"))
	}
	s.CheckReplay()
}

func TestFailedSignInsAreCountedAndCannotFloodTheLog(t *testing.T) {
	s := servertest.Start(t)
	servertest.Do(s, api.AddUser, control.UserRef{Name: "ann"})
	before, stranger := s.Store.Log.Durable(), newVisitor(s)
	const minutes, eachMinute = 10, 30
	stranger.signIn("a-password-in-the-wrong-field", "x").is(http.StatusUnauthorized)
	for range minutes {
		for range eachMinute {
			stranger.signIn("ann", "")
		}
		s.Advance(time.Minute)
	}
	// One is for the unknown name. Ann's are at once, and after 1, 3 and 7 minutes.
	if added := s.Store.Log.Durable() - before; added != 5 {
		t.Errorf("the failures made %d events", added)
	}
	s.Restart()
	counts, throttled := map[string]int{}, 0
	filter := control.EventFilter{AllAccounts: true, Types: []string{"SignInsFailed"}}
	for _, e := range servertest.Do(s, api.ListEvents, filter).Events {
		var failed domain.SignInsFailed
		testkit.OK(t, json.Unmarshal(e.Data, &failed))
		counts[e.Account] += failed.Count
		throttled += failed.Throttled
		if !slices.Equal(failed.Addresses, []string{"127.0.0.1"}) || strings.Contains(string(e.Data), "wrong-field") {
			t.Errorf("%s", e.Data)
		}
	}
	if counts["ann"] != minutes*eachMinute || counts["me"] != 1 || throttled == 0 {
		t.Errorf("the events count %v, of which %d were throttled", counts, throttled)
	}
}
