package forwarding

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/delivery"
)

func TestTheBodyGoesByteForByte(t *testing.T) {
	t.Parallel()
	to := newService(t)
	r := newRelay(t, `"methods": ["POST", "PUT"], "headers": ["x-acme-*", "host"], `+forward(to.as("to")), to)
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	fmt.Fprint(zipper, `{"a": 1}`)
	testkit.OK(t, zipper.Close())
	sends := []struct{ body, header, value string }{
		{zipped.String(), "Content-Encoding", "gzip"},
		{"\xff\xfe{\x00}\x00", "Content-Type", "application/json; charset=utf-16"},
		{"--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n--b--\r\n", "Content-Type", "multipart/form-data; boundary=b"},
		{`{"hook": {"url": "` + r.URL + `"}}`, "X-GitHub-Event", "ping"},
		{"", "X-Acme-Topic", "empty"},
	}
	var bodies []string
	for _, send := range sends {
		r.Post("", send.body, send.header, send.value, "Cookie", "a=b", "Authorization", "Bearer theirs", "X-Other", "1")
		bodies = append(bodies, send.body)
	}
	to.awaitTaken(bodies...)
	for i, request := range to.requests() {
		withheld := request.Header.Get("Cookie") + request.Header.Get("Authorization") + request.Header.Get("X-Other")
		if request.Header.Get(sends[i].header) != sends[i].value || withheld != "" || request.Host != to.host() {
			t.Errorf("request %d has %v", i, request.Header)
		}
	}
	_, err := servertest.Send(http.MethodPut, r.URL+"?b=2&a=1&a=%26", strings.NewReader("put"))
	testkit.OK(t, err)
	to.awaitTaken(append(bodies, "put")...)
	if last := to.requests()[len(bodies)]; last.Method != http.MethodPut || last.RequestURI != "/in?a=1&a=%26&b=2" {
		t.Errorf("got %s %s", last.Method, last.RequestURI)
	}
}

func TestADestinationGetsTheWholeBodyBesideAnExportOfParams(t *testing.T) {
	t.Parallel()
	to := newService(t)
	r := newRelay(t, `"export", "inputMode": "params", `+forward(to.as("to")), to)
	const body = ` {"params": {"a": 1}, "idempotencyKey": "k"} `
	r.send(body, body)
	var outcomes []domain.Outcome
	for _, d := range r.History() {
		outcomes = append(outcomes, d.Outcome)
	}
	if to.awaitTaken(body); !slices.Equal(outcomes, []domain.Outcome{domain.Duplicate, domain.Delivered, domain.Delivered}) {
		t.Errorf("got %v", outcomes)
	}
}

func TestWhenChoosesDestinations(t *testing.T) {
	t.Parallel()
	main, tags := newService(t), newService(t)
	r := newRelay(t, forward(
		main.as("main", `"when": {"header:X-GitHub-Event": ["push"], "field:/ref": ["refs/heads/main"]}`),
		tags.as("tags", `"when": {"field:/ref": "refs/tags/*", "field:/deleted": false}`),
	), main, tags)
	const onMain, tagged = `{"ref": "refs/heads/main"}`, `{"ref": "refs/tags/v1", "deleted": false}`
	r.Post("", onMain, "X-GitHub-Event", "create")
	r.Post("", `{"ref": "refs/tags/v0", "deleted": true}`, "X-GitHub-Event", "push")
	r.Post("", onMain, "X-GitHub-Event", "push", "Idempotency-Key", "once")
	r.Post("", onMain, "X-GitHub-Event", "push", "Idempotency-Key", "once")
	r.Post("", tagged, "X-GitHub-Event", "push")
	var rows []string
	history := r.History()
	for _, d := range slices.Backward(history) {
		rows = append(rows, strings.TrimSpace(string(d.Outcome)+" "+d.Destination))
	}
	want := []string{"skipped", "skipped", "forwarded", "delivered main", "duplicate", "forwarded", "delivered tags"}
	if !slices.Equal(rows, want) || history[0].CausedBy != history[1].ID || !slices.Equal(history[1].Forwards, []string{history[0].ID}) {
		t.Errorf("got %q, and the last two are %+v and %+v", rows, history[1], history[0])
	}
	main.awaitTaken(onMain)
	tags.awaitTaken(tagged)
	r.CheckReplay()
}

