package fleet_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/fleet"
	"github.com/hookwell/hookwell/runtime/executor/fleet/fleettest"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

// busyCluster is a fleet on a cluster of three, with runs going all the time.
type busyCluster struct {
	t        *testing.T
	nodes    []*fleettest.NATS
	via      fleet.NATS
	fleet    *fleet.Fleet
	finished atomic.Int64
}

func newBusyCluster(t *testing.T) *busyCluster {
	c := &busyCluster{t: t, nodes: fleettest.StartCluster(t)}
	c.via.URL = strings.Join([]string{c.nodes[0].URL, c.nodes[1].URL, c.nodes[2].URL}, ",")
	return c
}

func (c *busyCluster) startRuns() {
	t, modules := c.t, &guesttest.Modules{}
	f, config := startFleet(t, c.via, modules)
	c.fleet = f
	startWorker(t, config)
	run := &executor.Run{Program: modules.Program(t, "guests/table-residue.wat"), Input: guesttest.Params("{}")}
	var callers sync.WaitGroup
	t.Cleanup(callers.Wait)
	for range 4 {
		callers.Go(func() {
			for ; t.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
				if outcome, err := f.Execute(t.Context(), run, nil); string(outcome.Result) == "true" {
					c.finished.Add(1)
				} else if t.Context().Err() == nil {
					t.Errorf("got %+v, %v", outcome, err)
				}
			}
		})
	}
}

func (c *busyCluster) expectRuns(when string) {
	c.t.Helper()
	before, began := c.finished.Load(), time.Now()
	testkit.Eventually(c.t, "runs go on "+when, func() bool { return c.finished.Load() > before+20 })
	awaitWorker(c.t, c.fleet) // Until then sync deliveries are refused.
	c.t.Logf("runs go on %s: %v", when, time.Since(began))
}

// awaitReplicas waits until all three servers have the stream and its consumer.
func (c *busyCluster) awaitReplicas() {
	conn, err := nats.Connect(c.via.URL)
	testkit.OK(c.t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	testkit.OK(c.t, err)
	whole := func(cluster *jetstream.ClusterInfo) bool {
		return cluster != nil && len(cluster.Replicas) == 2 && cluster.Replicas[0].Current && cluster.Replicas[1].Current
	}
	testkit.Eventually(c.t, "there are three replicas", func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
		defer cancel()
		stream := <-js.ListStreams(ctx).Info()
		if stream == nil || !whole(stream.Cluster) {
			return false
		}
		consumer, err := js.Consumer(ctx, stream.Config.Name, "workers")
		if err != nil || consumer.CachedInfo().Cluster == nil {
			return false
		}
		// In NATS 2.9 a restarted server may never catch up with the consumer, and runs must go on even so.
		return len(consumer.CachedInfo().Cluster.Replicas) == 2
	})
}

// Each server is killed in turn, so one of them leads the stream, one the consumer, and one has the connections.
func TestRunsGoOnWhenAnyServerOfAClusterIsKilled(t *testing.T) {
	t.Parallel()
	c := newBusyCluster(t)
	c.startRuns()
	c.expectRuns("at first")
	for i, node := range c.nodes {
		c.awaitReplicas()
		node.Kill()
		c.expectRuns(fmt.Sprint("without server ", i))
		node.Resume()
	}
}

func TestAStreamMadeWhileAServerIsDownGetsItsReplicasLater(t *testing.T) {
	t.Parallel()
	c := newBusyCluster(t)
	c.nodes[2].Kill()
	c.startRuns()
	c.expectRuns("on two servers")
	c.nodes[2].Resume()
	c.awaitReplicas()
	c.nodes[0].Kill()
	c.expectRuns("without the first")
}
