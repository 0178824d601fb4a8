// Package hostcalltest answers host calls for a test that has no server. Only tests import it.
package hostcalltest

import (
	"context"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/hostcall"
	"github.com/hookwell/hookwell/runtime/hostcall/fetch"
)

// Calls are hostcall.Calls on a store in memory.
type Calls struct {
	*hostcall.Calls
	store *eventstore.Store
}

// New returns Calls that are closed when the test ends.
func New(t testing.TB) *Calls {
	store, err := eventstore.Open(eventstore.Options{Dir: "data", FS: vfs.NewMem()})
	testkit.OK(t, err)
	c := &Calls{hostcall.New(store), store}
	t.Cleanup(func() {
		c.Close()
		testkit.OK(t, store.Close())
	})
	return c
}

// Run also commits the run's writes, which are therefore of no more use.
func (c *Calls) Run(ctx context.Context, exec executor.Runner, run *executor.Run, grants hostcall.Grants) (executor.Outcome, *hostcall.Writes, error) {
	outcome, writes, err := c.Calls.Run(ctx, exec, run, grants, &fetch.Effects{})
	if writes != nil {
		defer writes.Release()
		err = c.store.Submit(func(tx *eventstore.Tx) error {
			writes.Stage(tx)
			return nil
		})
	}
	return outcome, writes, err
}
