package sender

import (
	"strconv"
	"time"
)

const (
	unixSeconds     = "unix-seconds"
	unixMillis      = "unix-millis"
	iso8601         = "iso-8601"
	stripeSignature = "stripe-signature" // in a manifest: unixSeconds after "t="

	// unixBits bounds a Unix time far beyond any real one, and far below where time.Time overflows.
	unixBits = 52
)

// A timestamp says where a request's time is, and how far from ours it may be. The zero value checks nothing.
type timestamp struct {
	source    source
	prefix    string // set when the time is one item of a list
	format    string
	tolerance time.Duration // 0 means that the time is only signed, not checked
}

// check returns the timestamp as it was written, which is what senders sign. A nil now skips the window.
func (t *timestamp) check(r *Request, now *time.Time) (string, *Rejection) {
	if t.source == nil {
		return "", nil
	}
	text := t.source.read(r)
	if text == "" {
		return "", t.source.missing(MissingHeaders)
	}
	if t.prefix != "" {
		list := text
		text = ""
		for item := range items(list, t.prefix) {
			text = item
			break
		}
	}
	sent, unit, ok := t.parse(text)
	if !ok {
		return "", reject(InvalidTimestamp, "%s holds no %s timestamp", t.source[0].name, t.format)
	}
	if now == nil || t.tolerance == 0 {
		return text, nil
	}
	// The window is inclusive in the sender's own unit: 300.9 s after a time in whole seconds is 300 s.
	age := now.Truncate(unit).Sub(sent)
	if age.Abs() <= t.tolerance {
		return text, nil
	}
	direction := "behind"
	if age < 0 {
		direction = "ahead of"
	}
	const year = 365 * 24 * time.Hour
	if age.Abs() > 30*year {
		return "", reject(TimestampOutOfTolerance, "the timestamp is decades %s this server's clock; is it really %s?",
			direction, t.format)
	}
	return "", reject(TimestampOutOfTolerance, "the timestamp is %v %s this server's clock, and %v is allowed",
		age.Abs().Round(time.Millisecond), direction, t.tolerance)
}

func (t *timestamp) parse(text string) (sent time.Time, unit time.Duration, ok bool) {
	if t.format == iso8601 {
		// ISO 8601 also allows an offset with no colon. A time with no offset at all is ambiguous, and refused.
		for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
			if sent, err := time.Parse(layout, text); err == nil {
				if sent.Nanosecond() == 0 {
					return sent, time.Second, true
				}
				return sent, time.Nanosecond, true
			}
		}
		return time.Time{}, 0, false
	}
	n, err := strconv.ParseUint(text, 10, unixBits)
	if t.format == unixMillis {
		return time.UnixMilli(int64(n)), time.Millisecond, err == nil
	}
	return time.Unix(int64(n), 0), time.Second, err == nil
}

func (t *timestamp) text(now time.Time) string {
	switch t.format {
	case iso8601:
		return now.UTC().Format(time.RFC3339Nano)
	case unixMillis:
		return strconv.FormatInt(now.UnixMilli(), 10)
	}
	return strconv.FormatInt(now.Unix(), 10)
}
