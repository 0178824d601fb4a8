package main

import (
	"testing"
	"time"
)

func TestEachRepeatNeedsAKillOfItsOwn(t *testing.T) {
	at := func(seconds ...time.Duration) (times []time.Time) {
		for _, second := range seconds {
			times = append(times, time.Time{}.Add(second*time.Second))
		}
		return times
	}
	for name, c := range map[string]struct {
		kills, taken []time.Time
		explained    bool
	}{
		"once":                     {nil, at(10), true},
		"a kill in each run":       {at(1, 11, 21), at(10, 20, 30), true},
		"no kill":                  {nil, at(10, 20), false},
		"a kill before the run":    {at(5), at(10, 20), false},
		"a kill after the repeat":  {at(13), at(10, 12), false},
		"one kill for two repeats": {at(11), at(10, 11, 12), false},
	} {
		if killsExplain(c.kills, c.taken) != c.explained {
			t.Errorf("%s: want %t", name, c.explained)
		}
	}
}
