package shares

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestAnAccountsLiveViewsLeaveRoomForAnothers(t *testing.T) {
	s := servertest.Start(t)
	a, me := addGreedy(s), operator(s)
	for _, each := range []account{a, me} {
		ack, _ := each.errands("app")
		each.expect(202, ack, "{}")
		each.drain()
	}
	var views sync.WaitGroup
	defer views.Wait()
	ctx, closeAll := context.WithCancel(t.Context())
	defer closeAll()
	// follow returns once the view has shown its first delivery, or has been refused.
	follow := func(of account) error {
		first := make(chan error, 2)
		views.Go(func() {
			first <- api.WatchDeliveries.Each(ctx, of.client, control.DeliveryFilter{}, func(control.DeliveryDetail) error {
				first <- nil
				return nil
			})
		})
		return <-first
	}
	for open := range 33 {
		if err := follow(a); (open < 32) != (err == nil) || err != nil && !strings.Contains(err.Error(), "its share") {
			t.Fatalf("with %d views open, the next got %v", open, err)
		}
	}
	if err := follow(me); err != nil {
		t.Errorf("the other account got %v", err)
	}
}
