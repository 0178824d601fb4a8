package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/github"
)

// githubFlags are the operator's settings for GitHub.
type githubFlags struct {
	GitHubAPI      string `name:"github-api" help:"GitHub's API. For Enterprise Server: https://HOST/api/v3." default:"https://api.github.com" placeholder:"URL"`
	GitHubClientID string `name:"github-client-id" help:"The OAuth app with which users connect GitHub. Put its secret in HOOKWELL_GITHUB_CLIENT_SECRET." placeholder:"ID"`
}

// github takes the client secret from the environment alone, since other users of a machine can read a flag.
func (f githubFlags) github() github.Config {
	return github.Config{API: f.GitHubAPI, ClientID: f.GitHubClientID, ClientSecret: strings.TrimSpace(os.Getenv("HOOKWELL_GITHUB_CLIENT_SECRET"))}
}

type webhookApplyCmd struct {
	webhookArgs
	Repo        string   `required:"" help:"The GitHub repository." placeholder:"OWNER/REPO"`
	Events      []string `help:"GitHub's events. Without this, a new hook gets push and an existing one keeps its own." placeholder:"EVENT"`
	ContentType string   `help:"json (for a new hook, the default) or form." placeholder:"TYPE"`
	Active      *bool    `negatable:"" help:"Whether GitHub sends deliveries. A new hook is active."`
	TokenSecret string   `help:"A secret that holds a GitHub token, approved for the API's host. The default is the github integration." placeholder:"NAME"`
	HookSecret  string   `help:"The secret with which GitHub signs. The default is the webhook's own." placeholder:"NAME"`
}

func (c *webhookApplyCmd) Run(ctx context.Context) error {
	owner, repo, found := strings.Cut(c.Repo, "/")
	if !found || strings.Contains(repo, "/") {
		return errors.New("--repo takes an owner and a name, such as acme/api")
	}
	minted, err := call(ctx, &c.connection, api.MintWebhook, c.ref())
	if err != nil {
		return err
	}
	applied, err := call(ctx, &c.connection, api.ApplyWebhook, control.Application{Handle: *minted.Handle, Destination: control.Destination{
		Type: control.GitHubIntegration, Owner: owner, Repo: repo, Events: c.Events, ContentType: c.ContentType, Active: c.Active,
		SecretName: c.TokenSecret, HookSecretName: c.HookSecret,
	}})
	if err != nil {
		return err
	}
	err = c.print(applied, func() {
		if applied.OK {
			say("%s sends to %s/%s, as its hook %s.", c.Repo, minted.PackageKodyID, minted.Name, *applied.RemoteID)
		}
		if applied.Warning != "" {
			note("%s.", applied.Warning)
		}
	})
	if !applied.OK {
		return errors.New(*applied.Error)
	}
	return err
}
