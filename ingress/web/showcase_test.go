package web_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// showcase starts a server that has had a day of real traffic, with every outcome. It returns the pages to look at, by name.
func showcase(t *testing.T, perHour int) (*servertest.Server, map[string]string) {
	s := servertest.Start(t, withGitHub(t), func(c *server.Config) {
		now := c.Store.Now
		c.Store.Now = func() time.Time { return now().Add(-24 * time.Hour) }
	})
	publish := func(kodyID, description string, webhooks ...string) {
		built := servertest.Probe(t, kodyID, webhooks...)
		built.Manifest = bytes.Replace(built.Manifest, []byte(`"kody": {`), fmt.Appendf(nil, `"kody": {"description": %q, "hosts": ["api.github.com", "slack.com"], `, description), 1)
		built.Manifest = bytes.ReplaceAll(built.Manifest, []byte("./probe"), []byte("./handle"))
		built.Programs = map[string]domain.Program{"./handle": built.Programs["./probe"]}
		s.Publish(built)
	}
	deploy := []string{
		`"name": "github", "description": "Pushes and pull requests from acme/api", "verification": {"type": "github", "secretName": "githubWebhookSecret"}`,
		`"name": "release", "description": "Starts a release from the command line", "responseMode": "sync", "inputMode": "params", "rateLimitPerMinute": 2, "retainDays": 7`,
		`"name": "sentry", "description": "Rolls back when a release causes errors", "verification": {"type": "sentry", "secretName": "sentryWebhookSecret"}`,
	}
	publish("deploy-bot", "Deploys what is merged", deploy[0])
	publish("deploy-bot", "Deploys what is merged, and reports to Slack", deploy...)
	publish("billing", "Keeps subscriptions in step with Stripe", `"name": "stripe", "description": "Invoices and subscriptions", "verification": {"type": "stripe", "secretName": "stripeWebhookSecret"}`)
	for _, name := range []string{"githubWebhookSecret", "stripeWebhookSecret", "slackBotToken"} {
		servertest.Do(s, api.GenerateSecret, control.NewSecret{Name: name})
	}
	servertest.Do(s, api.AllowHost, control.PackageHost{Package: "deploy-bot", Host: "slack.com"})
	servertest.Do(s, api.ApproveSecretHost, control.SecretHost{Name: "slackBotToken", Host: "slack.com"})
	servertest.Do(s, api.GenerateSecret, control.NewSecret{Name: "DEPLOY_KEY"})
	servertest.Do(s, api.ExposeSecret, control.SecretPackage{Name: "DEPLOY_KEY", Package: "deploy-bot"})
	servertest.Do(s, api.SetVariable, control.NewVariable{Package: "deploy-bot", Name: "CHANNEL", Value: "#deploys"})
	servertest.Do(s, api.CreateToken, control.NewToken{Name: "Coding agent", Kind: domain.AgentToken})
	servertest.Do(s, api.CreateToken, control.NewToken{Name: "Release pipeline"})
	servertest.Do(s, api.AddUser, control.UserRef{Name: "staging"})
	github, release, stripe := s.Mint("deploy-bot", "github"), s.Mint("deploy-bot", "release"), s.Mint("billing", "stripe")

	random := rand.New(rand.NewPCG(1, 2))
	send := func(hook servertest.Hook, id int) {
		body := fmt.Appendf(nil, `{"id": "evt_%d", "text": %q}`, id, strings.Repeat("x", 900+random.IntN(6000)))
		servertest.Do(s, api.Send, control.Sample{WebhookRef: hook.WebhookRef, Body: body, DeliveryID: fmt.Sprint(id)})
	}
	const failing = `{"do": "fail", "with": "building acme/api at 9f31c2e\nthe staging cluster refused the rollout: quota exceeded"}`
	id := 0
	for hour := range 24 {
		for range perHour * (3 + min(hour, 28-hour)/2 + random.IntN(3)) / 10 {
			id++
			send([]servertest.Hook{github, github, stripe}[id%3], id)
			if id%14 == 1 {
				github.History()
				send([]servertest.Hook{github, github, stripe}[id%3], id)
			}
		}
		if hour%7 == 3 {
			for range 2 + perHour/10 {
				release.Post("", failing)
			}
		}
		github.History()
		s.Advance(time.Hour)
	}
	for range 3 {
		stripe.Post("", "{}", "Stripe-Signature", fmt.Sprintf("t=%d,v1=%064d", time.Now().Unix(), 0))
		id++
		send(github, id)
	}
	release.Post("", failing)
	failed := release.History()[0]
	release.Post("", `{"do": "return", "with": "{\"release\": \"2027.1.4\", \"services\": [\"api\", \"worker\"]}"}`)
	github.History()
	servertest.Do(s, api.RotateWebhook, control.Rotation{WebhookRef: github.WebhookRef})

	return s, map[string]string{
		"activity": "/account/activity", "activity-filtered": "/account/activity?package=billing&outcome=rejected&period=7d",
		"delivery-failed": "/account/activity/" + failed.ID, "delivery-delivered": "/account/activity/" + release.History()[0].ID,
		"activity-search": "/account/activity?q=staging", "failures": "/account/failures",
		"delivery-rejected": "/account/activity/" + stripe.History()[0].ID,
		"webhooks":          "/account/webhooks", "packages": "/account/packages", "settings": "/@me/deploy-bot/settings",
		"secrets": "/account/secrets", "tokens": "/account/tokens", "integrations": "/account/integrations", "audit": "/account/audit",
		"users": "/account/users", "workers": "/account/workers", "password": "/account/password", "missing": "/account/nothing",
	}
}
