package engine

import (
	"bytes"
	"context"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

func forbiddenHost(t *testing.T) executor.Host {
	return guesttest.HostFunc(func(_ context.Context, call executor.Call) executor.Reply {
		t.Errorf("a replay called the host: %s", call.Op)
		return executor.Reply{}
	})
}

func TestAReplayOnAnotherEngineIsTheSameRun(t *testing.T) {
	jittery := mockHost(func(context.Context, string) { time.Sleep(rand.N(3 * time.Millisecond)) })
	for _, c := range []struct{ source, params string }{
		{goProbe, `{"do":"everything","text":"k","urls":["a","b","c","a","d","e"]}`},
		{goProbe, `{"do":"race","n":1,"urls":["u"]}`},
		{goProbe, `{"do":"remember","n":12}`},
		{guesttest.PushPlain, `{}`},
		{rustProbe, `{"do":"fetch","urls":["a","b","c"]}`},
		{rustProbe, `{"do":"sleep","n":3}`},
		{"guests/seeded-once.wat", `{}`},
	} {
		t.Run(c.source, func(t *testing.T) {
			first, second := setUp(t, Config{}), setUp(t, Config{})
			for range 5 {
				job := first.job(c.source, c.params)
				job.Record = true
				original := first.run(job, jittery)
				job = second.job(c.source, c.params)
				job.Replay = original.Recording
				again := second.run(job, forbiddenHost(t))
				if original.Failure != "" || !bytes.Equal(again.Result, original.Result) || again.Fuel != original.Fuel {
					t.Fatalf("recorded %s (fuel %d) %s\nreplayed %s (fuel %d) %s",
						original.Result, original.Fuel, original.Detail, again.Result, again.Fuel, again.Detail)
				}
			}
		})
	}
}

func TestOtherCodeRunsOnARecording(t *testing.T) {
	f := setUp(t, Config{})
	job := f.job(goProbe, `{"do":"everything","text":"k","urls":["a","b"]}`)
	job.Record = true
	recording := f.run(job, meeting(2)).Recording
	job = f.job(goProbe, `{"do":"fetch","urls":["b"]}`)
	job.Replay = recording
	f.expect(job, forbiddenHost(t), `["b"]`)
}

func TestASleepPastTheDeadlineTimesOutInItsReplay(t *testing.T) {
	f := setUp(t, Config{})
	job := f.job("zoo/go", `{"do":"sleep"}`)
	job.Record, job.Timeout = true, 20*time.Millisecond
	job.Replay = f.run(job, nil).Recording
	job.Timeout = time.Minute
	if got := f.run(job, nil); got.Failure != domain.FailureTimeout || !strings.Contains(got.Detail, "recorded run") {
		t.Errorf("%s: %s", got.Failure, got.Detail)
	}
}

func TestAReplayThatCannotGoOnSaysWhy(t *testing.T) {
	f := setUp(t, Config{})
	record := func(urls string, timeout time.Duration, host executor.Host) []byte {
		job := f.job(goProbe, `{"do":"fetch","urls":`+urls+`}`)
		job.Record, job.Timeout = true, timeout
		return f.run(job, host).Recording
	}
	other := record(`["a"]`, 0, meeting(1))
	bulky := guesttest.HostFunc(func(context.Context, executor.Call) executor.Reply {
		return executor.Reply{Body: make([]byte, 6<<20)}
	})
	for _, c := range []struct {
		recording []byte
		failure   domain.Failure
		detail    string
	}{
		{other, domain.FailureDiverged, `"url":"u"`},
		{other[:len(other)/2], domain.FailureDiverged, "damaged"},
		{append([]byte{9}, other[1:]...), domain.FailureDiverged, "version 9"},
		{record(`["u","u","u"]`, 0, bulky), domain.FailureDiverged, "16 MiB"},
		{record(`["u"]`, 20*time.Millisecond, meeting(2)), domain.FailureTimeout, "timed out"},
	} {
		job := f.job(goProbe, `{"do":"fetch","urls":["u"]}`)
		job.Replay = c.recording
		if got := f.run(job, forbiddenHost(t)); got.Failure != c.failure || !strings.Contains(got.Detail, c.detail) {
			t.Errorf("%s: %s, want %s with %q", got.Failure, got.Detail, c.failure, c.detail)
		}
	}
}
