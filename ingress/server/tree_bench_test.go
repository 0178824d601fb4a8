package server_test

import (
	"fmt"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/eventstore/tree"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// acker is a server whose runs are held back, so that all its work is acknowledging.
type acker struct {
	*servertest.Server
	hooks []servertest.Hook
	spent time.Duration
}

func startAcker(b *testing.B, withTree bool) *acker {
	var held gate
	a := &acker{Server: servertest.Start(b, held.install, func(c *server.Config) {
		c.MaxBacklog = 1 << 30
		if !withTree {
			// A projection that is ahead of the log is never handed an event.
			store, err := eventstore.Open(c.Store)
			testkit.OK(b, err)
			testkit.OK(b, store.Project(tree.New(store), []*domain.Event{{Position: 1 << 60}}))
			testkit.OK(b, store.Close())
		}
	})}
	var webhooks []string
	for i := range 16 {
		webhooks = append(webhooks, fmt.Sprintf(`"name": "hook-%d", "rateLimitPerMinute": 600`, i))
	}
	a.Publish(servertest.Probe(b, "bench", webhooks...))
	for i := range webhooks {
		a.hooks = append(a.hooks, a.Mint("bench", fmt.Sprint("hook-", i)))
	}
	return a
}

const acksPerRound = 4000

// round sends deliveries on 64 connections, and waits until every projection has them.
func (a *acker) round(client *fasthttp.Client, body []byte) {
	a.Advance(domain.RatePeriod)
	var sent atomic.Int64
	var senders sync.WaitGroup
	start := time.Now()
	for range 64 {
		senders.Go(func() {
			var request fasthttp.Request
			var response fasthttp.Response
			request.Header.SetMethod(http.MethodPost)
			request.SetBodyRaw(body)
			for i := sent.Add(1); i <= acksPerRound; i = sent.Add(1) {
				request.SetRequestURI(a.hooks[int(i)%len(a.hooks)].URL)
				if err := client.Do(&request, &response); err != nil || response.StatusCode() != http.StatusAccepted {
					a.T.Errorf("%d, %v", response.StatusCode(), err)
					return
				}
			}
		})
	}
	senders.Wait()
	testkit.OK(a.T, a.Projections.CatchUp(a.T.Context()))
	a.spent += time.Since(start)
}

// BenchmarkAckWithAndWithoutTheTree loads two servers in turn, so that a noisy machine slows both alike.
func BenchmarkAckWithAndWithoutTheTree(b *testing.B) {
	body, err := os.ReadFile(testkit.Path("testdata", "payloads", "push.json"))
	testkit.OK(b, err)
	with, without, client := startAcker(b, true), startAcker(b, false), &fasthttp.Client{}
	for b.Loop() {
		for _, a := range []*acker{with, without, without, with} {
			a.round(client, body)
		}
	}
	if hashed, err := without.Projections.Tree.Frontier(); err != nil || hashed.Size > 1 {
		b.Fatalf("the server without a tree has hashed %d events: %v", hashed.Size, err)
	}
	acks := float64(2 * acksPerRound * b.N)
	b.ReportMetric(acks/with.spent.Seconds(), "acks/s-with")
	b.ReportMetric(acks/without.spent.Seconds(), "acks/s-without")
	b.ReportMetric(100*(1-without.spent.Seconds()/with.spent.Seconds()), "%-cost")
}
