package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // A server's image may have no time zones.

	cron "github.com/netresearch/go-cron"
)

// The values of a schedule's type.
const (
	Cron     = "cron"
	Interval = "interval"
	Once     = "once"
)

// The bounds of an interval.
const (
	MinInterval = time.Second
	MaxInterval = 366 * 24 * time.Hour
)

// Schedule says when a job runs. It has the one other member that its type names.
type Schedule struct {
	Type       string `json:"type"`
	Expression string `json:"expression,omitzero"`
	Every      string `json:"every,omitzero"`
	RunAt      string `json:"runAt,omitzero"`
}

// cronParser reads five fields. As in Unix, a day matches if either its date or its weekday does, when both are given.
var cronParser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Extended | cron.DowOrDom).
	WithMaxSearchYears(8) // the longest time between two leap days

func parseCron(expression string) (cron.Schedule, error) {
	if len(strings.Fields(expression)) != 5 || strings.Contains(expression, "=") {
		return nil, errors.New(`must have five fields (minute, hour, day, month and weekday), such as "*/5 * * * *"`)
	}
	parsed, err := cronParser.Parse(expression)
	switch {
	case err != nil:
		return nil, fmt.Errorf("is not a cron expression: %s", quote(err.Error()))
	case parsed.Next(time.Unix(0, 0).UTC()).IsZero():
		return nil, errors.New("names a day that never comes")
	}
	return parsed, nil
}

var intervalForm = regexp.MustCompile(`^(?i)\s*(\d{1,12})\s*(ms|s|m|h|d)\s*$`)

func parseInterval(every string) (time.Duration, error) {
	parts := intervalForm.FindStringSubmatch(every)
	if parts == nil {
		return 0, errors.New(`must be a whole number and a unit (ms, s, m, h or d), such as "15m"`)
	}
	count, _ := strconv.ParseInt(parts[1], 10, 64) // twelve digits fit
	unit := map[string]time.Duration{
		"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
	}[strings.ToLower(parts[2])]
	if count > int64(MaxInterval/unit) || time.Duration(count)*unit < MinInterval {
		return 0, errors.New("must be from 1s to 366d")
	}
	return time.Duration(count) * unit, nil
}

// ParseRunAt reads the time of a run, to the millisecond. A time without a zone would mean another on each machine.
func ParseRunAt(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if at, err := time.Parse(layout, strings.ToUpper(strings.TrimSpace(text))); err == nil {
			return at.UTC().Truncate(time.Millisecond), nil
		}
	}
	return time.Time{}, errors.New(`must be a date and time with its zone, such as "2030-04-17T15:00:00Z"`)
}

func parseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fmt.Errorf(`cannot be %s; give a name of the tz database, such as "Europe/Berlin"`, quote(name))
	}
	return zone, nil
}

// Next returns the job's first time after a moment, or the zero time if it has none. An interval counts from since.
func (j *Job) Next(since, after time.Time) time.Time {
	switch j.Schedule.Type {
	case Once:
		if at, _ := ParseRunAt(j.Schedule.RunAt); at.After(after) {
			return at
		}
	case Interval:
		if every, err := parseInterval(j.Schedule.Every); err == nil {
			past := (after.Sub(since)%every + every) % every
			return after.Add(every - past).UTC()
		}
	case Cron:
		times, cronErr := parseCron(j.Schedule.Expression)
		if zone, err := parseZone(j.Timezone); err == nil && cronErr == nil {
			return nextOnClock(times, after.In(zone)).UTC()
		}
	}
	return time.Time{}
}

// nextOnClock asks the library about one stretch of a zone's offset at a time, so that what a change of the offset
// means is decided here. A job that runs every hour goes by the time that passes. For any other, a time that the
// clock skips comes as the clock jumps, and one that it shows twice counts the first time.
func nextOnClock(times cron.Schedule, after time.Time) time.Time {
	const allHours = 1<<24 - 1
	fields, _ := times.(*cron.SpecSchedule)
	everyHour := fields != nil && fields.Hour&allHours == allHours
	nextAt := func(offset int, after time.Time) time.Time { return times.Next(after.In(time.FixedZone("", offset))) }
	for t := after; ; {
		_, offset := t.Zone()
		start, end := t.ZoneBounds()
		justBefore := start.Add(-time.Second)
		_, earlierOffset := justBefore.Zone()
		from, jump := after, time.Duration(offset-earlierOffset)*time.Second
		if t.After(after) {
			from = t.Add(-time.Second)
		}
		switch {
		case everyHour || start.IsZero():
		case jump < 0 && from.Before(justBefore.Add(-jump)):
			from = justBefore.Add(-jump)
		case jump > 0 && start.After(after) && nextAt(earlierOffset, justBefore).Before(start.Add(jump)):
			return start
		}
		if !end.IsZero() && !end.After(t) {
			end = t.Add(24 * time.Hour) // On the last day of a leap year, Go gives an end that has passed.
		}
		next := nextAt(offset, from)
		if next.IsZero() || end.IsZero() || next.Before(end) {
			return next
		}
		t = end
	}
}

// Timing says in words when the job runs.
func (j *Job) Timing() string {
	switch j.Schedule.Type {
	case Once:
		return "once, at " + j.Schedule.RunAt
	case Interval:
		return "every " + j.Schedule.Every
	}
	return j.Schedule.Expression + " in " + j.Timezone
}
