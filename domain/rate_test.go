package domain

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestRatesAgreeWithCountingEveryRequest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		rates, key, limit, now := Rates{}, RateKey{}, 1+random.IntN(20), time.Unix(1e9, 0)
		var admitted []time.Time
		hasRoom := func(at time.Time) bool {
			recent := 0
			for _, earlier := range admitted {
				if at.Sub(earlier) < RatePeriod {
					recent++
				}
			}
			return recent < limit
		}
		for range 300 {
			now = now.Add(time.Duration(random.IntN(4)) * time.Second)
			wait := rates.Wait(key, limit, now)
			if !hasRoom(now.Add(wait)) || wait > 0 && hasRoom(now.Add(wait-time.Millisecond)) {
				t.Fatalf("with a limit of %d, %v is not the wait", limit, wait)
			}
			if wait == 0 {
				rates.Spend(key, now)
				admitted = append(admitted, now)
			}
		}
	}
}

func TestAClockThatIsSetBackDoesNotCloseTheWindow(t *testing.T) {
	rates, now := Rates{}, time.Unix(1e9, 0)
	rates.Spend(RateKey{}, now.Add(time.Hour))
	if wait := rates.Wait(RateKey{}, 1, now); wait != 0 {
		t.Fatal(wait)
	}
}
