package engine

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain"
)

func TestEveryByteAndGlobalIsReset(t *testing.T) {
	for _, way := range []string{"by the page table", "by comparing"} {
		t.Run(way, func(t *testing.T) {
			f := setUp(t, Config{})
			if way == "by comparing" {
				f.pages.close()
				f.pages = nil
			} else if f.pages == nil {
				t.Skipf("%s does not tell which pages are written", runtime.GOOS)
			}
			job, random := f.job("guests/residue.wat", ""), rand.New(rand.NewPCG(1, 2))
			var first *Instance
			for range 200 {
				pages := random.IntN(20)
				job.Input.Body = make([]byte, pages)
				if pages%2 == 0 {
					f.expect(job, nil, "true")
				} else if got := f.run(job, nil); got.Failure != domain.FailureTrap {
					t.Fatalf("a run found something left: %+v", got)
				}
				idle := f.programs.values()[0].idle
				if len(idle) != 1 || first != nil && idle[0] != first {
					t.Fatal("the instance was not used again, so its reset went untested")
				}
				first = idle[0]
			}
		})
	}
}

func TestATableIsNeverShared(t *testing.T) {
	f := setUp(t, Config{})
	for range 3 {
		f.expect(f.job("guests/table-residue.wat", "{}"), nil, "true")
	}
}

func TestNoRunSeesAnEarlierOnesVariables(t *testing.T) {
	eachGuest(t, func(_ *testing.T, f *fixture, probe string) {
		for _, mebibytes := range []int{0, 3, 0, 40, 1, 0} {
			job := f.job(probe, fmt.Sprintf(`{"do":"remember","n":%d}`, mebibytes))
			f.expect(job, nil, fmt.Sprintf(`{"kept":%d,"runs":1}`, mebibytes))
		}
	}, goProbe, rustProbe)
}

func TestNoTwoRunsGetTheSameRandomNumbers(t *testing.T) {
	eachGuest(t, func(t *testing.T, f *fixture, source string) {
		job, seen := f.job(source, `{"do":"random"}`), map[string]bool{}
		for range 100 {
			for _, number := range gjson.Parse(f.result(job, nil)).Array() {
				if seen[number.Str] {
					t.Fatalf("%s came twice", number)
				}
				seen[number.Str] = true
			}
		}
		if len(seen) < 100 {
			t.Errorf("only %d numbers", len(seen))
		}
		if snapshotted := f.programs.values()[0].snapshot != nil; snapshotted == strings.Contains(source, "seeded-once") {
			t.Errorf("snapshotted = %v: a guest has a snapshot just when its seeds are not frozen in it", snapshotted)
		}
	}, goProbe, rustProbe, "guests/seeded-once.wat")
}
