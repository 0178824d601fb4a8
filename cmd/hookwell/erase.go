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

const erasedNote = "The events stay, and the keys to whatever is left on the disk are destroyed within the hour.\n" +
	"Backups made before now, and what the export put in its storage or sent on, are not touched."

type eraseCmd struct {
	selection
	Search string `help:"Only those with this text in a kept body, or as their id or their sender's." placeholder:"TEXT" env:"-"`
	DryRun bool   `help:"Only count what the flags select." env:"-"`
	Yes    bool   `short:"y" help:"Do not ask first, as it does for several at a terminal." env:"-"`
}

func (c *eraseCmd) Run(ctx context.Context) error {
	if err := c.check(); err != nil && c.Search == "" {
		return err
	}
	if c.ID != "" && (c.DryRun || c.Search != "") {
		return errors.New("--search and --dry-run go with the flags that select, and not with an id")
	}
	if c.ID != "" {
		return ask(ctx, &c.remote, api.EraseDelivery, control.DeliveryRef{ID: c.ID}, func(out control.Erased) {
			if out.Erased+out.SkippedCount == 1 {
				say("Erased %s.", c.ID)
			} else {
				say("Erased %d: %s with its forwards and follow-up runs. Skipped %d.", out.Erased, c.ID, out.SkippedCount)
			}
			showSkipped(out.Skipped)
			say(erasedNote)
		})
	}
	filter := control.EraseFilter{DeliveryFilter: c.filter(), Search: c.Search, All: c.All, DryRun: c.DryRun}
	if !c.DryRun && !c.Yes && term.IsTerminal(int(os.Stdin.Fd())) {
		if err := c.confirm(ctx, filter); err != nil {
			return err
		}
	}
	return ask(ctx, &c.remote, api.EraseDeliveries, filter, func(out control.Erased) {
		if c.DryRun {
			say("Would erase %d, and skip %d.", out.Erased, out.SkippedCount)
		} else {
			say("Erased %d, and skipped %d.", out.Erased, out.SkippedCount)
		}
		if showSkipped(out.Skipped); out.Erased > 0 && !c.DryRun {
			say(erasedNote)
		}
	})
}

func (c *eraseCmd) confirm(ctx context.Context, filter control.EraseFilter) error {
	filter.DryRun = true
	counted, err := call(ctx, &c.connection, api.EraseDeliveries, filter)
	if err != nil || counted.Erased == 0 {
		return err
	}
	fmt.Fprintf(os.Stderr, "Deliveries to erase for good: %d. Any that is still to run never will. Go on? [y/N] ", counted.Erased)
	answer, _ := interruptible(ctx, func() ([]byte, error) { return bufio.NewReader(os.Stdin).ReadBytes('\n') })
	if word := strings.ToLower(strings.TrimSpace(string(answer))); word != "y" && word != "yes" {
		return errors.New("nothing was erased")
	}
	return nil
}