func TestOnlyTheManifestsPlaceholdersAreFilled(t *testing.T) {
	t.Parallel()
	const value, placeholder = "a-value-that-is-secret", "{{secret:token}}"
	to := newService(t)
	to.answerWith(http.StatusUnauthorized)
	r := newRelay(t, `"headers": ["hookwell-*", "x-team"], `+forward(fmt.Sprintf(`{"name": "to", "url": "%s/in?key=%s", "signingSecretName": "ours",
		"headers": {"Authorization": "Bearer %[2]s", "X-Team": "ours"}}`, to.URL, placeholder)))
	r.Post("?key=theirs&q="+placeholder, placeholder, "X-Request-Id", placeholder, "Authorization", "theirs", "X-Team", "theirs",
		"Webhook-Id", "theirs", "Webhook-Signature", "v1,theirs", "Hookwell-Delivery", "theirs")

	// Each command that it waits for lets it go on to the next, and nothing is sent before the last.
	if needs := r.destination("to").Needs; len(needs) != 4 || needs[0] != "hookwell package allow relay "+to.host() {
		t.Errorf("it needs %q", needs)
	}
	ours, err := standardwebhooks.NewWebhook(servertest.Do(r.Server, api.GenerateSecret, control.NewSecret{Name: "ours"}).Value)
	testkit.OK(t, err)
	awaitLastRun := func(text string) (run control.Run) {
		testkit.Eventually(t, text, func() bool {
			runs := servertest.Do(r.Server, api.ShowDelivery, control.DeliveryRef{ID: r.forwards("to")[0].ID}).Runs
			if len(runs) > 0 {
				run = runs[len(runs)-1]
			}
			return strings.Contains(run.Detail, text)
		})
		return run
	}
	awaitLastRun("is not an allowed host")
	r.allow(to)
	awaitLastRun("the secret token is not set")
	servertest.Do(r.Server, api.SetSecret, control.NewSecret{Name: "token", Value: value})
	if awaitLastRun("the secret token is not approved"); len(to.requests()) > 0 || r.destination("to").State != delivery.DestinationBlocked {
		t.Fatal("it is not blocked")
	}
	servertest.Do(r.Server, api.ApproveSecretHost, control.SecretHost{Name: "token", Host: to.host(), In: []string{"headers", "url", "body"}})
	if run := awaitLastRun("answered 401"); !strings.HasPrefix(run.Logs, "you sent Bearer ") || strings.Contains(run.Logs, value) {
		t.Errorf("the answer is kept as %q", run.Logs)
	}

	request := to.requests()[0]
	testkit.OK(t, ours.Verify([]byte(placeholder), request.Header))
	got := []string{
		request.body, request.URL.Query().Get("q"), request.Header.Get("X-Request-Id"), strings.Join(request.URL.Query()["key"], " "),
		request.Header.Get("Authorization"), request.Header.Get("X-Team"), request.Header.Get("Hookwell-Delivery"),
	}
	want := []string{placeholder, placeholder, placeholder, value, "Bearer " + value, "ours", r.forwards("to")[0].ID}
	if !slices.Equal(got, want) || strings.Contains(fmt.Sprint(request.Header), "theirs") {
		t.Errorf("got %q, and the headers %v", got, request.Header)
	}
}

func TestBothValuesSignWhileASecretIsReplaced(t *testing.T) {
	t.Parallel()
	to := newService(t)
	r := newRelay(t, forward(to.as("to", `"signingSecretName": "ours"`)), to)
	old := servertest.Do(r.Server, api.GenerateSecret, control.NewSecret{Name: "ours"})
	current := servertest.Do(r.Server, api.GenerateSecret, control.NewSecret{Name: "ours", KeepPreviousSeconds: 3600})
	r.send("{}")
	to.awaitTaken("{}")
	for _, secret := range []string{old.Value, current.Value} {
		verifier, err := standardwebhooks.NewWebhook(secret)
		testkit.OK(t, err)
		testkit.OK(t, verifier.Verify([]byte("{}"), to.requests()[0].Header))
	}
}

func TestASendersTokenIsNotPassedOn(t *testing.T) {
	t.Parallel()
	const token = "a-token-that-is-secret"
	to := newService(t)
	r := newRelay(t, `"verification": {"type": "microsoft-graph", "secretName": "token"}, `+forward(to.as("to")), to)
	servertest.Do(r.Server, api.SetSecret, control.NewSecret{Name: "token", Value: token})
	r.send(`{"value": [{"clientState": "` + token + `"}]}`)
	r.History()
	if taken := to.taken(); len(taken) != 1 || strings.Contains(taken[0], token) {
		t.Errorf("got %q", taken)
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	t.Parallel()
	to, elsewhere := newService(t), newService(t)
	to.answerBy(func(w http.ResponseWriter, _ *http.Request, _ string) int {
		w.Header().Set("Location", elsewhere.URL)
		return http.StatusFound
	})
	r := newRelay(t, forward(to.as("to")), to, elsewhere)
	r.send("1")
	if down := r.awaitState("to", delivery.DestinationDown); !strings.Contains(down.Fault, "redirect") || len(elsewhere.requests()) > 0 {
		t.Errorf("got %+v", down)
	}
}

func TestAnotherPackageCannotHaveItsRequestsSigned(t *testing.T) {
	t.Parallel()
	r := newRelay(t, `"verification": {"type": "standard-webhooks", "secretName": "theirs"}, `+
		forward(`{"name": "box", "pull": true, "signingSecretName": "ours"}`))
	for name, refused := range map[string]bool{"ours": true, "theirs": true, "its-own": false} {
		const form = `{"name": "@other/x", "kody": {"webhooks": [{"name": "x", "forward": [{"name": "x", "pull": true, "signingSecretName": %q}]}]}}`
		_, err := api.Publish.Call(t.Context(), r.Local, control.Built{Manifest: fmt.Appendf(nil, form, name)})
		if refused != (err != nil) || refused && domain.CodeOf(err) != domain.CodeConflict {
			t.Errorf("%s: %v", name, err)
		}
	}
}
