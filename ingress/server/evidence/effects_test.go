package evidence_test

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func deliveriesIn(s *servertest.Server, filter control.EventFilter) (ids []string) {
	for _, e := range slices.Backward(events(s, filter)) {
		if e.Delivery != "" {
			ids = append(ids, e.Delivery)
		}
	}
	return ids
}

func TestTheLogSaysWhichRunsUsedASecretAndWhereItWent(t *testing.T) {
	s := servertest.Start(t)
	hook := openErrand(s, waitedFor)
	plain := allowed(s, sayNothing)
	bank := allowed(s, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "http://"+plain, http.StatusFound)
		}
	})
	leaked := setSecret(s, "TOKEN", "the-leaked-value")
	servertest.Do(s, api.ApproveSecretHost, control.SecretHost{Name: "TOKEN", Host: bank})
	call := func(url string) string { return fmt.Sprintf(`{"url": "http://%s", "secret": "TOKEN"}`, url) }

	idle := deliver(hook, `{}`)
	// The secret is approved neither for the second host nor after the redirect, and the last host is not allowed.
	both := deliver(hook, fmt.Sprintf(`{"calls": [%s, %s, %s, %s]}`, call(bank), call(plain), call(bank+"/moved"), call("127.0.0.1:1")))
	onlyPlain := deliver(hook, `{"calls": [`+call(plain)+`]}`)
	replaced := setSecret(s, "TOKEN", "the-value-after-it")
	failed := deliver(hook, `{"fail": "afterwards", "calls": [`+call(bank)+`]}`)
	held := setSecret(s, "HELD", "an-exposed-value")
	servertest.Do(s, api.ExposeSecret, control.SecretPackage{Name: "HELD", Package: "shop"})
	exposed := deliver(hook, `{"calls": [`+call(plain)+`]}`)

	for id, want := range map[string]domain.Effects{
		idle:    {},
		both:    {Hosts: map[string]int{bank: 2, plain: 2}, Secrets: []domain.SecretUse{{Name: "TOKEN", Revision: leaked, Hosts: []string{bank}}}},
		failed:  {Hosts: map[string]int{bank: 1}, Secrets: []domain.SecretUse{{Name: "TOKEN", Revision: replaced, Hosts: []string{bank}}}},
		exposed: {Hosts: map[string]int{plain: 1}, Secrets: []domain.SecretUse{{Name: "HELD", Revision: held, Exposed: true}}},
	} {
		if e := lastEventOf(s, id); !reflect.DeepEqual(*domain.EffectsOf(e.Data), want) {
			t.Errorf("want %+v in %s", want, e.Line)
		}
	}
	for _, c := range []struct {
		secret, host string
		want         []string
	}{
		{"TOKEN", "", []string{both, failed}},
		{fmt.Sprint("token@", leaked), "", []string{both}},
		{"", "http://" + plain, []string{both, onlyPlain, exposed}},
		{"", "127.0.0.1", []string{both, onlyPlain, failed, exposed}},
		{"TOKEN", plain, nil},
		{"HELD", plain, []string{exposed}},
		{"", "127.0.0.1:1", nil},
	} {
		if got := deliveriesIn(s, control.EventFilter{Secret: c.secret, Host: c.host}); !slices.Equal(got, c.want) {
			t.Errorf("%+v selects %v", c, got)
		}
	}
	if changes := events(s, control.EventFilter{Secret: "TOKEN", Actions: true}); len(changes) != 3 {
		t.Errorf("the secret was set twice and approved once: %+v", changes)
	}
	refuses(s, s.Local, api.ListEvents, control.EventFilter{Secret: "TOKEN@new"}, "TOKEN@42")
}

func TestADeliveryHasTheRevisionOfTheSecretThatVerifiedIt(t *testing.T) {
	s := servertest.Start(t)
	hook := openErrand(s, acked+signed)
	revisions := map[string]uint64{"the-previous-value": setSecret(s, "signing", "the-previous-value")}
	revisions["the-current-value"] = setSecret(s, "signing", "the-current-value")
	for value, revision := range revisions {
		want := []string{deliver(hook, `{}`, fromGitHub(value, value, `{}`)...)}
		if got := deliveriesIn(s, control.EventFilter{Secret: fmt.Sprint("signing@", revision)}); !slices.Equal(got, want) {
			t.Errorf("%s verified %v, not %v", value, got, want)
		}
	}
}

func TestARunThatIsCancelledStillSaysWhereItWent(t *testing.T) {
	s := servertest.Start(t)
	hook, reached := openErrand(s, acked), make(chan bool, 1)
	host := allowed(s, func(_ http.ResponseWriter, r *http.Request) {
		reached <- true
		<-r.Context().Done()
	})
	setSecret(s, "TOKEN", "the-leaked-value")
	servertest.Do(s, api.ApproveSecretHost, control.SecretHost{Name: "TOKEN", Host: host})
	hook.Post("", fmt.Sprintf(`{"calls": [{"url": "http://%s", "secret": "TOKEN"}]}`, host))
	<-reached
	id := servertest.Do(s, api.ListDeliveries, control.DeliveryFilter{}).Deliveries[0].ID
	servertest.Do(s, api.DismissDelivery, control.DeliveryRef{ID: id})
	if e := events(s, control.EventFilter{Secret: "TOKEN", Host: host})[0]; e.Type != "RunInterrupted" || e.Delivery != id {
		t.Errorf("the last use is %+v", e)
	}
	mustReplay(s)
}
