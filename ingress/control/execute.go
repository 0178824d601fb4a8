package control

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/executor/fleet"
)

// The limits of a snippet, beyond those of any run.
const (
	SnippetTimeout = 30 * time.Second
	MaxToolCalls   = 200
)

// Snippet is loose JavaScript.
type Snippet struct {
	Code   string                    `json:"code" jsonschema:"JavaScript, which may use await and return at its top level."`
	Params map[string]jsontext.Value `json:"params,omitempty" jsonschema:"Each member is a global variable of the code, such as handle."`
}

// Tools answers a snippet's call of a tool, in JSON. The snippet sees the text of its error.
type Tools func(ctx context.Context, name string, input []byte) (output []byte, err error)

// Execute runs a snippet in the sandbox, where it has the tools and nothing else. Nothing of it is stored.
func (c *PackageService) Execute(ctx context.Context, caller Caller, in Snippet, tools Tools) (executor.Outcome, error) {
	params, err := json.Marshal(in.Params, domain.AnyJSON)
	switch {
	case strings.TrimSpace(in.Code) == "":
		return executor.Outcome{}, domain.Invalid("code must hold the JavaScript to run")
	case err != nil || len(params) > manifest.DefaultBodyBytes:
		return executor.Outcome{}, domain.Invalid("params must be a JSON object of up to %d bytes", manifest.DefaultBodyBytes)
	}
	leave, err := c.builds.snippets.enter(caller, "snippets")
	if err != nil {
		return executor.Outcome{}, err
	}
	defer leave()
	built, err := c.build(ctx, caller, func(opts build.Options) (*build.Package, error) { return build.Snippet(in.Code, opts) })
	if err != nil {
		return executor.Outcome{}, err
	}
	for _, blob := range built.Blobs {
		defer c.config.Store.Modules.Lend(blob)()
	}
	ctx, cancel := executor.UntilStalled(ctx, c.config.Executor, fleet.DefaultPatience)
	defer cancel()
	// An account's snippets share processor time and memory as if they were one package.
	return executor.Unchecked(c.config.Executor.Execute(ctx, &executor.Run{
		Account: c.config.Store.Sharer(caller.Account.ID),
		Package: caller.Account.ID, Program: built.Programs[build.SnippetExport], Timeout: min(SnippetTimeout, c.config.RunTimeout),
		Input: domain.Input{Params: true, Body: params},
	}, &toolHost{tools: tools}))
}

// toolHost is the executor.Host of a snippet. It makes one call at a time.
type toolHost struct {
	tools Tools

	mu        sync.Mutex
	calls     int
	restarted bool
}

// Reset implements executor.Host. What the tools did cannot be undone, so it must not be done again.
func (h *toolHost) Reset() { h.restarted = h.calls > 0 }

// Call implements executor.Host.
func (h *toolHost) Call(ctx context.Context, call executor.Call) executor.Reply {
	h.mu.Lock()
	defer h.mu.Unlock()
	var args struct {
		Name string `json:"name"`
	}
	switch {
	case call.Op != executor.OpTool || json.Unmarshal(call.Args, &args) != nil:
		return executor.Reply{Error: "execute has no fetch and no storage: only the tools, as kody.<tool>(…)"}
	case h.restarted:
		return executor.Reply{Error: "the sandbox was restarted after some of this code's calls: see what they did before running it again"}
	case h.calls == MaxToolCalls:
		return executor.Reply{Error: fmt.Sprintf("one execute may make %d calls", MaxToolCalls)}
	case ctx.Err() != nil:
		return executor.Reply{Error: ctx.Err().Error()}
	}
	h.calls++
	output, err := h.tools(ctx, args.Name, call.Body)
	if err != nil {
		return executor.Reply{Error: err.Error()}
	}
	return executor.Reply{Meta: []byte("{}"), Body: output}
}
