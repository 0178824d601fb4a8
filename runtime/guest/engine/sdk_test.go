package engine

import (
	"bytes"
	"context"
	"fmt"
	"testing"

	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

const goPrepared = "guests/prepared"

func TestWhatGoPreparesIsPaidForOnceAndCallsNoneOfTheExportsCode(t *testing.T) {
	f := setUp(t, Config{})
	for range 2 {
		f.expect(f.job(goPrepared, `{"do":"render","n":1}`), nil, `"\u003ca title=\"\u0026#34;\"\u003e2\u003c/a\u003e"`)
	}
	if f.programs.values()[0].snapshot == nil {
		t.Error("a module with much data has no snapshot")
	}
	var fuel [3]uint64
	for n := range fuel {
		fuel[n] = f.run(f.job(goPrepared, fmt.Sprintf(`{"do":"render","n":%d}`, n)), nil).Fuel
	}
	if first, second := fuel[1]-fuel[0], fuel[2]-fuel[1]; first > 2*second {
		t.Errorf("the first use of a template and a type burns %d, and the second %d", first, second)
	}
}

func TestGoKeepsItsTimersAndGoroutinesGoingWhileItWaitsForTheHost(t *testing.T) {
	f := setUp(t, Config{})
	f.expect(f.job(goPrepared, `{"do":"timer"}`), meeting(2), "true")
	f.expect(f.job(goPrepared, `{"do":"crowd","n":40}`), mockHost(func(context.Context, string) {}), "400")
}

func TestALargeValueIsScannedOnceForAllTheFieldsAfterIt(t *testing.T) {
	eachGuest(t, func(t *testing.T, f *fixture, source string) {
		job, push := f.job(source, ""), guesttest.Push(t)
		large, members := bytes.Repeat(append(push.Body, ','), 140), bytes.TrimSpace(push.Body)[1:]
		fuel := func(body []byte) uint64 {
			job.Input = push
			job.Input.Body = body
			f.expect(job, nil, guesttest.PushSummary)
			return f.run(job, nil).Fuel
		}
		// With "ref" in front, only two of the three fields follow the large value.
		three := fuel(fmt.Appendf(nil, `{"before":[%s0],%s`, large, members))
		two := fuel(fmt.Appendf(nil, `{"ref":"refs/heads/main","before":[%s0],%s`, large, members))
		if three > two*11/10 {
			t.Errorf("three fields burn %d, and two %d", three, two)
		}
	}, guesttest.PushGo, guesttest.PushRust)
}
