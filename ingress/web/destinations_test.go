package web_test

import (
	"testing"

	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestACardShowsItsDestinationsAndLeadsToTheirHistory(t *testing.T) {
	s := servertest.Start(t)
	s.Publish(control.Built{Manifest: []byte(`{"name": "@me/relay", "kody": {"webhooks": [{"name": "hook", "forward": [
		{"name": "ci", "url": "https://ci.example.com/<i>", "when": {"field:/ref": "main"}}, {"name": "box", "pull": true}]}]}}`)})
	s.Mint("relay", "hook").Post("", `{"ref": "main"}`)
	v := signedIn(s, "me")
	v.get("/@me/relay/settings").lacks("/<i>").has(
		"Waits for you", "hookwell package allow relay ci.example.com", "No listener", "1 queued", "field:/ref", "destination=box",
	)
	v.get("/account/activity?package=relay&webhook=hook&destination=box").has("hook → box", "Forwards to box").lacks("hook → ci")
}
