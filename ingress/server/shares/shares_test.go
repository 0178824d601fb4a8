// These tests run the real server with two accounts, of which one takes all that it can.
package shares

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// account is a user other than the operator, who is the well-behaved one.
type account struct {
	*servertest.Server
	client *api.Client
}

const greedy = "greedy"

func addGreedy(s *servertest.Server) account {
	servertest.Do(s, api.AddUser, control.UserRef{Name: greedy})
	return account{s, &api.Client{URL: s.Local.URL, Token: s.Local.Token, User: greedy}}
}

func do[In, Out any](a account, operation api.Operation[In, Out], in In) Out {
	a.T.Helper()
	out, err := operation.Call(a.T.Context(), a.client, in)
	testkit.OK(a.T, err)
	return out
}

// built returns a package of one guest with two webhooks, ack and sync, and any more that are declared.
func built(t testing.TB, name, guest string, more ...string) control.Built {
	const members = `"export": "./it", "inputMode": "params", "rateLimitPerMinute": 600`
	module := guesttest.Build(t, guest)
	hash := domain.ModuleHash(module)
	webhooks := append(more, `{"name": "ack", `+members+`}`, `{"name": "sync", "responseMode": "sync", `+members+`}`)
	return control.Built{
		Manifest: fmt.Appendf(nil, `{"name": "@me/%s", "exports": {"./it": "./it.wasm"}, "kody": {"webhooks": [%s]}}`,
			name, strings.Join(webhooks, ", ")),
		Programs: map[string]domain.Program{"./it": {Module: hash}},
		Blobs:    map[string][]byte{hash: module},
	}
}

// errands publishes testdata/guests/errand, and returns its URLs.
func (a account) errands(name string) (ack, sync string) {
	do(a, api.Publish, built(a.T, name, "guests/errand"))
	url := func(webhook string) string {
		ref := control.WebhookRef{Package: name, Webhook: webhook}
		do(a, api.MintWebhook, ref)
		return do(a, api.RevealWebhook, ref).URL
	}
	return url("ack"), url("sync")
}

func operator(s *servertest.Server) account { return account{s, s.Local} }

func (a account) post(url, body string, headers ...string) servertest.Response {
	response, err := servertest.Send(http.MethodPost, url, strings.NewReader(body), headers...)
	if err != nil {
		a.T.Error(err)
	}
	return response
}

func (a account) expect(status int, url, body string, headers ...string) servertest.Response {
	a.T.Helper()
	got := a.post(url, body, headers...)
	if got.Status != status {
		a.T.Errorf("%.100s got %d %.200s, want %d", body, got.Status, got.Body, status)
	}
	return got
}

func (a account) disk() control.DiskInfo {
	for _, user := range servertest.Do(a.Server, api.ListUsers, control.None{}).Users {
		if user.Name == greedy {
			return user.Disk
		}
	}
	return control.DiskInfo{}
}

func (a account) drain() {
	testkit.Eventually(a.T, "no delivery is queued", func() bool {
		filter := control.DeliveryFilter{Outcomes: []domain.Outcome{domain.Queued}, Limit: 1}
		return len(do(a, api.ListDeliveries, filter).Deliveries) == 0
	})
}
