// Package mcptest is an agent for tests, on the official client. Only tests import it.
package mcptest

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/github/githubtest"
)

type object = map[string]any

// Client is a session whose helpers fail the test on any surprise. It is closed when the test ends.
type Client struct {
	*sdk.ClientSession
	Tools map[string]*sdk.Tool
	t     testing.TB
	seen  *strings.Builder
}

// New lists a session's tools.
func New(t testing.TB, session *sdk.ClientSession) Client {
	t.Helper()
	t.Cleanup(func() { session.Close() })
	c := Client{session, map[string]*sdk.Tool{}, t, &strings.Builder{}}
	for tool, err := range session.Tools(context.Background(), nil) {
		testkit.OK(t, err)
		c.Tools[tool.Name] = tool
	}
	return c
}

// Schema reads a schema of a listed tool.
func Schema(t testing.TB, listed any) *jsonschema.Schema {
	t.Helper()
	text, err := json.Marshal(listed)
	testkit.OK(t, err)
	schema := &jsonschema.Schema{}
	testkit.OK(t, json.Unmarshal(text, schema))
	return schema
}

// Try returns the whole of a tool's result, having checked a success against the tool's schema.
func (c Client) Try(name string, input any) gjson.Result {
	c.t.Helper()
	result, err := c.CallTool(context.Background(), &sdk.CallToolParams{Name: name, Arguments: input})
	testkit.OK(c.t, err)
	if listed := c.Tools[name].OutputSchema; listed != nil && !result.IsError {
		schema, err := Schema(c.t, listed).Resolve(nil)
		testkit.OK(c.t, err)
		testkit.OK(c.t, schema.Validate(result.StructuredContent))
	}
	text, err := json.Marshal(result)
	testkit.OK(c.t, err)
	c.seen.Write(text)
	return gjson.ParseBytes(text)
}

// Call returns a tool's structured content.
func (c Client) Call(name string, input any) gjson.Result {
	c.t.Helper()
	result := c.Try(name, input)
	if result.Get("isError").Bool() {
		c.t.Fatalf("%s: %s", name, result.Get("content.#.text"))
	}
	return result.Get("structuredContent")
}

// Refused checks that a tool answers with an error that has some text.
func (c Client) Refused(text, name string, input any) {
	c.t.Helper()
	if result := c.Try(name, input); !result.Get("isError").Bool() || !strings.Contains(result.Get("content.0.text").Str, text) {
		c.t.Errorf("%s gave %.600s, want an error with %q", name, result.Raw, text)
	}
}

// SetUpAWebhook goes from packageSave to a run that GitHub's delivery starts, and again after a rotation.
// authority is the members of the destination that authorise it.
func (c Client) SetUpAWebhook(hub *githubtest.GitHub, authority object) {
	c.t.Helper()
	const signingSecret = "a secret for signing"
	saved := c.Call("packageSave", object{"files": []object{
		{"path": "package.json", "content": `{"name": "@you/ci", "exports": {"./on-push": "./src/on-push.ts"}, "kody": {"id": "ci", "webhooks": [
			{"name": "github", "export": "./on-push", "replay": {"deliveryIdHeader": "X-GitHub-Delivery"}, "verification": {"type": "hmac-sha256",
			 "header": "x-hub-signature-256", "secretName": "githubWebhookSecret", "encoding": "hex", "prefix": "sha256="}}]}}`},
		{"path": "src/on-push.ts", "content": `import { backwards } from './text'
			export default ({ request }) => { console.log(request.headers['x-github-event']); return backwards(request.body) }`},
		{"path": "src/text.ts", "content": `export const backwards = (text: string) => [...text].reverse().join('')`},
	}})
	c.Call("secretSet", object{"name": saved.Get("missing_secrets.0").Str, "value": signingSecret})
	ref := object{"packageName": saved.Get("name").Str, "webhookName": "github"}
	destination := object{"type": "github", "owner": "acme", "repo": "api", "events": []string{"push", "pull_request"}}
	maps.Copy(destination, authority)
	application := object{"handle": c.Call("webhookUrlMint", ref).Get("webhook.handle").Str, "destination": destination}

	hidden := []string{signingSecret}
	for _, status := range []int64{201, 200} {
		if applied := c.Call("webhookUrlApply", application); !applied.Get("ok").Bool() || applied.Get("http_status").Int() != status || len(hub.Hooks()) != 1 {
			c.t.Fatalf("%s left %+v", applied, hub.Hooks())
		}
		hook := hub.Hooks()[0]
		hidden = append(hidden, path.Base(hook.Config.URL))
		// An export can disguise what it is given, so the ping must reach it without the URL that it quotes.
		if ping := c.runOf(ref, hub.Ping(hook)).Get("run.result").Str; !strings.Contains(ping, "]detcader[/buhtig/") {
			c.t.Errorf("the export was given the ping as %s", ping)
		}
		if push := c.runOf(ref, hub.Deliver(hook, "push", "[1,2]")); push.Get("run.result").Str != "]2,1[" || push.Get("logs").Str != "push\n" {
			c.t.Errorf("the push ran as %s", push)
		}
		c.Call("webhookUrlRotate", ref)
	}
	c.Call("webhookList", nil)
	for _, secret := range hidden {
		if strings.Contains(c.seen.String(), secret) {
			c.t.Errorf("the agent was shown %s", secret)
		}
	}
}

// runOf waits for the run of a webhook's latest delivery, whose answer had that status.
func (c Client) runOf(ref object, status int) (run gjson.Result) {
	c.t.Helper()
	latest := c.Call("webhookDeliveryList", ref).Get("deliveries.0")
	if status != 202 {
		c.t.Fatalf("the delivery got %d: %s", status, latest)
	}
	testkit.Eventually(c.t, "the run ends", func() bool {
		run = c.Call("runGet", object{"run_id": latest.Get("id").Str})
		return run.Get("run.outcome").Str != "queued"
	})
	return run
}
