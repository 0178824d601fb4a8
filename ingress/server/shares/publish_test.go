package shares

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/executor"
)

// large returns a package whose manifest is nearly the largest there may be.
func large(t *testing.T, name, letter string) control.Built {
	webhooks := make([]string, 998)
	for i := range webhooks {
		webhooks[i] = fmt.Sprintf(`{"name": "w%d", "export": "./it", "description": %q}`, i, strings.Repeat(letter, 4096))
	}
	return built(t, name, "zoo/loop.wat", webhooks...)
}

func liveHeap() int {
	runtime.GC()
	runtime.GC() // The second empties the pools of buffers.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestRollbacksOfALargeManifestStayOutOfMemory(t *testing.T) {
	// The first half fill the caches. The second put 120 MB in the log.
	const rollbacks, bound = 60, 60 << 20
	s := servertest.Start(t)
	a := addGreedy(s)
	do(a, api.Publish, large(t, "big", "a"))
	do(a, api.Publish, large(t, "big", "b"))
	ref := control.WebhookRef{Package: "big", Webhook: "ack"}
	do(a, api.MintWebhook, ref)
	url, heaps := do(a, api.RevealWebhook, ref).URL, make([]int, rollbacks)
	for i := range rollbacks {
		// Each goes back so far that the version must be read again, and to the content that is not live.
		do(a, api.RollbackPackage, control.Rollback{Package: "big", Version: 1 + i/4*2 + i%2})
		a.expect(400, url, "not JSON")
		heaps[i] = liveHeap()
	}
	// Bounded buffers come and go by tens of MiB. A leak raises the floor.
	floorBefore := func(end int) int { return slices.Min(heaps[end-12 : end]) }
	grown := floorBefore(rollbacks) - floorBefore(rollbacks/2)
	if t.Logf("the server holds %d MiB more", grown>>20); grown > bound {
		t.Fail()
	}
	for _, filter := range []control.EventFilter{{}, {Actions: true}} {
		filter.Types, filter.Limit = []string{"PackagePublished"}, control.MaxPageSize
		page := do(a, api.ListEvents, filter)
		if len(page.Events) != 1 || page.NextCursor == nil {
			t.Fatalf("a page has %d large events, and the cursor %v", len(page.Events), page.NextCursor)
		}
		filter.Cursor = *page.NextCursor
		if next := do(a, api.ListEvents, filter); !strings.Contains(next.Events[0].Summary, fmt.Sprint(rollbacks+1)) {
			t.Errorf("after %q comes %q", page.Events[0].Summary, next.Events[0].Summary)
		}
	}
}

func TestAnAccountHasAShareOfTheMemoryForManifests(t *testing.T) {
	s := servertest.Start(t)
	a, published := addGreedy(s), 0
	for ; published < 16; published++ {
		if _, err := api.Publish.Call(t.Context(), a.client, large(t, fmt.Sprint("p", published), "a")); err != nil {
			if !strings.Contains(err.Error(), "its share") {
				t.Fatal(err)
			}
			break
		}
	}
	if published != 8 {
		t.Errorf("one account published %d manifests of 4 MB", published)
	}
	do(a, api.Publish, large(t, "p0", "b"))
	do(operator(s), api.Publish, large(t, "other", "a"))
}

// watchedChecks is an executor that says when a check begins.
type watchedChecks struct {
	executor.Executor
	began chan domain.Program
}

func (w watchedChecks) Check(ctx context.Context, program domain.Program) error {
	w.began <- program
	return w.Executor.Check(ctx, program)
}

func TestAStartThatNeverEndsHoldsUpOnlyItsOwnAccount(t *testing.T) {
	began := make(chan domain.Program, 10)
	s := servertest.Start(t, func(c *server.Config) {
		c.Executor = func(m executor.Modules) executor.Executor { return watchedChecks{servertest.SharedSandbox(m), began} }
	})
	a, spinner, quick := addGreedy(s), built(t, "spins", "zoo/start-spins.wat"), built(t, "quick", "zoo/not-json.wat")
	ctx, giveUp := context.WithCancel(t.Context())
	var publishes sync.WaitGroup
	for range 4 {
		publishes.Go(func() {
			if _, err := api.Publish.Call(ctx, a.client, spinner); ctx.Err() == nil {
				t.Errorf("the other account waited until this publish had ended: %v", err)
			}
		})
	}
	<-began
	do(operator(s), api.Publish, quick)
	giveUp()
	publishes.Wait()
}

func modulesOf(s *servertest.Server) (names string) {
	files, err := os.ReadDir(filepath.Join(s.Config.Store.Dir, "modules"))
	testkit.OK(s.T, err)
	for _, file := range files {
		names += file.Name()
	}
	return names
}

func TestARefusedPublishLeavesNoModule(t *testing.T) {
	s := servertest.Start(t)
	a, first := addGreedy(s), built(t, "app", "zoo/loop.wat")
	do(a, api.Publish, first)
	do(a, api.Publish, built(t, "app", "zoo/not-json.wat"))
	needed := modulesOf(s)
	otherName := built(t, "app", "zoo/recursion.wat")
	otherName.Manifest = []byte(strings.Replace(string(otherName.Manifest), "@me/", "@other/", 1))
	for _, refused := range []control.Built{built(t, "bad", "zoo/unknown-import.wat"), otherName} {
		if _, err := api.Publish.Call(t.Context(), a.client, refused); err == nil {
			t.Fatal("a publish was not refused")
		}
	}
	testkit.Eventually(t, "only the two versions' modules are left", func() bool { return modulesOf(s) == needed })
	do(a, api.RollbackPackage, control.Rollback{Package: "app"})
}

func TestARollbackToAVersionThatCannotLoadIsRefused(t *testing.T) {
	s := servertest.Start(t)
	a, first := addGreedy(s), built(t, "app", "zoo/loop.wat")
	do(a, api.Publish, first)
	do(a, api.Publish, built(t, "app", "zoo/not-json.wat"))
	testkit.OK(t, os.Remove(filepath.Join(s.Config.Store.Dir, "modules", first.Programs["./it"].Module)))
	_, err := api.RollbackPackage.Call(t.Context(), a.client, control.Rollback{Package: "app"})
	if domain.CodeOf(err) != domain.CodeConflict || !strings.Contains(err.Error(), "missing or damaged") {
		t.Errorf("the rollback got %v", err)
	}
}
