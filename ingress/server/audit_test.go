package server_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/kv"
	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/projections/audit"
	"github.com/hookwell/hookwell/projections/logtest"
)

// startOnMadeUpLog starts a server with two accounts and a history, and returns a client of the second.
func startOnMadeUpLog(t *testing.T, deliveries int) (*servertest.Server, *api.Client) {
	s := servertest.Start(t, func(c *server.Config) {
		testkit.OK(t, logtest.FillDir(c.Store.Dir, logtest.Plan{Deliveries: deliveries, Accounts: 2}))
	})
	return s, &api.Client{URL: s.Local.URL, Token: s.Local.Token, User: "user-2"}
}

func exportOf(client *api.Client) ([]byte, error) {
	export, err := api.ExportLog.Call(context.Background(), client, control.ExportRange{})
	if err != nil {
		return nil, err
	}
	defer export.Close()
	return io.ReadAll(export)
}

func replayOf(client *api.Client) (report audit.Report, err error) {
	err = api.ReplayLog.Each(context.Background(), client, control.ReplayOptions{}, func(p control.ReplayProgress) error {
		if p.Report != nil {
			report = *p.Report
		}
		return nil
	})
	return report, err
}

func TestEventsAreListedAsAScanOfTheLogWouldListThem(t *testing.T) {
	s, _ := startOnMadeUpLog(t, 1500)
	removed := servertest.Do(s, api.ShowPackage, control.PackageRef{Package: "package-2"}).PackageID
	servertest.Do(s, api.RemovePackage, control.PackageRemoval{Package: removed, Force: true})
	all, err := s.Store.Log.Events(1, 10_000)
	testkit.OK(t, err)
	since, until := all[900].Time, all[2000].Time
	for name, c := range map[string]struct {
		filter control.EventFilter
		wants  func(e *domain.Event) bool
	}{
		"own":     {control.EventFilter{}, func(*domain.Event) bool { return true }},
		"all":     {control.EventFilter{AllAccounts: true, Actor: "web"}, func(e *domain.Event) bool { return e.Actor == "web" }},
		"period":  {control.EventFilter{Since: since, Until: until}, func(e *domain.Event) bool { return !e.Time.Before(since) && e.Time.Before(until) }},
		"type":    {control.EventFilter{Types: []string{"urlrevealed", "DeliveryRejected"}}, func(e *domain.Event) bool { return e.Type() == "URLRevealed" || e.Type() == "DeliveryRejected" }},
		"actor":   {control.EventFilter{Actor: "local", Since: since}, func(e *domain.Event) bool { return e.Actor == "local" && !e.Time.Before(since) }},
		"package": {control.EventFilter{Package: "Package-2"}, func(e *domain.Event) bool { return bytes.Contains(e.Line, []byte(removed)) }},
		"actions": {control.EventFilter{Actions: true}, func(e *domain.Event) bool { return e.Actor != "" || e.Type() == "AccountCreated" }},
	} {
		var want, paged, streamed []uint64
		for _, e := range slices.Backward(all) {
			if (c.filter.AllAccounts || e.Account == s.Operator.ID) && c.wants(e) {
				want = append(want, e.Position)
			}
		}
		add := func(to *[]uint64, page control.Events) {
			for _, e := range page.Events {
				*to = append(*to, e.Position)
			}
		}
		testkit.OK(t, api.StreamEvents.Each(t.Context(), s.Local, c.filter, func(page control.Events) error {
			add(&streamed, page)
			return nil
		}))
		for c.filter.Limit = 1 + len(want)/7; ; {
			page := servertest.Do(s, api.ListEvents, c.filter)
			if add(&paged, page); page.NextCursor == nil {
				break
			}
			c.filter.Cursor = *page.NextCursor
		}
		if len(want) == 0 || !slices.Equal(paged, want) || !slices.Equal(streamed, want) {
			t.Errorf("%s: %d paged and %d streamed, of %d", name, len(paged), len(streamed), len(want))
		}
	}
	for _, bad := range []control.EventFilter{{Types: []string{"Revealed"}}, {Cursor: "x"}, {Limit: 1001}, {Package: "never"}} {
		if _, err := api.ListEvents.Call(t.Context(), s.Local, bad); err == nil || domain.CodeOf(err) == domain.CodeInternal {
			t.Errorf("%+v: %v", bad, err)
		}
	}
}

