package mcp

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hookwell/hookwell/ingress/api"
)

// Connect opens a session with a running server.
func Connect(ctx context.Context, client *api.Client) (*sdk.ClientSession, error) {
	return sdk.NewClient(implementation(), nil).Connect(ctx, &sdk.StreamableClientTransport{
		Endpoint: strings.TrimRight(client.URL, "/") + Path, DisableStandaloneSSE: true, MaxRetries: -1,
		HTTPClient: &http.Client{
			Transport: authorized{client},
			// The token would go with it.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil)
}

type authorized struct{ client *api.Client }

func (a authorized) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	a.client.Authorize(request)
	return http.DefaultTransport.RoundTrip(request)
}

// Relay serves a running server's tools on a transport, until that ends. It calls find anew for each call, since
// a server that restarts has another local address and token.
func Relay(ctx context.Context, transport sdk.Transport, find func() (*api.Client, error)) error {
	connect := func(ctx context.Context) (*sdk.ClientSession, error) {
		client, err := find()
		if err != nil {
			return nil, err
		}
		// The API's refusals say what to do, and the SDK keeps only their status.
		if _, err := api.ListIntegrations.Call(ctx, client, struct{}{}); err != nil {
			return nil, err
		}
		return Connect(ctx, client)
	}
	forward := func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		session, err := connect(ctx)
		if err != nil {
			return errorResult(err.Error()), nil
		}
		defer session.Close()
		params := &sdk.CallToolParams{Name: request.Params.Name}
		if len(request.Params.Arguments) > 0 {
			params.Arguments = request.Params.Arguments
		}
		result, err := session.CallTool(ctx, params)
		if err != nil {
			return errorResult(err.Error()), nil
		}
		return &sdk.CallToolResult{Content: result.Content, StructuredContent: result.StructuredContent, IsError: result.IsError}, nil
	}

	session, err := connect(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	server := newServer()
	for declaration, err := range session.Tools(ctx, nil) {
		if err != nil {
			return fmt.Errorf("list the server's tools: %w", err)
		}
		server.AddTool(declaration, forward)
	}
	return server.Run(ctx, transport)
}
