package server_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

func TestABurstOnOneKeyDoesNotTimeOutInTheQueueForIt(t *testing.T) {
	built, _ := buildtest.TypeScript(t, `
		import { packageStorage } from 'kody:runtime'
		export default async () => {
			const count = ((await packageStorage().get('count')) ?? 0) + 1
			await new Promise((resolve) => setTimeout(resolve, 200))
			await packageStorage().set('count', count)
			return count
		}`)
	const runs = 20 // twice what fits in the deadline
	s := servertest.Start(t, func(c *server.Config) { c.RunTimeout = 2 * time.Second })
	hook := s.Mint(s.Publish(control.BuiltFrom(built)).KodyID, "hook")
	answers := make(chan servertest.Response)
	for range runs {
		go func() { answers <- hook.Post("", "") }()
	}
	var counts []int
	for range runs {
		count, _ := strconv.Atoi((<-answers).Body)
		counts = append(counts, count)
	}
	slices.Sort(counts)
	if counts[0] != 1 || counts[runs-1] != runs || len(slices.Compact(counts)) != runs {
		t.Fatalf("the runs counted %v", counts)
	}
}
