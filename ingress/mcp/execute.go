package mcp

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hookwell/hookwell/ingress/control"
)

func declareExecute() *sdk.Tool {
	return declare[control.Snippet]("execute", "Run JavaScript", replaces|reachesOut, fmt.Sprintf(
		`Runs JavaScript in the sandbox, to combine the other tools or to filter what they return. Each is an async function, as kody.<tool>(input) or kody.webhooks.<tool>(input), which throws if the tool refuses. For example:

const { webhook } = await kody.webhooks.webhookUrlMint({ packageName: '@you/ci', webhookName: 'github' })
return await kody.webhooks.webhookUrlApply({ handle: webhook.handle, destination: { type: 'github', owner: 'acme', repo: 'api' } })

The result is what the code returns, or else its default export or last expression; one that is not an object comes as {"result": …}. console.log is shown too. There is no fetch, storage or execute, and nothing lasts between calls. It may take %v and make %d calls, which are not undone if it then fails.`,
		control.SnippetTimeout, control.MaxToolCalls))
}

func (a agent) execute(ctx context.Context, table []tool, input []byte) *sdk.CallToolResult {
	snippet, err := decode[control.Snippet](input)
	if err != nil {
		return errorResult(a.explain(err).Error())
	}
	outcome, err := a.control.Packages.Execute(ctx, a.caller, snippet, func(ctx context.Context, name string, input []byte) ([]byte, error) {
		at := slices.IndexFunc(table, func(t tool) bool { return t.Name == name })
		if at < 0 {
			return nil, fmt.Errorf("there is no tool %.64q for code to call", name)
		}
		return table[at].call(ctx, a, input)
	})
	if err != nil {
		return errorResult(a.explain(err).Error())
	}
	logs := ""
	if len(outcome.Logs) > 0 {
		logs = "Logs:\n" + withoutURLs(string(outcome.Logs))
	}
	if outcome.Failure != "" {
		return errorResult(withoutURLs(fmt.Sprintf("%s: %s", outcome.Failure, outcome.Detail)), logs)
	}
	returned := withoutURLs(string(outcome.Result))
	result := textResult(returned, logs)
	if jsontext.Value(returned).Kind() != '{' {
		returned = `{"result":` + returned + `}`
	}
	result.StructuredContent = jsontext.Value(returned)
	return result
}
