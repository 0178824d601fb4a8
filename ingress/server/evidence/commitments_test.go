package evidence_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"regexp"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestACommitmentOpensForItsContentAloneAlsoOnceThatIsGone(t *testing.T) {
	s := servertest.Start(t)
	hook := openErrand(s, acked)
	const body = `{"result": {"total": 12}, "store": {"b": 2, "a": "x"}}`
	first, twin := deliver(hook, body), deliver(hook, body)
	removal := deliver(hook, `{"remove": "a"}`)
	refuses(s, s.Local, api.DeliveryRequest, control.DeliveryRef{ID: first}, "was not kept")
	servertest.Do(s, api.RemovePackage, control.PackageRemoval{Package: "shop"})
	s.Restart()

	proved := prove(s, first, domain.PartBody, body)
	prove(s, first, domain.PartResult, `{"total":12}`)
	prove(s, first, domain.PartWrites, "set 1 3\na\n\"x\"\nset 1 1\nb\n2\n")
	prove(s, removal, domain.PartWrites, "delete 1\na\n")
	if published := proved.Published[0].Data.(*domain.PackagePublished); published.Webhook("hook") == nil || len(published.Programs) != 1 {
		t.Errorf("the receipt proves %s", proved.Published[0].Line)
	}
	refuses(s, s.Local, api.DeliveryReceipt, opening(first, domain.PartBody, body+"\n"), "not the body")
	refuses(s, s.Local, api.DeliveryReceipt, opening(first, domain.PartResult, body), "not the result")
	refuses(s, s.Local, api.DeliveryReceipt, opening(first, "logs", body), "has no commitment")
	refuses(s, agentOf(s), api.DeliveryReceipt, opening(first, domain.PartBody, body), "an agent cannot")

	// Nothing that stands for the twin's equal body, result and writes is equal, and the first's salt does not open it.
	other := prove(s, twin, domain.PartBody, body)
	for i, members := range [][]string{{"body_commitment", "request_tag"}, {"result_commitment", "writes_commitment"}} {
		for _, member := range members {
			if path := "data." + member; gjson.GetBytes(proved.Events[i].Line, path).Str == gjson.GetBytes(other.Events[i].Line, path).Str {
				t.Errorf("two deliveries have the same %s", member)
			}
		}
	}
	other.Openings[0].Salt = proved.Openings[0].Salt
	if _, err := other.Check(domain.PartBody, sha256.Sum256([]byte(body))); err == nil {
		t.Error("one delivery's salt opens another's commitment")
	}
	mustReplay(s)
}

func TestTheCommitmentIsToTheBytesThatArrived(t *testing.T) {
	s := servertest.Start(t)
	hook := openErrand(s, waitedFor)
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err := io.WriteString(writer, `{"result": 1}`)
	testkit.OK(t, errors.Join(err, writer.Close()))
	quoting := fmt.Sprintf(`{"url": %q}`, hook.URL)
	for _, c := range []struct {
		sent, encoding string
		asSent         bool
	}{{zipped.String(), "gzip", false}, {quoting, "", false}, {"", "", true}, {"\xff\x00", "", true}} {
		id := deliver(hook, c.sent, "Content-Encoding", c.encoding)
		prove(s, id, domain.PartBody, c.sent)
		kept := servertest.Do(s, api.DeliveryRequest, control.DeliveryRef{ID: id})
		if kept.AsSent != c.asSent || (string(kept.Body) == c.sent) != c.asSent {
			t.Errorf("%q is kept as %q, and as sent: %t", c.sent, kept.Body, kept.AsSent)
		}
	}
	if reads := events(s, control.EventFilter{Types: []string{"BodyRead"}}); len(reads) != 4 {
		t.Errorf("4 reads left %d events", len(reads))
	}
	refuses(s, agentOf(s), api.DeliveryRequest, control.DeliveryRef{ID: hook.History()[0].ID}, "an agent cannot")
	mustReplay(s)
}

