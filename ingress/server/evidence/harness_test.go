// Package evidence_test tests commitments, effects and erasure on the real server, with real guests.
package evidence_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/projections/audit"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// errand is an export that does what its body says.
const errand = `
import { packageStorage } from 'kody:runtime'
export default async function ({ request }: any) {
  const { log, store, remove, calls = [], fail, result = null } = request.json ?? {}
  if (log) console.log(log)
  for (const [key, value] of Object.entries(store ?? {})) await packageStorage().set(key, value)
  if (remove) await packageStorage().delete(remove)
  for (const { url, secret } of calls) {
    await fetch(url, { headers: secret ? { authorization: '{{secret:' + secret + '}}' } : {} }).catch(() => {})
  }
  if (fail) throw new Error(fail)
  return result
}`

const (
	waitedFor = `"responseMode": "sync", "retainDays": 1`
	acked     = `"responseMode": "ack"`
	signed    = `, "verification": {"type": "github", "secretName": "signing"}`
)

// openErrand publishes the errand as the package "shop", with a webhook "hook" that has those members, and mints that.
func openErrand(s *servertest.Server, members string) servertest.Hook {
	built, _ := buildtest.TypeScript(s.T, errand)
	pkg := control.BuiltFrom(built)
	pkg.Manifest = fmt.Appendf(nil, `{"name": "@me/shop", "exports": {%q: "./src/hook.ts"}, "kody": {"webhooks": [
		{"name": "hook", "export": %[1]q, "rateLimitPerMinute": 600, %s}]}}`, built.Manifest.Webhooks[0].Export, members)
	s.Publish(pkg)
	return s.Mint("shop", "hook")
}

// deliver posts a body, waits until it has an outcome, and returns its id.
func deliver(hook servertest.Hook, body string, headers ...string) string {
	hook.Post("", body, headers...)
	return hook.History()[0].ID
}

func fromGitHub(secret, id, body string) []string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return []string{"X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)), "X-GitHub-Delivery", id}
}

// setSecret returns the value's revision.
func setSecret(s *servertest.Server, name, value string) uint64 {
	servertest.Do(s, api.SetSecret, control.NewSecret{Name: name, Value: value, KeepPreviousSeconds: 3600})
	return events(s, control.EventFilter{Types: []string{"SecretSet"}})[0].Position
}

// allowed starts a mock, allows it to the package, and returns its host.
func allowed(s *servertest.Server, answer http.HandlerFunc) string {
	mock := httptest.NewServer(answer)
	s.T.Cleanup(mock.Close)
	servertest.Do(s, api.AllowHost, control.PackageHost{Package: "shop", Host: mock.URL})
	return mock.Listener.Addr().String()
}

func sayNothing(http.ResponseWriter, *http.Request) {}

func events(s *servertest.Server, filter control.EventFilter) []control.EventInfo {
	filter.Limit = control.MaxPageSize
	return servertest.Do(s, api.ListEvents, filter).Events
}

func show(s *servertest.Server, id string) control.DeliveryDetail {
	return servertest.Do(s, api.ShowDelivery, control.DeliveryRef{ID: id})
}

func opening(id string, part domain.Part, content string) control.ReceiptRequest {
	return control.ReceiptRequest{ID: id, SHA256: map[domain.Part]string{part: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}}
}

func verify(s *servertest.Server, receipt audit.Receipt) (*audit.Proved, error) {
	key, err := tree.ParseKey(servertest.Do(s, api.AuditKey, control.None{}).Key)
	testkit.OK(s.T, err)
	text, err := json.Marshal(receipt)
	testkit.OK(s.T, err)
	return audit.VerifyReceipt(bytes.NewReader(text), key)
}

// prove opens a commitment, and checks the receipt as someone else would.
func prove(s *servertest.Server, id string, part domain.Part, content string) *audit.Proved {
	s.T.Helper()
	proved, err := verify(s, servertest.Do(s, api.DeliveryReceipt, opening(id, part, content)))
	testkit.OK(s.T, err)
	_, err = proved.Check(part, sha256.Sum256([]byte(content)))
	testkit.OK(s.T, err)
	return proved
}

func replay(s *servertest.Server) (report audit.Report) {
	testkit.OK(s.T, api.ReplayLog.Each(s.T.Context(), s.Local, control.ReplayOptions{}, func(p control.ReplayProgress) error {
		if p.Report != nil {
			report = *p.Report
		}
		return nil
	}))
	return report
}

func mustReplay(s *servertest.Server) {
	s.T.Helper()
	if report := replay(s); !report.OK || !report.VaultChecked {
		s.T.Errorf("the replay gave %+v", report)
	}
}

func refuses[In, Out any](s *servertest.Server, client *api.Client, operation api.Operation[In, Out], in In, want string) {
	s.T.Helper()
	if _, err := operation.Call(s.T.Context(), client, in); !strings.Contains(fmt.Sprint(err), want) {
		s.T.Errorf("%s: got %v, want %q", operation.Name(), err, want)
	}
}

func agentOf(s *servertest.Server) *api.Client {
	token := servertest.Do(s, api.CreateToken, control.NewToken{Kind: domain.AgentToken})
	return &api.Client{URL: s.AdminURL, Token: token.Token}
}
