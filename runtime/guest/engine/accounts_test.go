package engine

import (
	"fmt"
	"testing"
	"time"
)

// crowd joins one run of each of an account's many packages.
func crowd(s *scheduler, account string, packages int) (runs []*usage) {
	for pkg := range packages {
		runs = append(runs, &usage{})
		s.join(runs[pkg], owner{account, fmt.Sprint(account, pkg)})
	}
	return runs
}

func TestManyPackagesGetAnAccountNoMoreProcessorTime(t *testing.T) {
	s := newScheduler(1, MinMemoryBudget)
	runs := append(crowd(s, "many", 20), crowd(s, "one", 2)...)
	for _, u := range runs {
		s.requestTurn(u, true, true)
	}
	had, holder := map[*usage]time.Duration{}, runs[0]
	for range 4000 {
		had[holder] += timeSlice
		s.endTurn(holder, timeSlice)
		s.requestTurn(holder, true, true)
		for _, u := range runs {
			if len(u.granted) > 0 {
				<-u.granted
				holder = u
			}
		}
	}
	for i, u := range runs {
		want := 100 * timeSlice
		if i >= 20 {
			want = 1000 * timeSlice
		}
		if (had[u] - want).Abs() > 2*timeSlice {
			t.Errorf("the package %s had %v, want %v", u.share.name, had[u], want)
		}
	}
}

func TestManyPackagesGetAnAccountNoMoreMemoryUnlessItIsAlone(t *testing.T) {
	const step, common = 1 << 20, 200 << 20
	for account, want := range map[string]int{"many": common / 2, "": 195 << 20} {
		s := newScheduler(1, reserveBytes+common)
		s.reserveUser = &usage{}
		runs := crowd(s, account, 39)
		for range 100 {
			for _, u := range runs {
				s.grant(u, step)
			}
		}
		if s.bytes != want {
			t.Errorf("the account %q has %d MiB, want %d", account, s.bytes>>20, want>>20)
		}
	}
}
