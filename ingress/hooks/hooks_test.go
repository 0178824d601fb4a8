package hooks_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/content"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/projections/history"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const (
	sync600 = `"responseMode": "sync", "rateLimitPerMinute": 600`
	github  = `"verification": {"type": "hmac-sha256", "header": "x-hub-signature-256", "secretName": "signing", "encoding": "hex", "prefix": "sha256="}`
	byID    = `"replay": {"deliveryIdHeader": "X-GitHub-Delivery"}`
)

// input is what the probe echoes.
type input struct {
	Webhook struct {
		PackageKodyID, Name, ReceivedAt, DeliveryID string
		Attempt                                     int
	}
	Request struct {
		Method            string
		ContentType       *string
		Headers           map[string]string
		Query, Form       map[string]string
		QueryAll, FormAll map[string][]string
		Files             []content.File
		Body              string
		BodyBase64        []byte
		JSON              json.RawMessage
	}
}

func echoed(t *testing.T, got servertest.Response) (in input) {
	t.Helper()
	if err := json.Unmarshal([]byte(got.Body), &in); got.Status != 200 || err != nil {
		t.Fatalf("got %d %.200s (%v)", got.Status, got.Body, err)
	}
	return in
}

func wantStatus(t *testing.T, got servertest.Response, status int) {
	t.Helper()
	if got.Status != status || got.Header.Get("Cache-Control") != "no-store" {
		t.Fatalf("got %d %.200s with %v, want %d", got.Status, got.Body, got.Header, status)
	}
}

func wantRefusal(t *testing.T, got servertest.Response, status int, code string) {
	t.Helper()
	wantStatus(t, got, status)
	var body struct {
		OK    *bool
		Error struct{ Code, Message string }
	}
	if err := json.Unmarshal([]byte(got.Body), &body); err != nil || body.OK == nil || *body.OK || body.Error.Code != code || body.Error.Message == "" {
		t.Fatalf("got %s, want the error %s", got.Body, code)
	}
}

// wantHistory compares a hook's history, oldest first, with rows of the form "outcome" or "outcome:error".
func wantHistory(t *testing.T, hook servertest.Hook, want ...string) []*history.Delivery {
	t.Helper()
	rows := hook.History()
	got := make([]string, len(rows))
	for i, row := range rows {
		text := string(row.Outcome)
		if row.Error != nil && row.Outcome != domain.RateLimited {
			text += ":" + *row.Error
		}
		got[len(rows)-1-i] = text
	}
	if strings.Join(got, " ") != strings.Join(want, " ") {
		t.Fatalf("history is %v, want %v", got, want)
	}
	return rows
}

func setSecret(s *servertest.Server, value string) {
	servertest.Do(s, api.SetSecret, control.NewSecret{Name: "signing", Value: value})
}

func do(action, with string) string { return "?do=" + action + "&with=" + url.QueryEscape(with) }

// together releases n calls at once, and counts their answers by status.
func together(n int, call func() servertest.Response) map[int]int {
	var mu sync.Mutex
	var calls sync.WaitGroup
	statuses, start := map[int]int{}, make(chan struct{})
	for range n {
		calls.Go(func() {
			<-start
			got := call()
			mu.Lock()
			defer mu.Unlock()
			statuses[got.Status]++
		})
	}
	close(start)
	calls.Wait()
	return statuses
}
