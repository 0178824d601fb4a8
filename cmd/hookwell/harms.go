package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

// yesFlag is for a command that may stop something that works.
type yesFlag struct {
	Yes bool `help:"Do not ask at a terminal before stopping something that works."`
}

// warn says what a change would stop, and reports whether there is anything.
func warn(ctx context.Context, c *connection, plan control.Plan) bool {
	// If this fails, so does the change, and its own error is the one to show.
	found, _ := call(ctx, c, api.ListHarms, plan)
	if len(found.Harms) > 0 {
		note("This affects what works now:\n%s", indent(strings.Join(found.Harms, "\n")))
	}
	return len(found.Harms) > 0
}

// confirm warns of a change's harms and, at a terminal, asks whether to go on. A script is not held up.
func (f yesFlag) confirm(ctx context.Context, c *connection, plan control.Plan) error {
	isAtTerminal := term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
	if !warn(ctx, c, plan) || f.Yes || !isAtTerminal {
		return nil
	}
	fmt.Fprint(os.Stderr, "Go ahead? [y/N] ")
	typed, _ := interruptible(ctx, func() ([]byte, error) { return bufio.NewReader(os.Stdin).ReadBytes('\n') }) // no answer is no
	if answer := strings.ToLower(strings.TrimSpace(string(typed))); answer != "y" && answer != "yes" {
		return errors.New("nothing was changed")
	}
	return nil
}
