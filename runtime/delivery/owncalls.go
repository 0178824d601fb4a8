package delivery

import (
	"context"
	"fmt"
	"sync"

	"github.com/hookwell/hookwell/runtime/executor"
)

// ownCalls answers the host calls that are about a run's own delivery: its steps and its follow-up runs. It is part of
// the attempt, so that a run which makes none of them pays nothing.
type ownCalls struct {
	service *Service
	attempt *attempt

	mu        sync.Mutex
	steps     steps
	followUps followUps
}

// Call implements executor.Host.
func (c *ownCalls) Call(ctx context.Context, call executor.Call) (reply executor.Reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	if call.Op == executor.OpWorkflowsCreate {
		if reply.Meta, err = c.askForFollowUp(call); err != nil {
			return executor.Reply{Error: fmt.Sprintf("%s: %v", call.Op, err)}
		}
	} else if reply, err = c.serveStep(ctx, call); err != nil {
		return executor.Reply{Error: "step: " + err.Error()}
	}
	return reply
}

// Reset implements executor.Host. The steps that have finished stay so.
func (c *ownCalls) Reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.followUps = followUps{}
	clear(c.steps.given)
}
