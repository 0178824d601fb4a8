package storage

import (
	"errors"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
)

func TestInADeadlockTheRunThatCanBeUndoneGivesWay(t *testing.T) {
	store, _ := newStore()
	ctx, fetched, harmless := t.Context(), store.Begin("p"), store.Begin("p")
	fetched.MarkIrreversible()
	testkit.OK(t, errors.Join(fetched.Set(ctx, "a", nil), harmless.Set(ctx, "b", nil)))
	refused := make(chan error, 1)
	go func() {
		refused <- harmless.Set(ctx, "a", nil)
		harmless.Abort()
	}()
	waitForQueue(t, fetched, 1)
	testkit.OK(t, fetched.Set(ctx, "b", nil))
	if err := <-refused; !errors.Is(err, ErrDeadlock) {
		t.Errorf("got %v", err)
	}
}
