package history_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/projections/history"
	"github.com/hookwell/hookwell/projections/logtest"
)

var end = time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)

const span = 10 * 24 * time.Hour

// filled returns the history of a log of a dozen blocks, and every delivery as its own events tell it, newest first.
func filled(t *testing.T) (*history.History, []*history.Delivery) {
	store, err := logtest.Open(t.TempDir())
	testkit.OK(t, err)
	t.Cleanup(func() { store.Close() })
	testkit.OK(t, store.Fill(logtest.Plan{Seed: 7, Deliveries: 6000, Accounts: 2, Packages: 2, Span: span, End: end}))
	h := history.New(store.Store)
	var all []*history.Delivery
	for position := store.Log.Durable(); position > 0; position-- {
		d, err := h.Delivery(position)
		if testkit.OK(t, err); d != nil {
			all = append(all, d)
		}
	}
	return h, all
}

// randomQuery has an account, a package or two webhooks as its scopes, and times that deliveries have to the
// millisecond, or none.
func randomQuery(random *rand.Rand, all []*history.Delivery, splits int) (history.Query, []time.Time) {
	pick := func() *history.Delivery { return all[random.IntN(len(all))] }
	one, other := pick(), pick()
	target, _ := domain.TargetOf(one.First.Data)
	q := history.Query{Account: one.First.Account, Limit: math.MaxInt32}
	q.Scope = []string{q.Account, target.Package, target.Handle}[random.IntN(3)]
	if second, _ := domain.TargetOf(other.First.Data); other.First.Account == q.Account && q.Scope == target.Handle && second != target {
		q.MoreScopes = []string{second.Handle}
	}
	edges := make([]time.Time, splits+2)
	for i := range edges {
		edges[i] = pick().ReceivedAt
	}
	slices.SortFunc(edges, time.Time.Compare)
	for _, i := range []int{0, len(edges) - 1} {
		if random.IntN(3) == 0 {
			edges[i] = time.Time{}
		}
	}
	q.Since, q.Until = edges[0], edges[len(edges)-1]
	return q, edges
}

func selected(all []*history.Delivery, selects func(*history.Delivery) bool) (positions []uint64) {
	for _, d := range all {
		if selects(d) {
			positions = append(positions, d.First.Position)
		}
	}
	return positions
}

func TestEveryCountIsTheLengthOfItsList(t *testing.T) {
	h, all := filled(t)
	random := rand.New(rand.NewPCG(1, 1))
	for range 40 {
		q, edges := randomQuery(random, all, random.IntN(6))
		periods, err := h.Tally(q, edges[1:len(edges)-1])
		testkit.OK(t, err)
		for i, counts := range periods {
			for _, outcome := range domain.Outcomes() {
				q.Since, q.Until, q.Outcomes = edges[i], edges[i+1], []domain.Outcome{outcome}
				listed, _, err := h.Positions(q)
				testkit.OK(t, err)
				if want := selected(all, q.Selects); counts[outcome] != len(want) || !slices.Equal(listed, want) {
					t.Fatalf("%+v: the count is %d, the list has %d, and the log %d", q, counts[outcome], len(listed), len(want))
				}
			}
		}
	}
}

func TestEveryGroupOfFailuresIsItsList(t *testing.T) {
	h, all := filled(t)
	random, seen := rand.New(rand.NewPCG(2, 2)), 0
	for range 40 {
		q, _ := randomQuery(random, all, 0)
		q.Waiting = history.Waiting{At: end.Add(time.Duration(random.Int64N(int64(span) / 2)))}
		groups, _, err := h.Failures(q)
		testkit.OK(t, err)
		left := len(selected(all, q.Selects))
		for _, group := range groups {
			q.Waiting.Cause, left, seen = group.Cause, left-group.Count, seen+1
			listed, _, err := h.Positions(q)
			testkit.OK(t, err)
			if want := selected(all, q.Selects); group.Count != len(want) || !slices.Equal(listed, want) || group.Newest != want[0] {
				t.Fatalf("%+v: the group is %+v, its list %v, and the log has %v", q, group, listed, want)
			}
		}
		if left != 0 {
			t.Fatalf("%+v: %d failures are in no group", q, left)
		}
	}
	if seen == 0 {
		t.Error("no query had a failure")
	}
}

func TestStridesFindEachKeptBodyOnce(t *testing.T) {
	h, all := filled(t)
	random := rand.New(rand.NewPCG(3, 3))
	for range 20 {
		q, _ := randomQuery(random, all, 0)
		want := selected(all, func(d *history.Delivery) bool {
			run, ran := d.Last.Data.(*domain.RunFinished)
			return q.Selects(d) && ran && run.KeptUntil.After(end)
		})
		var found []uint64
		for q.Limit = 1 + random.IntN(200); ; {
			positions, next, err := h.WithBodies(q, end)
			testkit.OK(t, err)
			if found, q.Before = append(found, positions...), next; next == 0 {
				break
			}
		}
		if fmt.Sprint(found) != fmt.Sprint(want) {
			t.Fatalf("%+v: found %d bodies, and the log has %d", q, len(found), len(want))
		}
	}
}
