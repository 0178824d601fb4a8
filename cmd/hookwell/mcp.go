package main

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hookwell/hookwell/ingress/mcp"
)

type mcpCmd struct{ connection }

func (c *mcpCmd) Run(ctx context.Context) error {
	if err := mcp.Relay(ctx, &sdk.StdioTransport{}, c.client); ctx.Err() == nil {
		return err
	}
	return nil
}
