package fleet

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestOnePackageLeavesRoom(t *testing.T) {
	for slots, want := range map[int]int{0: 0, 1: 1, 2: 1, 4: 3, 12: 9, 64: 51} {
		published := 0
		q := newQueue(func(uint64) { published++ })
		q.addSlots(slots)
		for range 100 {
			q.add("", "hog")
		}
		if published != want {
			t.Errorf("of %d slots one package got %d, want %d", slots, published, want)
		}
		if q.add("", "other"); slots > 1 && published != want+1 {
			t.Errorf("of %d slots none was left for another package", slots)
		}
	}
}

func TestFreedSlotsGoToThePackageWithFewest(t *testing.T) {
	q := newQueue(func(uint64) {})
	q.addSlots(64)
	var first []*job
	for range 500 {
		first = append(first, q.add("", "first"))
	}
	for range 500 {
		q.add("", "second")
	}
	for _, j := range first[:100] {
		q.remove(j)
	}
	if a, b := q.packages["first"].slots, q.packages["second"].slots; a < b-1 || a > b+1 || a+b < 56 {
		t.Errorf("the packages hold %d and %d of 64 slots", a, b)
	}
}

func TestQueueKeepsItsBooks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q *queue
		q = newQueue(func(offer uint64) {
			if q.offered[offer] == nil || len(q.offered) > int(q.slots.Load()) {
				t.Fatalf("offer %d was published, with %d out for %d slots", offer, len(q.offered), q.slots.Load())
			}
		})
		var jobs []*job
		t.Repeat(map[string]func(*rapid.T){
			"add":   func(t *rapid.T) { jobs = append(jobs, q.add("", fmt.Sprint(rapid.IntRange(0, 3).Draw(t, "package")))) },
			"slots": func(t *rapid.T) { q.addSlots(rapid.IntRange(0, 8).Draw(t, "slots") - int(q.slots.Load())) },
			"remove": func(t *rapid.T) {
				if len(jobs) > 0 {
					i := rapid.IntRange(0, len(jobs)-1).Draw(t, "job")
					q.remove(jobs[i])
					jobs = slices.Delete(jobs, i, i+1)
				}
			},
			"": func(t *rapid.T) {
				if q.unleased() != len(jobs) {
					t.Fatalf("%d jobs are counted as %+v", len(jobs), q.unleased())
				}
				for name, s := range q.packages {
					if s.slots == 0 && (len(s.waiting) == 0 || len(q.offered) < int(q.slots.Load())) {
						t.Fatalf("package %s holds nothing, with %d waiting and %d of %d slots taken", name, len(s.waiting), len(q.offered), q.slots.Load())
					}
				}
			},
		})
	})
}

func TestOneAccountsPackagesLeaveRoom(t *testing.T) {
	q := newQueue(func(uint64) {})
	q.addSlots(64)
	for pkg := range 100 {
		q.add("hog", fmt.Sprint(pkg))
	}
	if q.add("other", "other"); q.slotsOf["hog"] != 32 || q.slotsOf["other"] != 1 {
		t.Errorf("the accounts have %v of 64 slots", q.slotsOf)
	}
}
