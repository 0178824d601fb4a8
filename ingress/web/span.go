package web

import (
	"time"
	_ "time/tzdata" // a server may have no zone files
)

// zoneCookie has the name of the browser's time zone. The script sets it, and makes every time on a page local.
const zoneCookie = "hookwell_zone"

// zone returns the zone in which the page will show its times.
func (r *request) zone() *time.Location {
	if cookie, err := r.Cookie(zoneCookie); err == nil && cookie.Value != "Local" {
		if zone, err := time.LoadLocation(cookie.Value); err == nil {
			return zone
		}
	}
	return time.UTC
}

// maxBars keeps a bar wide enough to touch.
const maxBars = 31

const day = 24 * time.Hour

// barLength is the time that one bar of the chart stands for. A day or more follows the calendar.
type barLength struct {
	// about is exact unless days or months is set.
	about        time.Duration
	days, months int
	// tick is the layout of the axis's labels.
	tick string
}

var (
	fiveMinuteBars = barLength{about: 5 * time.Minute, tick: "15:04"}
	hourBars       = barLength{about: time.Hour, tick: "15:04"}
	sixHourBars    = barLength{about: 6 * time.Hour, tick: "Mon 2"}
	dayBars        = barLength{about: day, days: 1, tick: "Jan 2"}

	barLengths = []barLength{
		{about: time.Second, tick: "15:04:05"}, {about: 10 * time.Second, tick: "15:04:05"},
		{about: time.Minute, tick: "15:04"}, fiveMinuteBars, {about: 15 * time.Minute, tick: "15:04"}, hourBars,
		sixHourBars, dayBars, {about: 7 * day, days: 7, tick: "Jan 2"},
		{about: 30 * day, months: 1, tick: "Jan 2006"}, {about: 365 * day, months: 12, tick: "2006"},
	}
)

// barLengthFor returns the shortest with which a span of time has about maxBars at most.
func barLengthFor(whole time.Duration) barLength {
	for _, length := range barLengths {
		if whole/length.about < maxBars {
			return length
		}
	}
	return barLengths[len(barLengths)-1]
}

// start returns when the bar that has a time begins, in that time's zone.
func (l barLength) start(t time.Time) time.Time {
	year, month, date := t.Date()
	if l.months > 0 {
		month, date = month-(month-1)%time.Month(l.months), 1
	}
	midnight := time.Date(year, month, date, 0, 0, 0, 0, t.Location())
	if l.about >= day {
		return midnight
	}
	return midnight.Add(t.Sub(midnight).Truncate(l.about))
}

// add returns the start of the bar that is so many after the one that begins at a time.
func (l barLength) add(start time.Time, bars int) time.Time {
	if l.about >= day {
		return start.AddDate(0, l.months*bars, l.days*bars)
	}
	return start.Add(time.Duration(bars) * l.about)
}

// period is a span of time that ends now: so many bars, of which the last is under way. "all" has none of its own.
type period struct {
	Name, Label string
	length      barLength
	bars        int
}

var (
	allTime = period{Name: "all", Label: "All"}
	periods = []period{
		{"1h", "Hour", fiveMinuteBars, 12}, {"24h", "24 hours", hourBars, 24}, {"7d", "7 days", sixHourBars, 28},
		{"30d", "30 days", dayBars, 30}, allTime,
	}
)

// since returns when the period begins, or the zero time for all time.
func (p period) since(now time.Time) time.Time {
	if p.bars == 0 {
		return time.Time{}
	}
	return p.length.add(p.length.start(now), 1-p.bars)
}

// periodBackTo returns the shortest period, of a day at least, that has a time.
func periodBackTo(t, now time.Time) period {
	for _, p := range periods[1:] {
		if !t.Before(p.since(now)) {
			return p
		}
	}
	return allTime
}
