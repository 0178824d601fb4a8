// Package mcp is control as the tools of an agent, over the Model Context Protocol. Whatever the token, a tool
// has only an agent's rights, so no result holds a URL or a secret's value.
package mcp

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"runtime/debug"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/runtime/build"
)

// Path is where the admin listener serves MCP.
const Path = "/mcp"

// maxRequestBytes leaves room for a package's files once they are escaped.
const maxRequestBytes = 2 * build.MaxFilesBytes

func implementation() *sdk.Implementation {
	self := &sdk.Implementation{Name: "hookwell", Title: "Hookwell", Version: "(devel)"}
	if info, known := debug.ReadBuildInfo(); known && info.Main.Version != "" {
		self.Version = info.Main.Version
	}
	return self
}

// newServer returns a server with no tools yet. Their list never changes, so no client need hold a stream open.
func newServer() *sdk.Server {
	return sdk.NewServer(implementation(), &sdk.ServerOptions{
		Instructions: instructions, Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
}

// visit is the HTTP request that a call came in. The SDK passes on a context's values, but not its end.
type visit struct {
	ctx   context.Context
	agent agent
}

type visitKey struct{}

// Handler serves streamable HTTP. It keeps no sessions, so each request is authenticated anew and a restart loses nothing.
func Handler(c *control.Control, authenticate api.Authenticator, logger *slog.Logger) http.Handler {
	server, table := newServer(), tools()
	add := func(declaration *sdk.Tool, answer func(context.Context, agent, []byte) *sdk.CallToolResult) {
		server.AddTool(declaration, func(ctx context.Context, request *sdk.CallToolRequest) (_ *sdk.CallToolResult, err error) {
			v := ctx.Value(visitKey{}).(visit)
			// The SDK calls this on a goroutine of its own, where net/http would not recover.
			defer func() {
				if cause := recover(); cause != nil {
					logger.Error("a tool panicked", "tool", declaration.Name, "cause", cause, "stack", string(debug.Stack()))
					err = errors.New("the server failed: its log has the cause")
				}
			}()
			return answer(v.ctx, v.agent, request.Params.Arguments), nil
		})
	}
	for _, t := range table {
		add(t.Tool, t.answer)
	}
	add(declareExecute(), func(ctx context.Context, a agent, input []byte) *sdk.CallToolResult {
		return a.execute(ctx, table, input)
	})

	streamable := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxRequestBytes,
		// That check refuses the Host that a reverse proxy passes on. DNS rebinding gains nothing here, since a page has no token.
		DisableLocalhostProtection: true,
	})
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := authenticate(r)
		if err == nil {
			err = caller.MustManage()
		}
		if err != nil {
			api.WriteError(w, err, logger)
			return
		}
		v := visit{r.Context(), agent{c, caller.AsAgent(), logger}}
		streamable.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), visitKey{}, v)))
	}))
}
