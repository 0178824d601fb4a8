package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/ingress/control"
)

// readSecret reads a value from standard input: unseen from a terminal, and otherwise all of it but a byte order
// mark and one trailing newline, which editors add.
func readSecret(ctx context.Context, prompt string) (string, error) {
	if stdin := int(os.Stdin.Fd()); term.IsTerminal(stdin) {
		state, err := term.GetState(stdin)
		if err != nil {
			return "", err
		}
		defer term.Restore(stdin, state) //nolint:errcheck // it only matters after an interrupt
		fmt.Fprint(os.Stderr, printable(prompt))
		defer note("")
		typed, err := interruptible(ctx, func() ([]byte, error) { return term.ReadPassword(stdin) })
		return string(typed), err
	}
	piped, err := readUpTo(ctx, os.Stdin, "the value", control.MaxSecretBytes+len("\ufeff\r\n"))
	if err != nil {
		return "", err
	}
	if !utf8.Valid(piped) {
		return "", errors.New("the value is not UTF-8 text: if it is in a file, save that as UTF-8")
	}
	value, hadNewline := strings.CutSuffix(strings.TrimPrefix(string(piped), "\ufeff"), "\n")
	if hadNewline {
		value = strings.TrimSuffix(value, "\r")
	}
	return value, nil
}

// readBody reads a delivery's body from a file, or for "-" from standard input.
func readBody(ctx context.Context, path string) ([]byte, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	return readUpTo(ctx, file, "the body", manifest.LargestBodyBytes)
}

func readUpTo(ctx context.Context, from io.Reader, what string, limit int) ([]byte, error) {
	content, err := interruptible(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(from, int64(limit)+1)) })
	if len(content) > limit {
		return nil, fmt.Errorf("%s is over %d KiB", what, limit>>10)
	}
	return content, err
}

// interruptible lets Ctrl-C end a read that cannot be cancelled.
func interruptible(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var content []byte
	done := make(chan error, 1)
	go func() {
		var err error
		content, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return content, err
	case <-ctx.Done():
		return nil, errors.New("interrupted")
	}
}

// headerFlag is the headers of a request that a command makes up.
type headerFlag struct {
	Header []string `short:"H" sep:"none" help:"A header, as 'Name: value'. May be repeated." placeholder:"HEADER"`
}

func (f headerFlag) headers() (map[string]string, error) {
	headers := map[string]string{}
	for _, line := range f.Header {
		name, value, found := strings.Cut(line, ":")
		if !found {
			return nil, fmt.Errorf("a header is given as 'Name: value', and %q has no colon", line)
		}
		headers[strings.ToLower(strings.TrimSpace(name))] = strings.TrimSpace(value)
	}
	return headers, nil
}

// moment is a time on the command line: RFC 3339, a local date with or without a time, or how long ago.
type moment struct{ time.Time }

func (m *moment) UnmarshalText(text []byte) (err error) {
	if ago, err := time.ParseDuration(string(text)); err == nil {
		m.Time = time.Now().Add(-ago)
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateOnly} {
		if m.Time, err = time.ParseInLocation(layout, strings.ToUpper(string(text)), time.Local); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%q is not a time such as 2027-01-31T09:00:00Z, 2027-01-31, or 2h for two hours ago", text)
}

// periodFlags narrow a listing by time.
type periodFlags struct {
	Since moment `help:"From this time on: RFC 3339, a date, or how long ago, such as 2h." placeholder:"TIME"`
	Until moment `help:"Before this time." placeholder:"TIME"`
}
