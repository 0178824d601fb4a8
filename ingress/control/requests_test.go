package control

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/hookwell/hookwell/domain"
)

func TestAnAccountsRequestsLeaveConnectionsAndMemoryForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requests, results := NewRequests(8, func() int { return 2 }), make(chan error, 8)
		admit := func(ctx context.Context, account string, size int64) (admitted bool) {
			request := (&http.Request{ContentLength: size}).WithContext(ctx)
			go func() { results <- requests.Admit(request, Caller{Account: &domain.Account{ID: account}}) }()
			synctest.Wait()
			return len(results) > 0 && <-results == nil
		}
		first, end := context.WithCancel(t.Context())
		if !admit(first, "greedy", -1) || admit(t.Context(), "greedy", 1<<20) || !admit(t.Context(), "other", 1<<20) {
			t.Fatal("an upload of unknown size must hold up its account's next, and no other's")
		}
		has := 2
		for admit(t.Context(), "greedy", 0) {
			has++
		}
		if has != 4 {
			t.Errorf("the account got %d of 8 connections", has)
		}
		end()
		synctest.Wait()
		if len(results) != 1 || <-results != nil {
			t.Error("the upload that waited did not go on")
		}
	})
}
