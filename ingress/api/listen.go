package api

import "github.com/hookwell/hookwell/ingress/control"

// The operations of destinations, and of those who listen.
var (
	ListDestinations = operation("destination.list", webhooks, (*control.WebhookService).Destinations)
	Listen           = sequence("listen.open", listening, (*control.ListenService).Open)
	AnswerListen     = operation("listen.answer", listening, (*control.ListenService).Answer)
)

func listening(c *control.Control) *control.ListenService { return c.Listen }
