package server_test

import (
	"errors"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// forward has a listener take one of a request's two forwards, and dismisses the other.
func (g *golden) forward(s *servertest.Server) {
	s.Publish(control.Built{Manifest: []byte(`{"name": "@me/relay", "kody": {"webhooks": [{"name": "hook", "forward": [
		{"name": "box", "pull": true, "when": {"field:/a": 1}}, {"name": "away", "pull": true, "headers": {"x-team": "a"}}]}]}}`)})
	hook := s.Mint("relay", "hook")
	hook.URL = "http://" + s.IngressAddr.String() + strings.TrimPrefix(hook.URL, goldenOrigin)
	hook.Post("", `{"a": 1}`)
	servertest.Do(s, api.DismissDelivery, control.DeliveryRef{ID: newest(s).ID})

	answer, taken := control.ListenerAnswer{}, errors.New("taken")
	in := control.Listening{WebhookRef: hook.WebhookRef, Destination: "box"}
	err := api.Listen.Each(s.T.Context(), s.Local, in, func(line control.Heard) error {
		if line.Listener != "" {
			answer.Listener = line.Listener
		}
		if line.Delivery == nil {
			return nil
		}
		answer.ID, answer.Attempt, answer.Answer = line.Delivery.ID, line.Delivery.Attempt, domain.Answer{Output: "deployed"}
		servertest.Do(s, api.AnswerListen, answer)
		return taken
	})
	if !errors.Is(err, taken) {
		testkit.OK(s.T, err)
	}
	hook.History()
}
