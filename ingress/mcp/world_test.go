package mcp_test

import (
	"path"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/github/githubtest"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

// world is a server on which the first user, who is the operator, has one of everything.
type world struct {
	*servertest.Server
	hub  *githubtest.GitHub
	hook servertest.Hook

	// hidden is what no agent may see, and private is what no other user may.
	hidden, private []string
	// values is the table of inputs: what to give a field of that name. Every combination is tried.
	values map[string][]any
}

const (
	firstPackage = "first-package"
	firstSecret  = "firstSigningSecret"
	firstValue   = "the first user's value"
	firstText    = "the first user's words"
)

func newWorld(t *testing.T) *world {
	s, hub := servertest.StartWithGitHub(t)
	w := &world{Server: s, hub: hub}
	s.ConnectGitHub(hub, "me")
	servertest.Do(s, api.SetSecret, control.NewSecret{Name: firstSecret, Value: firstValue})
	servertest.Do(s, api.ApproveSecretHost, control.SecretHost{Name: firstSecret, Host: "first.example.com"})
	declaration := `"name": "hook", "retainDays": 1, "verification": {"type": "github", "secretName": "` + firstSecret + `"}`
	s.Publish(servertest.Probe(t, firstPackage, declaration))
	built := servertest.WithJob(servertest.Probe(t, firstPackage, declaration+`, "description": "`+firstText+`"`), "first-job")
	pkg := s.Publish(built)
	servertest.Do(s, api.AllowHost, control.PackageHost{Package: firstPackage, Host: "first.example.com"})
	servertest.Do(s, api.SetVariable, control.NewVariable{Package: firstPackage, Name: "FIRST", Value: firstText})
	stored := control.StorageRef{Package: firstPackage, Key: "first-key"}
	servertest.Do(s, api.SetStorage, control.NewStoredValue{StorageRef: stored, Value: []byte("1")})
	// This is a package of its own, because an exposure keeps agents from a package's variables.
	trusted := s.Publish(servertest.Probe(t, "trusted", `"name": "hook"`))
	servertest.Do(s, api.ExposeSecret, control.SecretPackage{Name: firstSecret, Package: trusted.PackageID})
	previous := s.Mint(firstPackage, "hook")
	servertest.Do(s, api.RotateWebhook, control.Rotation{WebhookRef: previous.WebhookRef})
	w.hook = s.Mint(firstPackage, "hook")
	destination := control.Destination{Type: "github", Owner: "acme", Repo: "api"}
	servertest.Do(s, api.ApplyWebhook, control.Application{Handle: w.hook.Handle, Destination: destination})

	// The probe returns the ping, which quotes the URL, and then fails.
	remote := hub.Hooks()[0]
	hub.Ping(remote)
	remote.Config.URL += "?do=fail&with=logged"
	hub.Deliver(remote, "push", "{}")
	history := w.hook.History()
	token := servertest.Do(s, api.CreateToken, control.NewToken{Name: firstText})

	// The second user has a GitHub token too, so that only whose a thing is can refuse them.
	servertest.Do(s, api.AddUser, control.UserRef{Name: "second"})
	second := s.ClientWithToken("second", domain.OwnerToken)
	_, err := api.SetSecret.Call(t.Context(), second, control.NewSecret{Name: "token", Value: githubtest.Token})
	testkit.OK(t, err)
	_, err = api.ApproveSecretHost.Call(t.Context(), second, control.SecretHost{Name: "token", Host: hub.Host})
	testkit.OK(t, err)
	withToken := destination
	withToken.SecretName = "token"

	w.hidden = append(hub.Tokens(), path.Base(previous.URL), path.Base(w.hook.URL), firstValue, token.Token, githubtest.ClientSecret, s.Local.Token)
	w.private = append([]string{
		s.Operator.ID, pkg.PackageID, firstPackage, w.hook.Handle, firstSecret, firstText, "first-job", stored.Key, token.ID, githubtest.Login, "first.example.com", "acme/api",
		`"` + history[0].ID + `"`, `"` + history[1].ID + `"`,
	}, w.hidden...)
	deliveries := []any{history[0].ID, history[1].ID}
	w.values = map[string][]any{
		"package": {firstPackage, pkg.PackageID, trusted.PackageID}, "packageId": {pkg.PackageID}, "webhook": {"hook"}, "webhookName": {"hook"},
		"job": {"first-job"}, "jobName": {"first-job"},
		"handle": {w.hook.Handle}, "destination": {destination, withToken},
		"id": append([]any{token.ID}, deliveries...), "run_id": deliveries, "delivery": deliveries,
		"name":   {firstSecret, "FIRST", "github", "me", "second", "third"},
		"rotate": {w.hook.WebhookRef}, "secret": {object{"name": firstSecret}}, "rollback": {object{"package": firstPackage}},
		"key": {stored.Key}, "text": {"{"},
		"value": {"another value", []byte("12345678")}, "password": {"a long new password"}, "host": {"first.example.com"}, "body": {[]byte("{}")},
		"manifest": {built.Manifest}, "programs": {built.Programs}, "blobs": {built.Blobs},
		"files":  {[]control.File{{Path: "package.json", Content: buildtest.Manifest("./a.js")}, {Path: "a.js", Content: "export default () => 1"}}},
		"code":   {`Promise.all([kody.webhookList(), kody.secretList(), kody.runList(), ...ids.map((run_id) => kody.runGet({ run_id }).catch(String))])`},
		"params": {object{"ids": deliveries}}, "bytes": {1 << 30},
	}
	return w
}
