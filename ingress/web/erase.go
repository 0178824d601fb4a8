package web

import (
	"context"

	"github.com/hookwell/hookwell/ingress/control"
)

func eraseDelivery(r *request) error {
	erase := func(ctx context.Context, caller control.Caller, in control.DeliveryRef) (control.None, error) {
		_, err := r.Control.Deliveries.Erase(ctx, caller, in)
		return control.None{}, err
	}
	return r.actOnDelivery(erase, "Erased %s. Its events stay in the audit log.")
}
