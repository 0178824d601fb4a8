package share

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
)

func poolOf(limit, accounts int) *Pool { return NewPool(limit, func() int { return accounts }) }

func takeAll(p *Pool, account string) (taken int) {
	for p.TryTake(account, 1) {
		taken++
	}
	return taken
}

func TestEachAccountLeavesRoomForAnother(t *testing.T) {
	if got := takeAll(poolOf(64, 1), "a"); got != 64 {
		t.Errorf("the only account got %d of 64", got)
	}
	p := poolOf(64, 3)
	if a, b, c := takeAll(p, "a"), takeAll(p, "b"), takeAll(p, "c"); a != 32 || b != 16 || c != 8 {
		t.Errorf("three accounts got %d, %d and %d", a, b, c)
	}
}

func TestWaitingAccountsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, served := poolOf(1, 3), make(chan string, 6)
		p.TryTake("a", 1)
		gone, leave := context.WithCancel(t.Context())
		for _, name := range strings.Fields("a1 a2 a3 x1 b1 b2") {
			ctx := t.Context()
			if name == "x1" {
				ctx = gone
			}
			go func() {
				if p.Take(ctx, name[:1], 1) == nil {
					served <- name
					p.Give(name[:1], 1)
				}
			}()
			synctest.Wait()
		}
		leave()
		synctest.Wait()
		p.Give("a", 1)
		synctest.Wait()
		close(served)
		var order []string
		for name := range served {
			order = append(order, name)
		}
		if got := strings.Join(order, " "); got != "a1 b1 a2 b2 a3" || p.total != 0 || len(p.holders) != 0 {
			t.Fatalf("served %s, and %d is held by %d accounts", got, p.total, len(p.holders))
		}
	})
}
