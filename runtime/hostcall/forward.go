package hostcall

import (
	"context"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/runtime/hostcall/fetch"
)

// Forward sends a delivery to a destination's URL, with the package's grants and over its connections.
func (c *Calls) Forward(
	ctx context.Context, account, packageID string, grants Grants, effects *fetch.Effects,
	to *manifest.Destination, request domain.Relayed,
) domain.Answer {
	session := c.fetch.Session(packageID, grants, effects)
	session.Account = account
	return session.Forward(ctx, to, request)
}

// ForwardNeeds returns the commands that the owner must run before anything can be sent to a destination's URL.
func (c *Calls) ForwardNeeds(packageID string, grants Grants, to *manifest.Destination) []string {
	return c.fetch.Session(packageID, grants, nil).ForwardNeeds(to)
}
