package domain

import (
	"regexp"
	"strings"
)

// maxHeadlineBytes bounds the part of an error that a row of a list shows.
const maxHeadlineBytes = 300

var (
	// rustPanic is the line that Rust puts before a panic's message.
	rustPanic = regexp.MustCompile(`^panicked at (\S{1,200}:\d+:\d+):\n`)
	// stackFrame finds the file, line and column in a line of a JavaScript stack trace.
	stackFrame = regexp.MustCompile(`(?m)^ +at (?:.{1,200} \()?(\S{1,200}:\d+:\d+)\)?$`)
	// particular matches what differs from one delivery to the next: quoted text, and ids, numbers and addresses.
	// Its first choice is an HTTP status, which does not.
	particular = regexp.MustCompile(`(?i)\b(?:status|http|answered|code)\W{1,3}[1-5]?\d?\d\b|"[^"]*"|\B'[^']*'|\S*[\d@_]\S*`)
	httpStatus = regexp.MustCompile(`(?i)^(?:status|http|answered|code)\W{1,3}\d+$`)
)

// Headline returns the start of the first line of a failure's detail.
func Headline(detail string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(detail[len(rustPanic.FindString(detail)):]), "\n")
	if len(line) > maxHeadlineBytes {
		return strings.ToValidUTF8(line[:maxHeadlineBytes], "") + "…"
	}
	return strings.ToValidUTF8(strings.TrimSpace(line), "\ufffd")
}

// ThrownAt returns the file, line and column that a failure's detail names first, or nothing. It prefers the
// package's own code to that of its dependencies.
func ThrownAt(detail string) string {
	if panicked := rustPanic.FindStringSubmatch(detail); panicked != nil {
		return panicked[1]
	}
	frames := stackFrame.FindAllStringSubmatch(detail, 20)
	for _, frame := range frames {
		if !strings.Contains(frame[1], "node_modules/") {
			return frame[1]
		}
	}
	if len(frames) == 0 {
		return ""
	}
	return frames[0][1]
}

// CauseOf returns what the failures of one cause have in common: the place that they came from, and their message
// without its particulars. "No customer cus_1" and "No customer cus_2" have one cause. A 404 and a 500 have two.
func CauseOf(detail string) string {
	general := particular.ReplaceAllStringFunc(Headline(detail), func(match string) string {
		if httpStatus.MatchString(match) {
			return match
		}
		return "#"
	})
	return general + "\n" + ThrownAt(detail)
}
