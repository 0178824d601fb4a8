package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

type sendCmd struct {
	webhookArgs
	Body string `help:"The file with the body, or - for standard input. The default is {}." placeholder:"FILE"`
	ID   string `name:"id" help:"The sender's delivery id, to try a repeat. The default is a new one."`
	headerFlag
}

func (c *sendCmd) Run(ctx context.Context) (err error) {
	sample := control.Sample{WebhookRef: c.ref(), Body: []byte("{}"), DeliveryID: c.ID}
	if sample.Headers, err = c.headers(); err != nil {
		return err
	}
	if c.Body != "" {
		if sample.Body, err = readBody(ctx, c.Body); err != nil {
			return err
		}
	}
	answer, err := call(ctx, &c.connection, api.Send, sample)
	if err == nil {
		err = c.print(answer, func() { say("%d %s\n%s", answer.Status, http.StatusText(answer.Status), answer.Body) })
	}
	if err == nil && answer.Status >= http.StatusBadRequest {
		return fmt.Errorf("the answer was %d: see why with `hookwell deliveries %s %s`", answer.Status, c.Package, c.Webhook)
	}
	return err
}
