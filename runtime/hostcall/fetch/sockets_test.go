package fetch

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor"
)

func sessionOf(client *Client, account, pkg string, m *mock) *Session {
	s := client.Session(pkg, &grants{hosts: []string{m.host}}, &Effects{})
	s.Account = account
	return s
}

func TestFetchesWaitForASocketAndLeaveSomeForAnotherAccount(t *testing.T) {
	const sockets, runs = 8, 30
	client := NewSharedClient(sockets, func() int { return 2 })
	defer client.Close()
	release := make(chan struct{})
	slow, quick := serve(t, func(http.ResponseWriter, *http.Request) { <-release }), serve(t, echo)
	var waiting atomic.Int64
	ctx := executor.ObserveWaiting(t.Context(), func(now bool) {
		if now {
			waiting.Add(1)
		}
	})
	var all sync.WaitGroup
	// Each package has connections of its own, so the later ones get a socket only if idle ones are closed.
	for pkg := range runs {
		all.Go(func() {
			if _, err := sessionOf(client, "greedy", string(rune('a'+pkg)), slow).Do(ctx, Request{URL: slow.URL}); err != nil {
				t.Error(err)
			}
		})
	}
	testkit.Eventually(t, "half of the sockets are in use, and the other fetches say that they wait", func() bool {
		return slow.hits.Load() == sockets/2 && waiting.Load() == runs-sockets/2
	})
	must(t, sessionOf(client, "other", "other", quick), Request{URL: quick.URL})
	close(release)
	all.Wait()
	client.Close()
	testkit.Eventually(t, "every descriptor has been given back", func() bool { return len(client.sockets.open) == 0 })
}

func TestAnAccountsPackagesShareItsPartOfTheMemoryForBodies(t *testing.T) {
	client := NewSharedClient(8, func() int { return 2 })
	fits := func(account, pkg string) bool {
		allowed := client.newAllowance(t.Context(), account, pkg)
		t.Cleanup(allowed.release)
		return allowed.tryTake(MaxPackageBytes) == nil
	}
	if !fits("greedy", "a") || !fits("greedy", "b") || fits("greedy", "c") || !fits("other", "d") {
		t.Error("one account did not get half, or left none for another")
	}
}
