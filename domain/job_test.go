package domain

import (
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/manifest"
)

func TestAJobOutlivesAWrongClock(t *testing.T) {
	now := time.Date(2027, time.March, 1, 12, 0, 30, 0, time.UTC)
	eachMinute := manifest.Job{Timezone: "UTC", Schedule: manifest.Schedule{Type: manifest.Cron, Expression: "* * * * *"}}
	once := manifest.Job{Schedule: manifest.Schedule{Type: manifest.Once, RunAt: "2027-06-01T00:00:00Z"}}
	for name, c := range map[string]struct {
		job  Job
		want time.Time
	}{
		"a small step back repeats no time":     {Job{Declaration: eachMinute, After: now.Add(5 * time.Minute)}, now.Add(330 * time.Second)},
		"a clock that was far ahead is ignored": {Job{Declaration: eachMinute, After: now.AddDate(1, 0, 0)}, now.Add(30 * time.Second)},
		"what ran once does not run again":      {Job{Declaration: once, After: now.AddDate(1, 0, 0)}, time.Time{}},
	} {
		if got := c.job.Next(now); !got.Equal(c.want) || !got.IsZero() && !c.job.IsDueFor(got, got) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
