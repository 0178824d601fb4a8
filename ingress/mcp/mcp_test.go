package mcp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/mcp"
	"github.com/hookwell/hookwell/ingress/mcp/mcptest"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

type object = map[string]any

func connect(t *testing.T, client *api.Client) mcptest.Client {
	t.Helper()
	session, err := mcp.Connect(t.Context(), client)
	testkit.OK(t, err)
	return mcptest.New(t, session)
}

func TestFromPackageSaveToARunOverHTTP(t *testing.T) {
	buildtest.NeedEngine(t)
	s, hub := servertest.StartWithGitHub(t)
	s.ConnectGitHub(hub, "me")
	connect(t, s.ClientWithToken("me", domain.AgentToken)).SetUpAWebhook(hub, object{"integration": "github"})
}

func TestAReverseProxyWithAPublicHostAndAPrefix(t *testing.T) {
	s := servertest.Start(t)
	admin, _ := url.Parse(s.AdminURL)
	proxy := httptest.NewServer(http.StripPrefix("/admin", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(admin)
		r.Out.Host = "hookwell.example.com"
	}}))
	defer proxy.Close()
	client := s.ClientWithToken("me", domain.AgentToken)
	client.URL = proxy.URL + "/admin"
	if got := connect(t, client).Call("packageList", nil).Raw; got != `{"packages":[]}` {
		t.Error(got)
	}
}

