package web_test

import (
	"net/http"
	"testing"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestTheCardRevealsTheSecretThatMintingMade(t *testing.T) {
	s := servertest.Start(t)
	v, hook := signedIn(s, "me"), s.NewHook(`"verification": {"type": "github"}`)
	secret := servertest.Do(s, api.RevealWebhook, hook.WebhookRef).Secret
	settings := "/@me/" + hook.Package + "/settings"
	v.get(settings).is(http.StatusOK).lacks(secret)
	v.post("/@me/"+hook.Package+"/webhooks/hook/reveal").has("Webhook secret", secret)
}
