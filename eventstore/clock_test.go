package eventstore

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
)

const year = 365 * 24 * time.Hour

// clocked is a store whose clock is wrong by an offset, and for which time passes only when the test says so.
type clocked struct {
	*Store
	t              *testing.T
	passed, offset atomic.Int64
}

var clockStart = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func openClocked(t *testing.T) *clocked {
	c := &clocked{t: t}
	c.Store = openForTest(t, Options{Now: func() time.Time {
		return clockStart.Add(time.Duration(c.passed.Load() + c.offset.Load()))
	}})
	return c
}

// run lets time pass under a clock that is wrong by offset, with each pass of Erase and a restart after each.
func (c *clocked) run(length, offset time.Duration) {
	c.offset.Store(int64(offset))
	testkit.OK(c.t, c.Erase())
	for ; length > 0; length -= eraseInterval {
		step := min(length, eraseInterval)
		c.passed.Add(int64(step))
		c.clock.mu.Lock()
		c.clock.since = c.clock.since.Add(-step)
		c.clock.mu.Unlock()
		testkit.OK(c.t, c.Erase())
		testkit.OK(c.t, c.Close())
		c.Store = openForTest(c.t, c.options)
	}
}

func (c *clocked) keep() (run *domain.Event) {
	submit(c.t, c.Store, func(tx *Tx) {
		if c.usage.packages["pkg"] == nil {
			addPackage(tx, "acc", "pkg")
		}
		data := &domain.RunFinished{Target: domain.Target{Package: "pkg"}}
		tx.store.Vault.CommitKept(data, KeptResult, []byte("text"))
		run = tx.Append("acc", "", data)
		tx.Keep(run, KeptResult, []byte("text"))
	})
	return run
}

func (c *clocked) has(run *domain.Event) bool {
	_, found, err := c.Vault.Kept(run, KeptResult)
	testkit.OK(c.t, err)
	return found
}

func TestAWrongClockThatIsPutRightWithinTheHourDestroysNothing(t *testing.T) {
	for _, offset := range []time.Duration{year, -year} {
		c := openClocked(t)
		before := c.keep()
		for range 2 {
			c.run(29*time.Minute, offset)
			during := c.keep()
			c.run(30*time.Minute, 2*offset)
			c.run(3*time.Hour, 0)
			if !c.has(before) || !c.has(during) {
				t.Errorf("wrong by %v: of the results, %t and %t are there", offset, c.has(before), c.has(during))
			}
		}
	}
}

func TestAJumpThatLastsIsBelieved(t *testing.T) {
	c := openClocked(t)
	run := c.keep()
	c.run(domain.ClockProbation+eraseInterval, year)
	if c.run(0, 0); c.has(run) {
		t.Error("a result outlived its time")
	}
	c.run(domain.ClockProbation+eraseInterval, 0)
	if e := c.keep(); !e.Time.Equal(c.Now()) {
		t.Errorf("at %v an event got %v", c.Now(), e.Time)
	}
}

func TestEventsFromTheFutureMisleadNoSearchByTime(t *testing.T) {
	c := openClocked(t)
	// The minutes of the events. Those of the future are the middle, where a search looks first.
	for minute := range time.Duration(9) {
		c.passed.Store(int64(minute * time.Minute))
		if c.offset.Store(0); minute >= 3 && minute <= 5 {
			c.offset.Store(int64(year))
		}
		appendNamed(t, c.Store, "any")
	}
	testkit.OK(t, c.Close())
	reopened := openForTest(t, c.options)
	for minute, want := range map[time.Duration]uint64{0: 1, 2: 3, 3: 4, 7: 8, 8: 9, 9: 10} {
		if got, err := reopened.Log.PositionAt(clockStart.Add(minute * time.Minute)); err != nil || got != want {
			t.Errorf("minute %d is at %d (%v), not %d", minute, got, err, want)
		}
	}
}
