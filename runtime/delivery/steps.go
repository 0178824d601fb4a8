package delivery

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/executor"
)

// steps are those of a delivery, as one attempt sees them.
type steps struct {
	// finished has their results by name. It is nil until the run's first step.
	finished map[string][]byte
	bytes    int
	// given has those whose result this run has had. To ask for one again is a mistake, such as a loop with one name.
	given map[string]bool
	// progressed says that this attempt has finished one.
	progressed bool
}

func (c *ownCalls) serveStep(ctx context.Context, call executor.Call) (executor.Reply, error) {
	name := strings.ToValidUTF8(gjson.GetBytes(call.Args, "name").Str, "\ufffd")
	if err := domain.CheckStepName(name); err != nil {
		return executor.Reply{}, err
	}
	if err := c.loadSteps(); err != nil {
		return executor.Reply{}, err
	}
	result, found := c.steps.finished[name]
	switch {
	case c.steps.given[name], found && call.Op == executor.OpStepEnd:
		return executor.Reply{}, fmt.Errorf("this run has had a step named %q: give each a name of its own", name)
	case call.Op == executor.OpStepEnd:
		return executor.Reply{Meta: []byte(`{}`)}, c.keepStep(ctx, name, bytes.Clone(call.Body))
	case found:
		c.steps.given[name] = true
		return executor.Reply{Meta: []byte(`{"found":true}`), Body: result}, nil
	}
	// A step whose result could not be kept is better refused before it has acted.
	return executor.Reply{Meta: []byte(`{"found":false}`)}, domain.CheckStepResult(nil, len(c.steps.finished), c.steps.bytes)
}

func (c *ownCalls) loadSteps() error {
	if c.steps.finished != nil {
		return nil
	}
	kept, err := c.service.Store.Queue.Steps(c.attempt.Entry)
	if err != nil {
		return fmt.Errorf("cannot read the steps of earlier attempts: %w", err)
	}
	c.steps = steps{finished: map[string][]byte{}, given: map[string]bool{}}
	for _, step := range kept {
		c.steps.add(step.Name, step.Result)
	}
	return nil
}

func (s *steps) add(name string, result []byte) {
	s.finished[name] = result
	s.bytes += len(result)
}

// keepStep returns once the result is durable.
func (c *ownCalls) keepStep(ctx context.Context, name string, result []byte) error {
	a, store := c.attempt, c.service.Store
	if err := domain.CheckStepResult(result, len(c.steps.finished), c.steps.bytes); err != nil {
		return err
	}
	if err := store.Disk.WaitWhilePaused(ctx); err != nil {
		return err
	}
	sealed := a.SealStep(eventstore.Step{Name: name, Result: result})
	err := store.Submit(func(tx *eventstore.Tx) error {
		if err := roomForRun(tx, a.Account, int64(len(sealed))); err != nil {
			return err
		}
		tx.KeepStep(a.Entry, sealed)
		return nil
	})
	if err != nil {
		return err
	}
	c.steps.add(name, result)
	c.steps.given[name], c.steps.progressed = true, true
	a.effects.FinishStep(name)
	return nil
}
