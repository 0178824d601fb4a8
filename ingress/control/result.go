package control

import (
	"context"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// KeptResult is the very bytes that an export returned. Show gives the same value, but encodes it anew.
type KeptResult struct {
	Result []byte `json:"result"`
}

// Result gives the owner the result of a delivery that has succeeded, checked against the log.
func (c *DeliveryService) Result(ctx context.Context, caller Caller, in DeliveryRef) (KeptResult, error) {
	if err := caller.mustOwn("read a result byte for byte"); err != nil {
		return KeptResult{}, err
	}
	d, err := c.findDelivery(ctx, caller, in.ID)
	if err != nil {
		return KeptResult{}, err
	}
	if d.Outcome != domain.Delivered {
		return KeptResult{}, domain.Errorf(domain.CodeConflict, "%s is %s, so it has no result", d.ID, d.Outcome)
	}
	result, found, err := c.config.Store.Vault.Kept(d.Last, eventstore.KeptResult)
	if err == nil && !found {
		err = domain.Errorf(domain.CodeConflict, "the result of %s is no longer kept", d.ID)
	}
	return KeptResult{result}, err
}