func TestOnlyTheOperatorAuditsOtherAccounts(t *testing.T) {
	s, user := startOnMadeUpLog(t, 50)
	agent := &api.Client{URL: s.AdminURL, Token: servertest.Do(s, api.CreateToken, control.NewToken{Kind: domain.AgentToken}).Token}
	for _, client := range []*api.Client{user, agent} {
		_, exportErr := exportOf(client)
		_, replayErr := replayOf(client)
		_, listErr := api.ListEvents.Call(t.Context(), client, control.EventFilter{AllAccounts: true})
		for _, err := range []error{exportErr, replayErr, listErr} {
			if domain.CodeOf(err) != domain.CodeForbidden {
				t.Errorf("got %v", err)
			}
		}
	}
	mine := control.DeliveryRef{ID: newest(s).ID}
	if _, err := api.DeliveryReceipt.Call(t.Context(), user, control.ReceiptRequest{ID: mine.ID}); domain.CodeOf(err) != domain.CodeNotFound {
		t.Errorf("a receipt of another's delivery: %v", err)
	}
	for client, want := range map[*api.Client]domain.Code{user: domain.CodeNotFound, agent: domain.CodeForbidden} {
		if _, err := api.Recordings.Call(t.Context(), client, control.RerunFilter{ID: mine.ID}); domain.CodeOf(err) != want {
			t.Errorf("a recording: %v, want %s", err, want)
		}
	}
	theirs := control.EventFilter{Package: newest(s).PackageID}
	if page, err := api.ListEvents.Call(t.Context(), user, theirs); err != nil || len(page.Events) > 0 {
		t.Errorf("the events of another's package: %+v, %v", page, err)
	}
}

func TestABusyServerExportsAndReplaysItsLog(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook(`"rateLimitPerMinute": 20, "retainDays": 1, "retry": {"maxAttempts": 2}, "replay": {"deliveryIdHeader": "x-id"}`)
	orders := s.NewHook(`"responseMode": "sync", "rateLimitPerMinute": 600`)
	key, err := tree.ParseKey(servertest.Do(s, api.AuditKey, control.None{}).Key)
	testkit.OK(t, err)
	loading, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	load.Go(func() {
		for i := 0; loading.Err() == nil && i < 5000; i++ {
			hook.Post([]string{"", "?do=fail", ""}[i%3], "a-private-body", "x-id", fmt.Sprint(i%17))
			orders.Post("", fmt.Sprint(i%2), "Idempotency-Key", fmt.Sprint(i/3))
			s.Advance(time.Second)
		}
	})
	var kept []tree.Checkpoint
	for round := range 5 {
		from := s.Store.Log.Durable()
		testkit.Eventually(t, "the log has grown", func() bool { return s.Store.Log.Durable() > from+40 })
		servertest.Do(s, api.RetryDeliveries, control.DeliveryFilter{Package: hook.Package})
		if round == 2 {
			servertest.Do(s, api.RotateWebhook, control.Rotation{WebhookRef: hook.WebhookRef})
		}
		report, err := replayOf(s.Local)
		if testkit.OK(t, err); !report.OK || report.Events < from {
			t.Fatalf("%+v", report)
		}
		export, err := exportOf(s.Local)
		testkit.OK(t, err)
		verified, err := audit.Verify(bytes.NewReader(export), key, kept...)
		testkit.OK(t, err)
		kept = append(kept, verified.Checkpoint)
		for _, secret := range []string{"a-private-body", hook.URL[strings.LastIndex(hook.URL, "/")+1:]} {
			if bytes.Contains(export, []byte(secret)) {
				t.Errorf("the export holds %s", secret)
			}
		}
	}
}

func TestReplayFindsTheQueuedDeliveriesOnTheServer(t *testing.T) {
	var held gate
	s := servertest.Start(t, held.install)
	hook := s.NewHook("")
	hook.Post("", "")
	hook.Post("", strings.Repeat("x", 100_000))
	report, err := replayOf(s.Local)
	if testkit.OK(t, err); !report.OK || report.Queued != 2 {
		t.Errorf("%+v", report)
	}
}

func TestAStreamThatFailsMidwayNeverPassesForWhole(t *testing.T) {
	s, _ := startOnMadeUpLog(t, 1500)
	testkit.OK(t, s.Store.Submit(func(tx *eventstore.Tx) error {
		tx.Rows().Set(kv.Key{'e'}.Number(2500), []byte("{}"))
		return nil
	}))
	part, err := exportOf(s.Local)
	if len(part) == 0 || domain.CodeOf(err) != domain.CodeConflict || !strings.Contains(err.Error(), "event 2500 is not the one") {
		t.Errorf("after %d bytes: %v", len(part), err)
	}
	if response, err := servertest.Send(http.MethodPost, s.Local.URL+api.Prefix+api.ExportLog.Name(), nil, "Authorization", "Bearer "+s.Local.Token); err == nil {
		t.Errorf("a client without trailers read %d bytes to a clean end", len(response.Body))
	}
	if _, err := replayOf(s.Local); err == nil || !strings.Contains(err.Error(), "event 2500 is not the one") {
		t.Errorf("the replay: %v", err)
	}
}
