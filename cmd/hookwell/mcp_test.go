package main

import (
	"os/exec"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/github/githubtest"
	"github.com/hookwell/hookwell/ingress/mcp/mcptest"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

func TestAnAgentOverStdioAndThenTheOwnerApplyAWebhookAndCatchUp(t *testing.T) {
	buildtest.NeedEngine(t)
	s, hub := servertest.StartWithGitHub(t, func(c *server.Config) { c.Executor = nil })
	hookwell := func(words string) *exec.Cmd {
		return exec.CommandContext(t.Context(), "hookwell", append(strings.Fields(words), "--data", s.Config.Store.Dir)...)
	}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: hookwell("mcp")}, nil)
	testkit.OK(t, err)
	agent := mcptest.New(t, session)
	agent.Call("secretSet", map[string]string{"name": "token", "value": githubtest.Token})
	testkit.OK(t, hookwell("secret approve token "+hub.Host).Run())
	agent.SetUpAWebhook(hub, map[string]any{"secretName": "token"})

	for _, c := range []struct {
		flags, want string
		ok          bool
	}{
		{"--repo acme", "acme/api", false},
		{"--repo acme/api", "is not connected", false},
		{"--repo acme/absent --token-secret token --json", `"http_status": 404`, false},
		{"--repo acme/api --token-secret token --events issues,release --no-active", "as its hook 1", true},
	} {
		if output, err := hookwell("webhook apply ci github " + c.flags).CombinedOutput(); (err == nil) != c.ok || !strings.Contains(string(output), c.want) {
			t.Errorf("%s: %v: %s", c.flags, err, output)
		}
	}
	if hooks := hub.Hooks(); len(hooks) != 1 || hooks[0].Active || strings.Join(hooks[0].Events, " ") != "issues release" {
		t.Errorf("the hooks are %+v", hooks)
	}

	testkit.OK(t, hookwell("webhook apply ci github --repo acme/api --token-secret token --active").Run())
	hub.SetRoute(githubtest.Unreachable)
	hub.Deliver(hub.Hooks()[0], "push", "{}")
	hub.SetRoute(githubtest.Direct)
	output, err := hookwell("webhook catch-up ci github").CombinedOutput()
	if err != nil || string(output) != "acme/api: 1 never arrived. Asked GitHub to redeliver 1.\n" {
		t.Errorf("catch-up: %v: %s", err, output)
	}
}
