package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

// startWithSyncs starts a server whose disk calls before ahead of each sync of the write-ahead log.
func startWithSyncs(t *testing.T, before func()) *servertest.Server {
	return servertest.Start(t, func(c *server.Config) {
		c.Store.Dir, c.Store.FS = "/data", errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
			if (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData) && strings.HasSuffix(op.Path, ".log") {
				before()
			}
			return nil
		}))
	})
}

const countingExport = `
	import { packageStorage } from 'kody:runtime'
	export default async ({ request, webhook }) => {
		const count = request.query.count ? ((await packageStorage().get('count')) ?? 0) + 1 : 0
		if (count) await packageStorage().set('count', count)
		if (request.query.tell) await fetch(request.query.tell + '?delivery=' + webhook.deliveryId + '&count=' + count)
		return count
	}`

func TestSyncRunsGoOnWhileTheDiskIsBusyAndNobodyIsAnswered(t *testing.T) {
	built, _ := buildtest.TypeScript(t, countingExport)
	var disk sync.RWMutex
	s := startWithSyncs(t, func() { disk.RLock(); defer disk.RUnlock() })
	hook := s.Mint(s.Publish(control.BuiltFrom(built)).KodyID, "hook")
	hook.Post("", "")

	const calls = 5
	var answered atomic.Int64
	var callers sync.WaitGroup
	stored := func() int { return int(s.Store.Log.Durable()) }
	func() {
		disk.Lock()
		defer disk.Unlock()
		durable := stored()
		for range calls {
			callers.Go(func() { count, _ := strconv.Atoi(hook.Post("?count=1", "").Body); answered.Add(int64(count)) })
		}
		// All take the same key's lock, so this also shows that none holds it through a sync.
		testkit.Eventually(t, "every run has ended", func() bool { return s.Deliveries.Running() == calls && s.Deliveries.Backlog() == 0 })
		if answered.Load() != 0 || stored() != durable {
			t.Error("a caller was answered, or the durable mark moved, before the sync")
		}
	}()
	if callers.Wait(); answered.Load() != calls*(calls+1)/2 {
		t.Errorf("the counts add up to %d", answered.Load())
	}
}

func TestNothingLeavesARunBeforeItsDeliveryAndWhatItReadAreDurable(t *testing.T) {
	built, _ := buildtest.TypeScript(t, countingExport)
	var slow atomic.Bool
	s := startWithSyncs(t, func() {
		if slow.Load() {
			time.Sleep(50 * time.Millisecond) // far longer than a run takes to reach its fetch
		}
	})
	var told atomic.Int64
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		events, err := s.Store.Log.Events(1, int(s.Store.Log.Durable()))
		received, finished := false, 0
		for _, e := range events {
			received = received || e.DeliveryID() == r.FormValue("delivery")
			if _, is := e.Data.(*domain.RunFinished); is {
				finished++
			}
		}
		if count, _ := strconv.Atoi(r.FormValue("count")); err != nil || !received || finished < count-1 {
			t.Errorf("%s left with count %d: durable %v, with %d durable outcomes (%v)", r.FormValue("delivery"), count, received, finished, err)
		}
		told.Add(1)
	}))
	defer service.Close()
	pkg := s.Publish(control.BuiltFrom(built)).KodyID
	servertest.Do(s, api.AllowHost, control.PackageHost{Package: pkg, Host: service.Listener.Addr().String()})
	hook := s.Mint(pkg, "hook")

	slow.Store(true)
	const calls = 6
	rounds := []string{"1", "1", "1", ""} // By the third, the sandbox guesses what is read.
	for _, counts := range rounds {
		var callers sync.WaitGroup
		for range calls {
			callers.Go(func() { hook.Post(fmt.Sprintf("?count=%s&tell=%s", counts, service.URL), "") })
		}
		callers.Wait()
	}
	if told.Load() != int64(len(rounds)*calls) {
		t.Errorf("the service had %d requests", told.Load())
	}
}

func TestTheWaitingRunsThatAreCountedAreListedWhileTheDiskIsBusy(t *testing.T) {
	buildtest.NeedEngine(t)
	var disk sync.RWMutex
	var syncs atomic.Int64
	s := startWithSyncs(t, func() { syncs.Add(1); disk.RLock(); defer disk.RUnlock() })
	s.PublishDir(buildtest.Write(t, map[string]string{
		"plan.js": `import { workflows } from 'kody:runtime'
			export default async () => { await workflows.create({ exportName: './plan', runAt: Date.now() + 864e5 }) }`,
		"package.json": `{"name": "p", "exports": {"./plan": "./plan.js"},
			"kody": {"webhooks": [{"name": "plan", "export": "./plan", "responseMode": "sync"}]}}`,
	}))
	planner, other := s.Mint("p", "plan"), s.NewHook("")
	var callers sync.WaitGroup
	defer callers.Wait()
	disk.Lock()
	defer disk.Unlock()
	// Behind a batch that is being synced, the follow-up run is staged and cannot yet be read.
	before := syncs.Load()
	callers.Go(func() { other.Post("", "") })
	testkit.Eventually(t, "a sync has begun", func() bool { return syncs.Load() > before })
	callers.Go(func() { planner.Post("", "") })
	testkit.Eventually(t, "the follow-up run is counted", func() bool { return s.Deliveries.WaitingRunCount() == 1 })
	callers.Go(func() {
		if got, err := api.ListWaiting.Call(t.Context(), s.Local, control.WaitingQuery{}); err != nil || got.Total != 1 || len(got.Runs) != 1 {
			t.Errorf("got %+v, %v", got, err)
		}
	})
	time.Sleep(100 * time.Millisecond) // for the request to arrive
}
