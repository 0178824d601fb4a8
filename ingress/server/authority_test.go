package server_test

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/mcp"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/projections/audit"
)

func clientWith(s *servertest.Server, token control.NewToken) (client *api.Client, id string) {
	info := servertest.Do(s, api.CreateToken, token)
	return &api.Client{URL: s.AdminURL, Token: info.Token}, info.ID
}

func TestAnAuditorTokenReadsTheLogAndNothingElse(t *testing.T) {
	s := servertest.Start(t)
	auditor, _ := clientWith(s, control.NewToken{Kind: domain.AuditorToken})
	paths := []string{mcp.Path}
	for _, route := range api.Operations() {
		paths = append(paths, api.Prefix+route.Name())
	}
	var open []string
	for _, path := range paths {
		response, err := servertest.Send(http.MethodPost, s.AdminURL+path, strings.NewReader("{}"), "Authorization", "Bearer "+auditor.Token)
		if testkit.OK(t, err); response.Status == http.StatusOK {
			open = append(open, strings.TrimPrefix(path, api.Prefix))
		} else if response.Status != http.StatusForbidden {
			t.Errorf("%s answered %d", path, response.Status)
		}
	}
	if slices.Sort(open); !slices.Equal(open, []string{"audit.checkpoint", "audit.events", "audit.export", "audit.key", "audit.log"}) {
		t.Errorf("an auditor can call %v", open)
	}

	servertest.Do(s, api.AddUser, control.UserRef{Name: "ann"})
	asAnn := *s.Local
	asAnn.User = "ann"
	anns, err := api.CreateToken.Call(t.Context(), &asAnn, control.NewToken{Kind: domain.AuditorToken})
	testkit.OK(t, err)
	annsAuditor := &api.Client{URL: s.AdminURL, Token: anns.Token}
	_, exportErr := api.ExportLog.Call(t.Context(), annsAuditor, control.ExportRange{})
	_, listErr := api.ListEvents.Call(t.Context(), annsAuditor, control.EventFilter{AllAccounts: true})
	if domain.CodeOf(exportErr) != domain.CodeForbidden || domain.CodeOf(listErr) != domain.CodeForbidden {
		t.Errorf("a user's auditor got %v and %v for other accounts' events", exportErr, listErr)
	}
	_, err = api.ListEvents.Call(t.Context(), auditor, control.EventFilter{AllAccounts: true})
	testkit.OK(t, err)
	s.CheckReplay()
}

func TestExportsAreEventsThatAFollowerCannotFlood(t *testing.T) {
	s := servertest.Start(t)
	auditor, _ := clientWith(s, control.NewToken{Kind: domain.AuditorToken})
	adds := func(client *api.Client, from uint64) uint64 {
		before := s.Store.Log.Durable()
		export, err := api.ExportLog.Call(t.Context(), client, control.ExportRange{From: from})
		testkit.OK(t, err)
		defer export.Close()
		_, err = io.Copy(io.Discard, export)
		testkit.OK(t, err)
		return s.Store.Log.Durable() - before
	}
	got := []uint64{adds(s.Local, 1), adds(s.Local, 2), adds(auditor, 2), adds(auditor, 3), adds(auditor, 1), adds(auditor, 1)}
	s.Advance(time.Hour)
	if got = append(got, adds(auditor, 3)); !slices.Equal(got, []uint64{1, 1, 1, 0, 1, 0, 1}) {
		t.Errorf("the exports added %v events", got)
	}
}

func TestNoActFollowsItsTokensRevocationAndTheNameOutlastsIt(t *testing.T) {
	s := servertest.Start(t)
	_, id := clientWith(s, control.NewToken{Name: "laptop"})
	// This is the caller of a request that was let in before the revocation.
	inFlight := control.Caller{Account: s.Operator, Actor: id, Kind: domain.OwnerToken}
	s.Publish(servertest.Probe(t, "p", `"name": "a"`))
	set := func() error {
		_, err := s.Control.Secrets.Set(t.Context(), inFlight, control.NewSecret{Name: "key", Value: "value"})
		return err
	}
	testkit.OK(t, set())
	servertest.Do(s, api.RevokeToken, control.TokenRef{ID: id})
	_, tryErr := s.Control.Deliveries.Try(t.Context(), inFlight, control.Trial{
		WebhookRef: control.WebhookRef{Package: "p", Webhook: "a"},
	})
	for _, err := range []error{set(), tryErr} {
		if domain.CodeOf(err) != domain.CodeUnauthorized {
			t.Errorf("a revoked token got %v", err)
		}
	}
	events := servertest.Do(s, api.ListEvents, control.EventFilter{Actor: "laptop"}).Events
	if len(events) != 1 || events[0].Who != "me, with the token laptop" || events[0].Actor != id {
		t.Errorf("%+v", events)
	}
	s.CheckReplay()
}

