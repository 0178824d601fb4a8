package audit

import (
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
)

// fanOut is a request whose forwards are the next events. The zero value expects none.
type fanOut struct {
	request *domain.Event
	webhook *manifest.Webhook
	// seen are the destinations that have had theirs.
	seen []string
}

// checkForward sees that a request is followed by its forwards and by no others. The log has no body, so whether a
// destination's conditions held cannot be judged: only that one without conditions got every request.
func (c *checker) checkForward(e *domain.Event) {
	d, received := e.Data.(*domain.DeliveryReceived)
	if received && d.Source == domain.FromForward {
		c.checkForwardOfRequest(e, d)
		return
	}
	c.endFanOut(e)
	if !received {
		return
	}
	var webhook *manifest.Webhook
	if d.Source == domain.FromURL && d.DuplicateOf == 0 {
		webhook = c.declarationOf(d.Target).webhook
	}
	id := c.id(e.Position)
	switch {
	case d.Destination != "":
		c.violate(RuleForward, e.Position, "%s has a destination, and is not a forward", id)
	case d.NoExport != (webhook != nil && webhook.Export == "" && len(webhook.Forward) > 0):
		c.violate(RuleForward, e.Position, "%s is wrongly marked as to whether its webhook has an export", id)
	case webhook == nil && d.Forwards != 0:
		c.violate(RuleForward, e.Position, "%s has forwards, and is not a new request to a declared webhook", id)
	case webhook != nil && (len(webhook.Forward) > 0 || d.Forwards != 0):
		c.fanOut.request, c.fanOut.webhook = e, webhook
	}
}

func (c *checker) checkForwardOfRequest(e *domain.Event, d *domain.DeliveryReceived) {
	id, open := c.id(e.Position), &c.fanOut
	if open.request == nil || d.CausedBy != open.request.Position {
		c.violate(RuleForward, e.Position, "%s does not follow the request that it forwards", id)
		return
	}
	request := open.request.Data.(*domain.DeliveryReceived)
	wanted := request.ForwardTo(d.Destination, d.CausedBy)
	sameRequest := d.Target == wanted.Target && d.Version == wanted.Version && d.Bytes == wanted.Bytes &&
		e.Account == open.request.Account
	queued := d.Key == "" && d.DuplicateOf == 0 && !d.Mismatch && !d.NoExport
	switch {
	case !sameRequest || !queued:
		c.violate(RuleForward, e.Position, "%s is not a forward of %s as that was accepted", id, c.id(d.CausedBy))
	case open.webhook.Destination(d.Destination) == nil:
		c.violate(RuleForward, e.Position, "%s is for the destination %.130q, which its webhook did not declare", id, d.Destination)
	case slices.Contains(open.seen, d.Destination):
		c.violate(RuleForward, e.Position, "%s is a second forward of %s to %s", id, c.id(d.CausedBy), d.Destination)
	}
	if len(open.seen) <= manifest.MaxDestinations {
		open.seen = append(open.seen, d.Destination)
	}
}

// endFanOut sees that the last request has had all of its forwards, now that another event has come.
func (c *checker) endFanOut(next *domain.Event) {
	open := c.fanOut
	if open.request == nil {
		return
	}
	c.fanOut = fanOut{seen: open.seen[:0]}
	position := open.request.Position
	if stated := open.request.Data.(*domain.DeliveryReceived).Forwards; stated != len(open.seen) {
		c.violate(RuleForward, next.Position, "%s states %d forwards, and %d follow it", c.id(position), stated, len(open.seen))
		return
	}
	for _, destination := range open.webhook.Forward {
		if len(destination.When) == 0 && !slices.Contains(open.seen, destination.Name) {
			c.violate(RuleForward, next.Position, "%s was not forwarded to %s, which takes every request", c.id(position), destination.Name)
		}
	}
}
