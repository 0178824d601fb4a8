package web

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/history"
)

// span is a piece of a message: plain text, or what stood between backticks.
type span struct {
	Text string
	Code bool
}

func prose(message string) (spans []span) {
	if strings.Count(message, "`")%2 == 1 {
		return []span{{Text: message}}
	}
	for i, text := range strings.Split(message, "`") {
		spans = append(spans, span{text, i%2 == 1})
	}
	return spans
}

func count(number any) string { return message.NewPrinter(language.English).Sprintf("%d", number) }

func plural(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return count(number) + " " + noun
}

func size(bytes int) string { return humanize.IBytes(uint64(bytes)) }

func micros(elapsed int64) string {
	if elapsed < 1e6 {
		return fmt.Sprintf("%.1f ms", float64(elapsed)/1e3)
	}
	return fmt.Sprintf("%.2f s", float64(elapsed)/1e6)
}

func (s *site) ago(t time.Time) string {
	switch elapsed := s.Now().Sub(t); {
	case elapsed < time.Minute:
		return "just now"
	case elapsed < time.Hour:
		return plural(int(elapsed.Minutes()), "minute") + " ago"
	case elapsed < 48*time.Hour:
		return plural(int(elapsed.Hours()), "hour") + " ago"
	default:
		return plural(int(elapsed.Hours()/24), "day") + " ago"
	}
}

func outcomeName(outcome domain.Outcome) string {
	return strings.ToUpper(string(outcome[:1])) + strings.ReplaceAll(string(outcome[1:]), "_", " ")
}

// why says in plain words what became of a delivery, unless it simply went well.
func why(d *history.Delivery) string {
	switch {
	case d.Outcome == domain.Rejected:
		return cmp.Or(d.Detail, *d.Error)
	case d.Outcome == domain.RateLimited:
		return plural(d.Count, "request") + " over the webhook's rateLimitPerMinute got a 429"
	case d.Outcome == domain.Dismissed:
		return "its owner dismissed it, so it will not run again"
	case d.OverLimit && d.Outcome == domain.Queued && d.Error == nil:
		return "it came over the rate limit, and runs at the limit's pace"
	case d.Outcome == domain.Waiting:
		return "it is queued once its time has come, and its export's pace has room"
	case d.Outcome == domain.Handshake:
		return "the server answered the sender's challenge, without a run"
	case d.Outcome == domain.Skipped:
		return "the webhook has no export, and no destination's \"when\" matches it"
	case d.BodyDiffers:
		return "it repeats the id of " + d.DuplicateOf + ", so the export did not run again, but the body differs"
	case d.Outcome == domain.Duplicate:
		return "it repeats " + d.DuplicateOf + ", so the export did not run again"
	case d.DuplicateOf != "":
		return "it has the idempotency key of " + d.DuplicateOf + ", with another payload"
	case d.Error != nil && d.Destination != "" && *d.Error == string(domain.FailureTimeout):
		return "the destination did not answer in time"
	case d.Error != nil:
		return failureWords(domain.Failure(*d.Error))
	}
	return ""
}

func failureWords(failure domain.Failure) string {
	return cmp.Or(map[domain.Failure]string{
		domain.FailureException:          "the export threw or returned an error",
		domain.FailureExit:               "the export exited with a code other than 0",
		domain.FailureTrap:               "the export crashed",
		domain.FailureTimeout:            "the run passed its deadline",
		domain.FailureOutOfMemory:        "the export wanted more memory than a run may have",
		domain.FailureStackOverflow:      "the export's calls nested too deeply",
		domain.FailureNeverSettled:       "the export waited for something that could not happen",
		domain.FailureResultTooLarge:     "the export's result was over the limit",
		domain.FailureInvalidResult:      "the export's result was not JSON of the declared format",
		domain.FailureBadHostCall:        "the export made a malformed host call",
		domain.FailureInvalidModule:      "the export's module could not be started",
		domain.FailureSandboxCrashed:     "the run took the sandbox down",
		domain.FailurePackageRemoved:     "the package was removed while the delivery was queued",
		domain.FailureOverQuota:          "what it stores would pass the account's disk quota",
		domain.FailureUnreachable:        "no answer came from the destination",
		domain.FailureBadStatus:          "the destination answered, and not with a 2xx",
		domain.FailureCommand:            "the listener's command exited with a code other than 0",
		domain.FailureNotAllowed:         "the destination's host is not allowed, or a secret cannot be used for it",
		domain.FailureDestinationRemoved: "the package no longer declares the destination",
		domain.FailureTooManyRuns:        "its follow-up runs would pass a limit",
		domain.FailureUnreadable:         "what was stored of the delivery is damaged",
	}[failure], string(failure))
}
