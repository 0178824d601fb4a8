package forwarding

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/delivery"
)

const box = `{"name": "box", "pull": true}`

// connection is a listener, as any client of the API could be one.
type connection struct {
	t      testing.TB
	client *api.Client
	id     string
	offers chan delivery.Offer
	ended  chan error
	hangUp func()
}

func (r relay) listen(client *api.Client, destination string) *connection {
	ctx, hangUp := context.WithCancel(r.T.Context())
	c := &connection{t: r.T, client: client, offers: make(chan delivery.Offer), ended: make(chan error, 1), hangUp: hangUp}
	greeted := make(chan string, 1)
	go func() {
		defer close(greeted)
		in := control.Listening{WebhookRef: r.WebhookRef, Destination: destination}
		c.ended <- api.Listen.Each(ctx, client, in, func(line control.Heard) error {
			if line.Listener != "" {
				greeted <- line.Listener
			} else if line.Delivery != nil {
				select {
				case c.offers <- *line.Delivery:
				case <-ctx.Done():
				}
			}
			return nil
		})
	}()
	c.id = <-greeted
	return c
}

func (c *connection) next(body string, attempt int) (offer delivery.Offer) {
	c.t.Helper()
	select {
	case offer = <-c.offers:
	case err := <-c.ended:
		c.t.Fatal(err)
	}
	if string(offer.Body) != body || offer.Attempt != attempt {
		c.t.Fatalf("got attempt %d of %q, want %d of %q", offer.Attempt, offer.Body, attempt, body)
	}
	return offer
}

func (c *connection) answer(offer delivery.Offer, answer domain.Answer) {
	c.t.Helper()
	in := control.ListenerAnswer{Listener: c.id, ID: offer.ID, Attempt: offer.Attempt, Answer: answer}
	if out, err := api.AnswerListen.Call(c.t.Context(), c.client, in); err != nil || !out.Awaited {
		c.t.Fatal(out, err)
	}
}

func (r relay) clientOf(in control.NewToken) (*api.Client, string) {
	token := servertest.Do(r.Server, api.CreateToken, in)
	return &api.Client{URL: r.AdminURL, Token: token.Token}, token.ID
}

func TestAPullDestinationWaitsForItsListener(t *testing.T) {
	t.Parallel()
	r := newRelay(t, forward(box))
	r.send("1", "2")
	r.Advance(2 * domain.RetrySpan)
	r.Restart()
	if away := r.destination("box"); away.State != delivery.DestinationAway || away.Queued != 2 {
		t.Fatalf("got %+v", away)
	}
	client, _ := r.clientOf(control.NewToken{Listen: "@me/relay/hook"})
	first := r.listen(client, "box")
	first.next("1", 1)
	first.hangUp()
	r.awaitState("box", delivery.DestinationAway)

	second := r.listen(client, "box")
	second.answer(second.next("1", 1), domain.Answer{ExitCode: 3, Output: "no space left"})
	retried := second.next("1", 2)
	second.answer(retried, domain.Answer{})
	second.answer(second.next("2", 1), domain.Answer{Status: http.StatusNoContent})
	r.History()
	runs := servertest.Do(r.Server, api.ShowDelivery, control.DeliveryRef{ID: retried.ID}).Runs
	if len(runs) != 2 || runs[0].Failure != domain.FailureCommand || runs[0].Logs != "no space left" || runs[1].Failure != "" {
		t.Errorf("got %+v", runs)
	}
	if got := r.destination("box"); got.State != delivery.DestinationListening || got.Delivered != 2 {
		t.Errorf("got %+v", got)
	}
	r.CheckReplay()
}

func TestCopiesChangeNoOutcome(t *testing.T) {
	t.Parallel()
	r := newRelay(t, `"export", "responseMode": "sync"`)
	r.Post("", "before")
	first, second := r.listen(r.Local, ""), r.listen(r.Local, "")
	if response := r.Post("?a=1", "during", "X-GitHub-Event", "push", "Cookie", "a=b"); response.Status != http.StatusOK {
		t.Fatal(response)
	}
	history := r.History()
	for _, c := range []*connection{first, second} {
		copied := c.next("during", 0)
		if copied.ID != history[0].ID || copied.Query != "a=1" || copied.Headers["x-github-event"] != "push" || copied.Headers["cookie"] != "" {
			t.Errorf("got %+v", copied)
		}
	}
	if len(history) != 2 || history[0].Outcome != domain.Delivered {
		t.Errorf("got %+v", history)
	}
}

func TestAListenTokenCanDoNothingElse(t *testing.T) {
	t.Parallel()
	r := newRelay(t, forward(box))
	other := r.NewHook("")
	client, id := r.clientOf(control.NewToken{Listen: "relay/hook"})
	for _, route := range api.Operations() {
		response, err := servertest.Send(http.MethodPost, client.URL+api.Prefix+route.Name(), nil, "Authorization", "Bearer "+client.Token)
		if testkit.OK(t, err); response.Status != http.StatusForbidden && !strings.HasPrefix(route.Name(), "listen.") {
			t.Errorf("%s answered %d", route.Name(), response.Status)
		}
	}
	agent, _ := r.clientOf(control.NewToken{Kind: domain.AgentToken})
	refused := []*connection{r.listen(agent, ""), relay{r.Server, other}.listen(client, "")}
	for _, c := range refused {
		if err := <-c.ended; domain.CodeOf(err) != domain.CodeForbidden {
			t.Errorf("got %v", err)
		}
	}

	c := r.listen(client, "box")
	if _, err := api.AnswerListen.Call(t.Context(), agent, control.ListenerAnswer{Listener: c.id}); err == nil {
		t.Error("another token answered for the listener")
	}
	servertest.Do(r.Server, api.RevokeToken, control.TokenRef{ID: id})
	r.send("after")
	select {
	case offer := <-c.offers:
		t.Fatalf("a revoked token got %s", offer.Body)
	case err := <-c.ended:
		if domain.CodeOf(err) != domain.CodeUnauthorized {
			t.Errorf("got %v", err)
		}
	}
	r.listen(r.Local, "box").next("after", 1)
	r.CheckReplay()
}
