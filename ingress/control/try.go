package control

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/sender"
)

// Trial is a payload to run a webhook's export on, with no request.
type Trial struct {
	WebhookRef
	Payload domain.Payload
}

// Try makes a delivery whose source is the caller, and returns it once it has run.
func (c *DeliveryService) Try(ctx context.Context, caller Caller, in Trial) (DeliveryDetail, error) {
	d, err := read(c.core, func(catalog *domain.Catalog) (declared, error) { return findWebhook(catalog, caller, in.WebhookRef) })
	if err != nil {
		return DeliveryDetail{}, err
	}
	finished, err := c.config.Deliveries.Try(ctx, caller.Actor, d.pkg, d.webhook.Name, in.Payload)
	if err != nil {
		return DeliveryDetail{}, err
	}
	return c.Show(ctx, caller, DeliveryRef{c.config.Store.Log.DeliveryID(finished.Delivery)})
}

// Dispatch is a made-up request for a webhook or, if its inputMode is params, made-up params. With neither, the body
// is an empty object.
type Dispatch struct {
	WebhookRef
	Request *sender.Request
	Params  []byte
}

// Dispatch tries a webhook's export on what ingress would make of a request, had it passed verification.
func (c *DeliveryService) Dispatch(ctx context.Context, caller Caller, in Dispatch) (DeliveryDetail, error) {
	d, err := read(c.core, func(catalog *domain.Catalog) (declared, error) { return findWebhook(catalog, caller, in.WebhookRef) })
	if err != nil {
		return DeliveryDetail{}, err
	}
	mode, request := d.webhook.InputMode, in.Request
	if mode == manifest.Params && request != nil || mode == manifest.Request && in.Params != nil {
		return DeliveryDetail{}, domain.Invalid("the inputMode of %s is %q, so give %[2]s alone", d.webhook.Name, mode)
	}
	if request == nil {
		request = &sender.Request{Header: map[string]string{"content-type": "application/json"}, Body: []byte("{}")}
	}
	request.Method = cmp.Or(request.Method, d.webhook.Sender().UsualMethod())
	if in.Params != nil {
		// The envelope keeps a member that is itself named params from being taken for one.
		if request.Body = slices.Concat([]byte(`{"params":`), in.Params, []byte("}")); !bytes.HasPrefix(in.Params,
			[]byte("{")) {
			return DeliveryDetail{}, domain.Invalid("params must be a JSON object")
		}
	}
	payload, err := PayloadFor(d.webhook, request)
	if err != nil {
		return DeliveryDetail{}, err
	}
	return c.Try(ctx, caller, Trial{in.WebhookRef, payload})
}

// PayloadFor returns what ingress would hand a webhook's export, had the request passed verification.
func PayloadFor(webhook *manifest.Webhook, request *sender.Request) (payload domain.Payload, err error) {
	from := webhook.Sender()
	switch limit := webhook.BodyLimit(); {
	case !from.Takes(request.Method):
		return payload, domain.Invalid("%s takes the method %s", webhook.Name, strings.Join(from.Methods(), " or "))
	case len(request.Body) > limit:
		return payload, domain.Invalid("the body has %d bytes, and a delivery to %s may have %d", len(request.Body),
			webhook.Name, limit)
	case request.Content().Err != nil:
		return payload, domain.Invalid("%v", request.Content().Err)
	}
	payload = domain.PayloadOf(request.Method, from.ExportHeaders(request), from.ExportQuery(request),
		request.Content())
	if webhook.InputMode == manifest.Params {
		if payload, _, err = payload.AsParams(); err != nil {
			return payload, domain.Invalid(`inputMode is "params", and %v`, err)
		}
	}
	return payload, nil
}
