package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

type webhookCatchUpCmd struct {
	webhookArgs
	Refused bool `help:"Also ask for what was refused on purpose, as with a wrong signature or while the webhook was disabled."`
}

func (c *webhookCatchUpCmd) Run(ctx context.Context) error {
	caught, err := call(ctx, &c.connection, api.CatchUpWebhook, control.CatchUp{WebhookRef: c.ref(), Refused: c.Refused})
	if err != nil {
		return err
	}
	err = c.print(caught, func() {
		for _, hook := range caught.Hooks {
			sayCaughtUp(hook)
		}
		if caught.Running {
			note("The server goes on in the background.")
		}
	})
	for _, hook := range caught.Hooks {
		if hook.Error != nil {
			err = errors.Join(err, fmt.Errorf("%s: %s", hook.Repository, *hook.Error))
		}
	}
	return err
}

func sayCaughtUp(hook control.HookCaughtUp) {
	switch {
	case hook.Missed > 0:
		say("%s: %d never arrived. Asked GitHub to redeliver %d.", hook.Repository, hook.Missed, hook.Asked)
	case hook.Error == nil:
		say("%s: nothing to ask for.", hook.Repository)
	}
	for _, other := range []struct {
		count int
		what  string
	}{
		{hook.Arrived, "arrived, although GitHub lists a failure"},
		{hook.Waiting, "may still be on the way"},
		{hook.Refused, "refused on purpose: --refused asks for those too"},
		{hook.Unsure, "may have arrived: compare GitHub's list with `hookwell deliveries`"},
	} {
		if other.count > 0 {
			say("  %d %s", other.count, other.what)
		}
	}
}