func TestNoDeliveryIsAcceptedOnASecretThatHasJustGone(t *testing.T) {
	s := servertest.Start(t)
	s.Publish(goldenPackage(t, "swap"))
	url := s.Mint("swap", "ack").URL
	done := make(chan struct{})
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
					_, _ = servertest.Send(http.MethodPost, url, strings.NewReader("1"), "X-Signature", goldenSignature("1"))
				}
			}
		})
	}
	for range 30 {
		servertest.Do(s, api.SetSecret, control.NewSecret{Name: "signing", Value: goldenSecret})
		servertest.Do(s, api.SetSecret, control.NewSecret{Name: "signing", Value: goldenSecret})
		servertest.Do(s, api.DeleteSecret, control.SecretRef{Name: "signing"})
		s.Advance(time.Minute)
	}
	close(done)
	senders.Wait()
	if report := s.CheckReplay(); report.Deliveries == 0 {
		t.Error("no delivery was accepted")
	}
}

func TestNoDeliveryIDIsIssuedTwiceThroughRestores(t *testing.T) {
	key := bytes.Repeat([]byte{7}, 32)
	original := servertest.Start(t, func(c *server.Config) { c.Store.MasterKey = key })
	original.Publish(servertest.Probe(t, "p", `"name": "a", "responseMode": "sync"`))
	path := strings.TrimPrefix(original.Mint("p", "a").URL, original.Origin.String())
	// deliver returns the id that history has, once it has seen that the export got the same.
	deliver := func(s *servertest.Server) string {
		response, err := servertest.Send(http.MethodPost, s.Origin.String()+path, strings.NewReader("{}"))
		testkit.OK(t, err)
		id := servertest.Do(s, api.ListDeliveries, control.DeliveryFilter{}).Deliveries[0].ID
		if !strings.Contains(response.Body, `"deliveryId":"`+id+`"`) {
			t.Errorf("%s ran as %s", id, response.Body)
		}
		return id
	}
	backedUp := deliver(original)
	var backup bytes.Buffer
	testkit.OK(t, original.Store.Backup(&backup))
	// A restore adds one event, so this puts the next delivery at the same position in all three logs.
	servertest.Do(original, api.GenerateSecret, control.NewSecret{Name: "lost"})
	issued := []string{deliver(original)}
	for range 2 {
		s := servertest.Start(t, func(c *server.Config) {
			c.Store.Dir, c.Store.MasterKey = filepath.Join(c.Store.Dir, "data"), key
			_, err := eventstore.Restore(bytes.NewReader(backup.Bytes()), c.Store, false)
			testkit.OK(t, err)
		})
		s.Restart()
		id := deliver(s)
		if slices.Contains(issued, id) || !strings.HasPrefix(id, issued[0]+"_") {
			t.Errorf("%s follows %v", id, issued)
		}
		for _, lost := range issued {
			if _, err := api.ShowDelivery.Call(t.Context(), s.Local, control.DeliveryRef{ID: lost}); domain.CodeOf(err) != domain.CodeNotFound {
				t.Errorf("the lost %s gave %v", lost, err)
			}
		}
		for _, kept := range []string{backedUp, strings.ToUpper(id)} {
			servertest.Do(s, api.ShowDelivery, control.DeliveryRef{ID: kept})
		}
		events := servertest.Do(s, api.ListEvents, control.EventFilter{Limit: 3}).Events
		if events[0].Delivery != id || !strings.Contains(events[0].Summary, id+" ") || events[2].Type != "BackupRestored" {
			t.Errorf("%+v", events)
		}
		s.CheckReplay()
		issued = append(issued, id)
	}
}

func TestALiveReplayFindsAModuleThatIsChangedOrMissing(t *testing.T) {
	s := servertest.Start(t)
	first := goldenPackage(t, "p")
	s.Publish(first)
	s.Publish(servertest.Probe(t, "p", `"name": "a"`))
	s.CheckReplay()
	file := filepath.Join(s.Config.Store.Dir, "modules", first.Programs["./swap"].Module)
	for _, c := range []struct {
		damage func() error
		want   string
	}{
		{func() error { return os.WriteFile(file, []byte("other"), 0o600) }, "a module of p, has been changed"},
		{func() error { return os.Remove(file) }, "a module of p, is missing"},
	} {
		testkit.OK(t, c.damage())
		report := s.Replay()
		if v := report.Violations; report.OK || len(v) != 1 || v[0].Rule != audit.RuleCode || !strings.HasSuffix(v[0].Message, c.want) {
			t.Errorf("%+v", v)
		}
	}
	servertest.Do(s, api.RemovePackage, control.PackageRemoval{Package: "p"})
	s.CheckReplay()
}
