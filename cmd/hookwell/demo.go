package main

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/runtime/build"
)

//go:embed sample
var sample embed.FS

type demoCmd struct {
	Listen string `help:"The address for senders. The default is 127.0.0.1:8787, or any port if that is taken."`
}

// demo is the sample package, live on a scratch server.
type demo struct {
	url    string
	secret string
	signer *sender.Sender
	push   []byte
}

func (c *demoCmd) Run(ctx context.Context) error {
	return withScratchServer(ctx, server.Config{Listen: c.Listen}, func(s *server.Server, dataDir string) error {
		say("Building the sample package, a Go program compiled to WebAssembly…")
		d, err := setUpDemo(ctx, s.Local, dataDir)
		if err != nil {
			return err
		}
		if err := d.sendThree(ctx); err != nil {
			return err
		}
		request, err := d.signed(d.secret, "try-1")
		if err != nil {
			return err
		}
		say("\nTry it yourself. Change the delivery id to run it again, or the body to be refused:\n")
		say("  curl %s \\\n    -H 'X-GitHub-Delivery: try-1' \\\n    -H 'X-Hub-Signature-256: %s' \\\n    -H 'Content-Type: application/json' \\\n    -d '%s'",
			d.url, request.Header["x-hub-signature-256"], d.push)
		if err := offerPages(ctx, s); err != nil {
			return err
		}
		say("\nOther commands reach this server with --data %s. Ctrl-C stops it and deletes its data.\n\nHistory, as it happens:\n", dataDir)
		return follow(ctx, s.Local, control.DeliveryFilter{}, false)
	})
}

func setUpDemo(ctx context.Context, client *api.Client, scratch string) (*demo, error) {
	dir := filepath.Join(scratch, "sample")
	if err := errors.Join(os.CopyFS(scratch, sample), os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module sample\n\ngo 1.24\n"), 0o600)); err != nil {
		return nil, err
	}
	published, err := publishDir(ctx, client, dir, build.Options{})
	if err != nil {
		return nil, err
	}
	webhook := published.Webhooks[0]
	secret, err := api.GenerateSecret.Call(ctx, client, control.NewSecret{Name: webhook.Verification.SecretName})
	if err != nil {
		return nil, err
	}
	ref := control.WebhookRef{Package: published.KodyID, Webhook: webhook.Name}
	if _, err := api.MintWebhook.Call(ctx, client, ref); err != nil {
		return nil, err
	}
	revealed, err := api.RevealWebhook.Call(ctx, client, ref)
	if err != nil {
		return nil, err
	}
	say("Published %s, generated its signing secret and minted its URL.\n", published.Name)
	push, err := sample.ReadFile("sample/push.json")
	signer := sender.New(sender.Declaration{Verification: webhook.Verification})
	return &demo{revealed.URL, secret.Value, signer, bytes.TrimSpace(push)}, err
}

func (d *demo) signed(secret, id string) (*sender.Request, error) {
	request := &sender.Request{Method: http.MethodPost, URL: d.url, Header: map[string]string{"content-type": "application/json"}, Body: d.push}
	return request, d.signer.Sign(request, []byte(secret), id, time.Now())
}

func (d *demo) sendThree(ctx context.Context) error {
	for _, attempt := range []struct{ what, secret, id string }{
		{"A signed GitHub push", d.secret, "demo-1"},
		{"The same push again", d.secret, "demo-1"},
		{"A forgery", "a guess", "demo-2"},
	} {
		signed, err := d.signed(attempt.secret, attempt.id)
		if err != nil {
			return err
		}
		answer, err := post(ctx, signed)
		if err != nil {
			return err
		}
		say("  %-21s %s", attempt.what, answer)
	}
	return nil
}

// post returns the status and body of the answer to a request.
func post(ctx context.Context, signed *sender.Request) (string, error) {
	request, err := control.HTTPRequest(ctx, signed)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, bytes.TrimSpace(body)), err
}
