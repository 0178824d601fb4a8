package hooks

import (
	"context"

	"github.com/hookwell/hookwell/runtime/delivery"
)

// wait waits for a sync delivery's run, for as long as its caller does.
func (r *request) wait(admission delivery.Admission) (delivery.Finished, error) {
	ctx := context.Background()
	if conn := connOf(r.c); conn != nil {
		var stop func()
		ctx, stop = conn.UntilHangUp()
		defer stop()
	}
	return r.Deliveries.Wait(ctx, admission)
}
