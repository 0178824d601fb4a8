package control

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
)

// KeptRequest is a delivery's request, as its export gets it.
type KeptRequest struct {
	// Request is the "request" of the export's input, less the body: the method, headers, query and form.
	Request jsontext.Value `json:"request"`
	Body    []byte         `json:"body"`
	// Params says that Body is the params object.
	Params bool `json:"params,omitzero"`
	// AsSent says that Body has the very bytes that arrived. It has not if it was inflated, had a credential masked or
	// was reduced to its params.
	AsSent bool `json:"as_sent"`
	// Warning is set if the log cannot vouch for Body.
	Warning string `json:"warning,omitempty"`
}

// Request gives the owner a delivery's kept request, checked against the log, once the read is in the log too.
func (c *DeliveryService) Request(ctx context.Context, caller Caller, in DeliveryRef) (KeptRequest, error) {
	if err := caller.mustOwn("read a delivery's body"); err != nil {
		return KeptRequest{}, err
	}
	d, err := c.findDelivery(ctx, caller, in.ID)
	if err != nil {
		return KeptRequest{}, err
	}
	payload, err := c.config.Deliveries.Payload(d)
	if err == nil {
		err = c.recordRead(ctx, caller, d.First)
	}
	if err != nil {
		return KeptRequest{}, err
	}
	return KeptRequest{
		Request: payload.Request, Body: payload.Body, Params: payload.Params,
		AsSent: c.config.Store.Vault.IsAsSent(d.First, payload.Body), Warning: c.warningOf(d.First, payload),
	}, nil
}

func (c *core) warningOf(received *domain.Event, payload domain.Payload) string {
	if c.config.Store.Vault.Unchecked(received, payload.Body) {
		return domain.NotChecked
	}
	return ""
}

func (c *core) recordRead(ctx context.Context, caller Caller, received *domain.Event) error {
	target, _ := domain.TargetOf(received.Data)
	return c.change(ctx, caller, func(w change) error {
		w.record(&domain.BodyRead{Target: target, Delivery: received.Position})
		return nil
	})
}