func TestAReceiptIsRefusedWithAnotherVersionOrNone(t *testing.T) {
	s := servertest.Start(t)
	old := deliver(openErrand(s, acked), `{}`)
	receipt := control.ReceiptRequest{ID: deliver(openErrand(s, waitedFor), `{}`)}
	first, second := servertest.Do(s, api.DeliveryReceipt, control.ReceiptRequest{ID: old}), servertest.Do(s, api.DeliveryReceipt, receipt)
	if first.Checkpoint != second.Checkpoint {
		t.Fatal("the two receipts must share a checkpoint, or the proofs alone would refuse the swap")
	}
	for range 2 {
		first.Published, second.Published = second.Published, nil
		if _, err := verify(s, first); err == nil || err.Error() != "the versions in the receipt are not those that its events name" {
			t.Errorf("with %d versions: %v", len(first.Published), err)
		}
	}
}

func TestASendersIDFindsItsDeliveriesAndTheirBodies(t *testing.T) {
	s := servertest.Start(t)
	hook := openErrand(s, acked+signed)
	setSecret(s, "signing", "the-signing-secret")
	post := func(id, body string) string {
		return deliver(hook, body, fromGitHub("the-signing-secret", id, body)...)
	}
	first, same, differing := post("evt_123", `{"n":1}`), post("evt_123", `{"n":1}`), post("evt_123", `{"n":2}`)
	post("evt_1234", `{}`)
	find := func(filter control.DeliveryFilter) (found string) {
		for _, d := range servertest.Do(s, api.ListDeliveries, filter).Deliveries {
			found += fmt.Sprint(d.ID, " ", d.BodyDiffers, ";")
		}
		return found
	}
	all := fmt.Sprintf("%s true;%s false;%s false;", differing, same, first)
	for want, filter := range map[string]control.DeliveryFilter{
		all:               {SenderID: "evt_123", Package: "shop", Webhook: "hook"},
		first + " false;": {SenderID: "evt_123", Outcomes: []domain.Outcome{domain.Delivered}},
		same + " false;":  {SenderID: "evt_123", Limit: 1, Cursor: differing},
		"":                {SenderID: "evt_12"},
	} {
		if got := find(filter); got != want {
			t.Errorf("%+v finds %q, not %q", filter, got, want)
		}
	}
	prove(s, differing, domain.PartBody, `{"n":2}`)
	servertest.Do(s, api.RemovePackage, control.PackageRemoval{Package: "shop"})
	if got := find(control.DeliveryFilter{SenderID: "evt_123"}); got != all {
		t.Errorf("once the package is removed, the id finds %q", got)
	}
}

func TestTimesSortAsTextAndAnAckedRunHasNoStatus(t *testing.T) {
	s := servertest.Start(t, stoppedOnTheSecond)
	hook := openErrand(s, acked)
	deliver(hook, `{}`)
	deliver(hook, `{"fail": "on purpose"}`)
	all, err := s.Store.Log.Events(1, 100)
	testkit.OK(t, err)
	times, count := regexp.MustCompile(`"\d{4}-[^"]*"`), 0
	for _, e := range all {
		for _, text := range times.FindAllString(string(e.Line), -1) {
			if count++; len(text) != len(`"2027-01-01T12:00:00.000Z"`) {
				t.Errorf("event %d has the time %s", e.Position, text)
			}
		}
		if e.Type() == "RunFinished" && gjson.GetBytes(e.Line, "data.status").Exists() {
			t.Errorf("its sender got 202: %s", e.Line)
		}
	}
	if count <= len(all) {
		t.Errorf("no event has a time in its data: %d times in %d events", count, len(all))
	}
}

func stoppedOnTheSecond(c *server.Config) {
	c.Store.Now = func() time.Time { return time.Date(2027, time.January, 1, 12, 0, 0, 0, time.UTC) }
}

func TestARepeatAfterAnAckWebhookBecameSyncGetsTheRunsAnswer(t *testing.T) {
	s := servertest.Start(t)
	hook := openErrand(s, acked)
	for _, body := range []string{`{"result": 1}`, `{"fail": "on purpose"}`} {
		deliver(hook, body, "Idempotency-Key", body)
	}
	openErrand(s, waitedFor)
	for body, want := range map[string]int{`{"result": 1}`: 200, `{"fail": "on purpose"}`: 502} {
		answer := hook.Post("", body, "Idempotency-Key", body)
		if logged := hook.History()[0].HTTPStatus; answer.Status != want || logged == nil || *logged != want {
			t.Errorf("the repeat of %s got %d, and is logged with %v", body, answer.Status, logged)
		}
	}
}
