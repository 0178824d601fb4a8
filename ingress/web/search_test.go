package web_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestSearchFindsIDsAndKeptText(t *testing.T) {
	s := servertest.Start(t)
	v, kept, plain := signedIn(s, "me"), s.NewHook(`"retainDays": 1`), s.NewHook("")
	send := func(hook servertest.Hook, suffix, body string, headers ...string) string {
		hook.Post(suffix, body, headers...)
		return hook.History()[0].ID
	}
	escaped := send(kept, "", `{"name": "Jos\u00e9", "site": "a\/b"}`)
	form := send(kept, "", "to=ann%40example.com", "Content-Type", "application/x-www-form-urlencoded")
	failed := send(plain, "?do=fail", `{"name": "JOSÉ"}`)
	gone := send(plain, "", `{"name": "José"}`, "Idempotency-Key", "evt_123")
	finds := func(query string, want ...string) page {
		t.Helper()
		p := v.get("/account/activity?" + query)
		for _, id := range want {
			p.has(`id="` + id + `"`)
		}
		if rows := strings.Count(p.Body, deliveryRow); rows != len(want) {
			t.Errorf("%s finds %d deliveries, want %v", query, rows, want)
		}
		return p
	}
	finds("q="+url.QueryEscape(" José "), escaped, failed).has("in 3 kept bodies. None is left")
	finds("q=a/b", escaped)
	finds("q=ann@example.com", form)
	finds("q=evt_123", gone)
	finds("q="+strings.ToUpper(gone), gone)
	finds("q=name&hook="+plain.Package, failed)
	finds("q=name&outcome=delivered", escaped)
	finds("q=nowhere").has("Nothing found")
	if searches := countEvents(s, "BodiesSearched"); searches != 8 {
		t.Errorf("8 searches made %d events", searches)
	}

	servertest.Do(s, api.AddUser, control.UserRef{Name: "other"})
	for _, text := range []string{"name", gone, "evt_123"} {
		signedIn(s, "other").get("/account/activity?q=" + text).has("in 0 kept bodies").lacks(deliveryRow)
	}
	s.Advance(25 * time.Hour)
	v.signIn("me", password)
	finds("q=name", failed).has("in 1 kept body")
}

func TestASearchSaysHowFarItLookedAndGoesOnFromThere(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook(`"retainDays": 1`)
	for i := range 30 {
		hook.Post("", fmt.Sprintf(`{"kind": "kind-%d"}`, i%3))
	}
	var want, found []string
	for i, d := range hook.History() {
		if i%3 == 0 {
			want = append(want, d.ID)
		}
	}
	query, bodies := control.SearchQuery{Text: "kind-2", DeliveryFilter: control.DeliveryFilter{Limit: 3}}, 0
	for {
		page := servertest.Do(s, api.SearchDeliveries, query)
		for _, d := range page.Deliveries.Deliveries {
			found = append(found, d.ID)
		}
		if bodies += page.Bodies; page.NextCursor == nil {
			break
		}
		if query.Cursor = *page.NextCursor; page.BackTo.IsZero() {
			t.Error("a search that stopped does not say where")
		}
	}
	if !slices.Equal(found, want) || bodies != 30 {
		t.Errorf("found %v in %d bodies, want %v in 30", found, bodies, want)
	}
}

func TestAnAgentGetsNothingOfBodiesOrStorage(t *testing.T) {
	s := servertest.Start(t)
	hook, ctx := s.NewHook(`"retainDays": 1`), t.Context()
	hook.Post("", "{}")
	owner, err := s.Control.Users.As("me", "local")
	testkit.OK(t, err)
	agent, key := owner.AsAgent(), control.StorageRef{Package: hook.Package, Key: "a"}
	servertest.Do(s, api.SetStorage, control.NewStoredValue{StorageRef: key, Value: []byte("1")})
	refused := func(_ any, err error) {
		t.Helper()
		if domain.CodeOf(err) != domain.CodeForbidden {
			t.Errorf("an agent got %v", err)
		}
	}
	refused(s.Control.Deliveries.Search(ctx, agent, control.SearchQuery{Text: "{"}))
	refused(s.Control.Deliveries.Request(ctx, agent, control.DeliveryRef{ID: hook.History()[0].ID}))
	refused(s.Control.Packages.ListStorage(ctx, agent, control.StorageQuery{Package: hook.Package}))
	refused(s.Control.Packages.GetStorage(ctx, agent, key))
	refused(s.Control.Packages.SetStorage(ctx, agent, control.NewStoredValue{StorageRef: key, Value: []byte("2")}))
	refused(s.Control.Packages.DeleteStorage(ctx, agent, control.StorageDeletion{StorageRef: key}))
}
