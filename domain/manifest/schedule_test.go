package manifest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/testkit"
)

func withJob(members string) []byte {
	return fmt.Appendf(nil, `{"name": "p", "exports": {"./a": "./a.ts"}, "kody": {"jobs": {"j": {%s}}}}`, members)
}

func cronJob(t *testing.T, expression, zone string) *manifest.Job {
	m, err := manifest.Parse(withJob(fmt.Sprintf(`"entry": "a", "timezone": %q, "schedule": {"type": "cron", "expression": %q}`, zone, expression)))
	testkit.OK(t, err)
	return new(m.Jobs["j"])
}

func TestTheTimesOfACronJob(t *testing.T) {
	for _, c := range []struct{ expression, zone, after, want string }{
		{"30 2 * * *", "America/New_York", "2027-03-13T12:00:00Z", "03-14 03:00 EDT, 03-15 02:30 EDT"},
		{"30 1 * * *", "America/New_York", "2027-11-06T12:00:00Z", "11-07 01:30 EDT, 11-08 01:30 EST"},
		{"*/30 * * * *", "America/New_York", "2027-11-07T05:10:00Z", "11-07 01:30 EDT, 11-07 01:00 EST, 11-07 01:30 EST, 11-07 02:00 EST"},
		{"15 * * * *", "Europe/Berlin", "2027-03-28T00:00:00Z", "03-28 01:15 CET, 03-28 03:15 CEST"},
		{"15 0-23 * * *", "Europe/Berlin", "2027-10-31T00:00:00Z", "10-31 02:15 CEST, 10-31 02:15 CET, 10-31 03:15 CET"},
		{"0 9 13 * FRI", "UTC", "2027-01-09T00:00:00Z", "01-13 09:00 UTC, 01-15 09:00 UTC"},
		{" 0  9 * * 7 ", "UTC", "2027-01-04T00:00:00Z", "01-10 09:00 UTC"},
		{"0 9 L * *", "UTC", "2028-02-01T00:00:00Z", "02-29 09:00 UTC"},
		{"0 0 29 2 *", "UTC", "2096-03-01T00:00:00Z", "02-29 00:00 UTC"},
	} {
		job := cronJob(t, c.expression, c.zone)
		zone, _ := time.LoadLocation(c.zone)
		at, _ := time.Parse(time.RFC3339, c.after)
		var got []string
		for range strings.SplitSeq(c.want, ",") {
			at = job.Next(time.Time{}, at)
			got = append(got, at.In(zone).Format("01-02 15:04 MST"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s in %s: got %q, want %s", c.expression, c.zone, got, c.want)
		}
	}
}

// The zones change at 02:00, at midnight, by half an hour, by two hours, and for Ramadan.
func TestADailyJobRunsOnceEachDayWhateverTheClockDoes(t *testing.T) {
	zones := []string{"Europe/Berlin", "America/Havana", "America/Santiago", "Australia/Lord_Howe", "Antarctica/Troll", "Africa/Casablanca"}
	for _, name := range zones {
		zone, _ := time.LoadLocation(name)
		for _, hour := range []int{0, 1, 2, 3, 23} {
			for _, minute := range []int{0, 15, 45} {
				job := cronJob(t, fmt.Sprint(minute, hour, " * * *"), name)
				at := time.Date(2040, 1, 1, 0, 0, 0, 0, zone).Add(-time.Second)
				for day := range 370 {
					// Asking from a moment after the last run is what a server that was restarted does.
					next := job.Next(time.Time{}, at)
					if again := job.Next(time.Time{}, at.Add(70*time.Minute)); day > 0 && !again.Equal(next) {
						t.Fatalf("%s, %02d:%02d: after %v comes %v, or %v", name, hour, minute, at, next, again)
					}
					at = next.In(zone)
					onTheWall := time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), at.Minute(), 0, 0, time.UTC)
					late := onTheWall.Sub(time.Date(2040, 1, 1+day, hour, minute, 0, 0, time.UTC))
					if jumped, _ := at.ZoneBounds(); late != 0 && (late < 0 || late > 2*time.Hour || !jumped.Equal(at)) {
						t.Fatalf("%s, %02d:%02d: run %d is at %v", name, hour, minute, day, at)
					}
				}
			}
		}
	}
}

func TestTheFaultsOfAJob(t *testing.T) {
	for members, want := range map[string]string{
		`"entry": "a"`: "j.schedule: is required",
		`"entry": "../a.ts", "schedule": {"type": "interval", "every": "1h"}`:                "j.entry: must be a key",
		`"entry": "a", "schedule": {"type": "interval", "every": "5 minutes"}`:               "every: must be a whole number and a unit",
		`"entry": "a", "schedule": {"type": "interval", "every": "10ms"}`:                    "every: must be from 1s",
		`"entry": "a", "schedule": {"type": "interval", "every": "999999999999d"}`:           "every: must be from 1s",
		`"entry": "a", "schedule": {"type": "cron", "every": "1h"}`:                          `every: needs "type": "interval"`,
		`"entry": "a", "schedule": {"type": "cron", "expression": "* * * * * *"}`:            "must have five fields",
		`"entry": "a", "schedule": {"type": "cron", "expression": "61 * * * *"}`:             "is not a cron expression",
		`"entry": "a", "schedule": {"type": "cron", "expression": "0 0 30 2 *"}`:             "never comes",
		`"entry": "a", "schedule": {"type": "once", "runAt": "2030-01-01T10:00"}`:            "with its zone",
		`"entry": "a", "schedule": {"type": "daily"}`:                                        "type: cannot be",
		`"entry": "a", "timezone": "Local", "schedule": {"type": "interval", "every": "1h"}`: "tz database",
	} {
		if _, err := manifest.Parse(withJob(members)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", members, err, want)
		}
	}
}

func TestAKeyThatIsNotActedOnGetsALine(t *testing.T) {
	m, err := manifest.Parse([]byte(`{"name": "p", "private": true, "kody": {"id": "p", "services": {}, "job": {}}}`))
	testkit.OK(t, err)
	want := []string{
		"package.json: kody.services is ignored: Hookwell does not act on it",
		`package.json: kody.job is ignored: Hookwell does not act on it; did you mean "jobs"?`,
	}
	if !slices.Equal(m.Ignored, want) {
		t.Errorf("got %q", m.Ignored)
	}
}

func FuzzACronExpression(f *testing.F) {
	for _, seed := range []string{"*/5 * * * *", "0 9 L * FRI#2", "0 22-2 15W JAN-MAR/2 ?"} {
		f.Add(seed, int64(1_800_000_000))
	}
	f.Fuzz(func(t *testing.T, expression string, seconds int64) {
		job := manifest.Job{Timezone: "America/Santiago", Schedule: manifest.Schedule{Type: manifest.Cron, Expression: expression}}
		after := time.Unix(seconds%4_000_000_000, 0)
		if next := job.Next(after, after); !next.IsZero() && !next.After(after) {
			t.Errorf("after %v comes %v", after, next)
		}
	})
}
