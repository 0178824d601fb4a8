package mcp_test

import (
	"testing"

	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestSyntheticDispatch(t *testing.T) {
	const tool = "webhookSyntheticDispatch"
	s := servertest.Start(t)
	s.Publish(servertest.Probe(t, "p",
		`"name": "signed", "verification": {"type": "stripe", "secretName": "unset"}`,
		`"name": "called", "inputMode": "params"`))
	client := connect(t, s.Local)
	input := func(webhook, key string, value any) object {
		return object{"kodyId": "p", "webhookName": webhook, key: value}
	}

	run := client.Call(tool, input("signed", "request", object{
		"json": object{"a": 1}, "query": object{"q": "x y"}, "headers": object{"X-GitHub-Event": "push", "Cookie": "c"},
	})).Get("run")
	const want = `["delivered",true,{"a":1},"x y",{"content-type":"application/json","x-github-event":"push"}]`
	if got := run.Get("[outcome,synthetic,result.request.json,result.request.query.q,result.request.headers]").Raw; got != want {
		t.Errorf("got %s", got)
	}
	if listed := client.Call("runList", object{}).Get("runs.0"); listed.Get("id").Str != run.Get("id").Str ||
		!listed.Get("synthetic").Bool() {
		t.Errorf("history has %s", listed.Raw)
	}
	failed := client.Call(tool, input("signed", "request", object{"query": object{"do": "fail", "with": "why"}}))
	if failed.Get("run.outcome").Str != "failed" {
		t.Errorf("got %s", failed.Raw)
	}
	if got := client.Call(tool, input("called", "params",
		object{"params": object{"n": 2}})).Get("run.result").Raw; got != `{"params":{"n":2}}` {
		t.Errorf("got %s", got)
	}

	client.Refused("give params alone", tool, input("called", "request", object{}))
	client.Refused("give request alone", tool, input("signed", "params", object{}))
	client.Refused("JSON object", tool, input("called", "params", []int{1}))
	client.Refused("not both", tool, input("signed", "request", object{"json": 1, "body": "1"}))
	client.Refused("takes the method POST", tool, input("signed", "request", object{"method": "put"}))
}
