package eventstore

import (
	"slices"
	"sync"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// clockSlack is how far the clock may move against the time that has passed, and be believed at once.
const clockSlack = time.Minute

// belief is what the store takes the time to be. It moves on by the time that the process has seen pass, and follows a
// jump of the clock only once that has lasted for domain.ClockProbation. The time for which the server was stopped is
// such a jump too, since nothing tells it from one. It is saved in the key ring.
type belief struct {
	Time time.Time `json:"time"`
	// Jump is the least by which the clock has differed from Time, for as long as Lasted. Both are in nanoseconds.
	Jump   int64 `json:"jump,omitzero"`
	Lasted int64 `json:"lasted,omitzero"`
}

// after returns the belief once some time has passed, at the end of which the clock shows now.
func (b belief) after(passed time.Duration, now time.Time) belief {
	b.Time = b.Time.Add(passed)
	jump, before := now.Sub(b.Time), time.Duration(b.Jump)
	switch isNew := before == 0 || (jump > 0) != (before > 0); {
	case jump.Abs() <= clockSlack:
		return belief{Time: now}
	case isNew:
		return belief{Time: b.Time, Jump: int64(jump)}
	case jump.Abs() < before.Abs():
		b.Jump = int64(jump)
	}
	if b.Lasted += int64(passed); time.Duration(b.Lasted) <= domain.ClockProbation {
		return b
	}
	// What is left of the jump is newer, and starts a probation of its own.
	return belief{Time: b.Time.Add(time.Duration(b.Jump))}.after(0, now)
}

// clock keeps the belief between the passes of Erase.
type clock struct {
	mu     sync.Mutex
	belief belief
	// since is when it was formed, on the monotonic clock.
	since time.Time
}

func (c *clock) set(b belief) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.belief, c.since = b, time.Now()
}

// observe takes a reading of the clock into account.
func (c *clock) observe(now time.Time) belief {
	c.mu.Lock()
	defer c.mu.Unlock()
	// UTC drops the monotonic reading, so that times are compared as the wall clock shows them.
	c.belief, c.since = c.belief.after(time.Since(c.since), now.UTC()), time.Now()
	return c.belief
}

// SettledNow returns the time by which things may be destroyed: the clock's, unless that has lately jumped ahead.
func (s *Store) SettledNow() time.Time {
	now := s.Now()
	if believed := s.clock.observe(now).Time; believed.Before(now) {
		return believed
	}
	return now
}

// forEvents returns now, unless the clock has fallen far behind the belief. What is kept of an event expires by the
// event's time, so it would be gone as soon as the clock was put right.
func (c *clock) forEvents(now time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if believed := c.belief.Time.Add(time.Since(c.since)); believed.Sub(now) > clockSlack {
		return believed
	}
	return now
}

// stepBack is an event whose time is before that of the event before it, because the clock was put right.
type stepBack struct {
	position uint64
	time     time.Time
}

var stepBackKey = kv.WriterTable.Key().Text("step back")

func readStepsBack(rows kv.Rows) (steps []stepBack, err error) {
	err = rows.Scan(stepBackKey, stepBackKey.End(), func(key kv.Key, value []byte) bool {
		steps = append(steps, stepBack{key.LastNumber(), time.UnixMilli(int64(kv.Key(value).LastNumber()))})
		return true
	})
	return steps, err
}

func (tx *Tx) noteStepBack(e *domain.Event) {
	tx.Rows().Set(stepBackKey.Number(e.Position), kv.Key(nil).Number(uint64(e.Time.UnixMilli())))
	log := tx.store.Log
	log.mu.Lock()
	defer log.mu.Unlock()
	log.stepsBack = append(log.stepsBack, stepBack{e.Position, e.Time})
}

// isBefore reports whether an event came before a time. It did if a later event did, whatever its own time says.
func (l *Log) isBefore(e *domain.Event, at time.Time) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return e.Time.Before(at) || slices.ContainsFunc(l.stepsBack, func(step stepBack) bool {
		return step.position > e.Position && step.time.Before(at)
	})
}
