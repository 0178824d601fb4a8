package hostcall

import (
	"context"
	"errors"
	"fmt"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/hostcall/storage"
)

// serveDelivery passes on a call about the run's own delivery: its steps, and its follow-up runs.
func (h *host) serveDelivery(ctx context.Context, call executor.Call) executor.Reply {
	var args struct {
		Steps []string `json:"steps"`
	}
	err := decodeArgs(call, &args)
	switch {
	case err != nil:
	case h.delivery == nil:
		err = errors.New("only the run of a delivery can do this")
	case h.gaveWay.Load():
		err = storage.ErrDeadlock
	case call.Op == executor.OpWorkflowsCreate:
		err = refuseInside(args.Steps)
	}
	if err != nil {
		return executor.Reply{Error: fmt.Sprintf("%s: %v", call.Op, err)}
	}
	return h.delivery.Call(ctx, call)
}

// refuseInside refuses, in any step, what is committed with the run's outcome.
func refuseInside(steps []string) error {
	if len(steps) == 0 {
		return nil
	}
	return fmt.Errorf("not allowed inside the step %.100q, since a failed run would drop this and keep the step: "+
		"return the value from the step, and do this afterwards", steps[len(steps)-1])
}