func TestEachRequestNeedsALiveToken(t *testing.T) {
	s := servertest.Start(t)
	agent, revoked := s.ClientWithToken("me", domain.AgentToken), servertest.Do(s, api.CreateToken, control.NewToken{})
	servertest.Do(s, api.RevokeToken, control.TokenRef{ID: revoked.ID})
	for _, c := range []struct {
		token, origin string
		want          int
	}{
		{agent.Token, "", 200}, {"", "", 401}, {revoked.Token, "", 401}, {s.Local.Token, "", 401},
		{s.ClientWithToken("me", domain.WorkerToken).Token, "", 403}, {agent.Token, "https://elsewhere.example.com", 403},
	} {
		answer, err := servertest.Send(http.MethodPost, s.AdminURL+mcp.Path, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"secretList"}}`),
			"Authorization", "Bearer "+c.token, "Origin", c.origin, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
		if testkit.OK(t, err); answer.Status != c.want || c.want == 200 && !strings.Contains(answer.Body, `"structuredContent":{"secrets":[]}`) {
			t.Errorf("%+v: %d %s", c, answer.Status, answer.Body)
		}
	}
}

func TestToolsHaveTheirPublicNamesAndFields(t *testing.T) {
	const (
		webhook = "packageId package_id kodyId packageName webhookName"
		minted  = "package_id package_kody_id name handle url_host enabled created_at rotated_at previous_url_active_until"
	)
	under := func(parent, fields string) string { return parent + strings.ReplaceAll(fields, " ", " "+parent) }
	want := map[string][2]string{
		"webhookUrlMint":   {webhook, under("webhook.", minted)},
		"webhookUrlRotate": {webhook, under("webhook.", minted)},
		"webhookList": {"packageId package_id kodyId packageName", under("webhooks.", minted+
			" package_name export_name description response_mode input_mode rate_limit_per_minute verification replay minted")},
		"webhookEnable":       {webhook, "package_id webhook_name enabled"},
		"webhookDisable":      {webhook, "package_id webhook_name enabled"},
		"webhookDeliveryList": {webhook + " limit cursor", "next_cursor " + under("deliveries.", "id package_id webhook_name received_at outcome http_status error payload_bytes")},
		"webhookUrlApply": {"handle " + under("destination.", "type owner repo events integration secretName contentType active hookSecretName"),
			"ok url_host http_status remote_id error"},
		"secretSet": {"name value", "name"}, "secretList": {"", "secrets.name"},
		"packageSave": {"files.path files.content", "package_id kody_id name"}, "packageList": {"", under("packages.", "package_id kody_id name")},
		"varSet": {"package name value", ""}, "varDelete": {"package name", ""}, "varList": {"package", "variables.name variables.value"},
		"runList": {"cursor", "runs.run_id next_cursor"}, "runGet": {"run_id", "run logs"},
		"jobList": {"kodyId page", under("jobs.", "name schedule enabled next_run_at last_run")}, "jobRunNow": {"kodyId jobName", "run_id"},
		"destinationList":          {"kodyId", under("destinations.", "package_id webhook_name state")},
		"workflowRunList":          {"kodyId limit cursor", "total next_cursor " + under("runs.", "id run_at caused_by")},
		"webhookSyntheticDispatch": {webhook + " request.json request.headers params", "run.synthetic logs"},
		"execute":                  {"code params", ""},
	}
	client := connect(t, servertest.Start(t).Local)
	if len(client.Tools) != len(want) || !strings.Contains(client.InitializeResult().Instructions, "webhookUrlApply") {
		t.Errorf("there are %d tools, and the instructions are %q", len(client.Tools), client.InitializeResult().Instructions)
	}
	for name, fields := range want {
		tool := client.Tools[name]
		if tool.Description == "" || tool.Annotations.ReadOnlyHint != (strings.HasSuffix(name, "List") || name == "runGet") {
			t.Errorf("%s is described as %q, %+v", name, tool.Description, tool.Annotations)
		}
		for i, schema := range []*jsonschema.Schema{mcptest.Schema(t, tool.InputSchema), mcptest.Schema(t, tool.OutputSchema)} {
			for field := range strings.FieldsSeq(fields[i]) {
				if propertyAt(schema, field) == nil {
					t.Errorf("%s lacks %s", name, field)
				}
			}
		}
	}
}

func propertyAt(schema *jsonschema.Schema, dotted string) *jsonschema.Schema {
	for name := range strings.SplitSeq(dotted, ".") {
		if schema.Items != nil {
			schema = schema.Items
		}
		if schema = schema.Properties[name]; schema == nil {
			return nil
		}
	}
	return schema
}

func TestManagingAWebhook(t *testing.T) {
	s := servertest.Start(t)
	hook, other := s.NewHook(`"responseMode": "sync"`), s.NewHook("")
	client := connect(t, s.Local)
	listed := client.Call("webhookList", object{"kodyId": hook.Package}).Get("webhooks.0")
	for field, name := range (object{"packageId": listed.Get("package_id").Str, "package_id": listed.Get("package_id").Str, "packageName": "@me/" + hook.Package}) {
		if got := client.Call("webhookUrlMint", object{field: name, "webhookName": "hook"}).Get("webhook.handle").Str; got != hook.Handle {
			t.Errorf("by %s, the handle is %s", field, got)
		}
	}
	ref := object{"kodyId": hook.Package, "webhookName": "hook"}
	if client.Call("webhookDisable", ref).Get("enabled").Bool() || hook.Post("", "{}").Status != 404 || !client.Call("webhookEnable", ref).Get("enabled").Bool() {
		t.Error("disable and enable did not take")
	}
	hook.Post("?do=fail&with=oops", "{}")
	hook.Post("?do=log&with="+url.QueryEscape(other.URL), "{}")
	hook.Post("", `"`+strings.Repeat("é", 100_000)+`"`)

	var runs []gjson.Result
	for input := (object{"limit": 2}); input["cursor"] != ""; {
		page := client.Call("runList", input)
		for _, id := range page.Get("runs.#.run_id").Array() {
			runs = append(runs, client.Call("runGet", object{"run_id": id.Str}))
		}
		input["cursor"] = page.Get("next_cursor").Str
	}
	if len(runs) != 3 || runs[2].Get("logs").Str != "oops\n" || runs[2].Get("run.outcome").Str != "failed" {
		t.Fatalf("the runs are %.500v", runs)
	}
	if logs := runs[1].Get("logs").Str; logs != strings.TrimSuffix(other.URL, path.Base(other.URL))+"[redacted]\n" {
		t.Errorf("a logged URL is shown as %s", logs)
	}
	if big := runs[0]; big.Get("run.result").Exists() || !strings.HasPrefix(big.Get("run.result_start").Str, `{"webhook"`) || len(big.Raw) > 80_000 {
		t.Errorf("a large result is shown in %d bytes", len(big.Raw))
	}
	if failed := client.Call("runList", object{"outcome": "failed", "kodyId": hook.Package}).Get("runs.#").Int(); failed != 1 {
		t.Errorf("%d runs failed", failed)
	}
	client.Refused("names two packages", "webhookList", object{"kodyId": hook.Package, "packageName": other.Package})
}

func TestBadInputIsExplainedToAnAgent(t *testing.T) {
	s := servertest.Start(t)
	s.Publish(servertest.Probe(t, "app", `"name": "hook"`))
	client := connect(t, s.Local)
	client.Refused("see packageList", "webhookList", object{"kodyId": "absent"})
	client.Refused("call webhookUrlMint", "webhookUrlRotate", object{"kodyId": "app", "webhookName": "hook"})
	client.Refused("give webhookName, and one of", "webhookUrlMint", object{"webhookName": "hook"})
	client.Refused("no input destination/url", "webhookUrlApply", object{"handle": "x", "destination": object{"url": "https://example.com"}})
	client.Refused("input value has the wrong type", "secretSet", object{"name": "a", "value": 12345})
	client.Refused("limit is from", "runList", object{"limit": -1})
	client.Refused("input since has", "runList", object{"since": "yesterday"})
}

func TestPackageSaveRefusesWhatItCannotBuild(t *testing.T) {
	buildtest.NeedEngine(t)
	client := connect(t, servertest.Start(t).Local)
	manifest := control.File{Path: "package.json", Content: buildtest.Manifest("./a.ts")}
	outside := buildtest.Write(t, map[string]string{"b.ts": "export default () => 1"}) + "/b.ts"
	for want, files := range map[string][]control.File{
		"must hold package.json": {},
		"a.ts:1:":                {manifest, {Path: "a.ts", Content: "export default ("}},
		"given twice":            {manifest, {Path: "./package.json"}},
		"stay inside":            {manifest, {Path: "../a.ts"}},
		"b.ts":                   {manifest, {Path: "a.ts", Content: fmt.Sprintf("export { default } from %q", outside)}},
		"hookwell publish":       {{Path: "package.json", Content: buildtest.Manifest("./a.go")}},
		"boom":                   {manifest, {Path: "a.ts", Content: "throw new Error('boom'); export default () => 1"}},
	} {
		client.Refused(want, "packageSave", control.Sources{Files: files})
	}
	if got := client.Call("packageList", nil).Get("packages.#").Int(); got != 0 {
		t.Errorf("%d packages were saved", got)
	}
}

func TestTheRelayOutlivesARestartOfTheServer(t *testing.T) {
	s := servertest.Start(t)
	near, far := sdk.NewInMemoryTransports()
	go mcp.Relay(t.Context(), far, func() (*api.Client, error) { return api.Local(s.Config.Store.Dir) }) //nolint:errcheck // the calls below would fail
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	testkit.OK(t, err)
	client := mcptest.New(t, session)
	client.Call("secretSet", json.RawMessage(`{"name": "kept", "value": "v"}`))
	s.Stop()
	client.Refused("hookwell serve", "secretList", nil)
	s.Resume()
	if got := client.Call("secretList", nil).Get("secrets.0.name").Str; got != "kept" {
		t.Errorf("the secret is %q", got)
	}
}
