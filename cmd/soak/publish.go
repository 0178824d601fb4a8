package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/runtime/build"
)

func publishLoad(ctx context.Context, s *server, downstream *service) (*load, error) {
	client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	l := &load{server: s, service: downstream, client: client}
	_, err := api.SetSecret.Call(ctx, s.Client, control.NewSecret{Name: "signing", Value: signingSecret})
	return l, errors.Join(err,
		l.add(ctx, "counter-go", "testdata/guests/probe", countersEach, counter),
		l.add(ctx, "counter-ts", "testdata/soak/counter-ts", countersEach, counter),
		l.add(ctx, hostilePackage, "testdata/zoo/go", 2, hostile),
		l.publishRelay(ctx, steadyRelay, relayDir),
		l.publishRelay(ctx, mendedRelay, brokenDir))
}

func newSenders(pkg string, webhooks int, role role) (senders []*sender) {
	for i := range webhooks {
		ref := control.WebhookRef{Package: pkg, Webhook: fmt.Sprint("hook-", i)}
		senders = append(senders, &sender{WebhookRef: ref, role: role, sync: role != relay && i%2 == 0})
	}
	return senders
}

// add publishes a package, and gives each of its webhooks a URL and a sender.
func (l *load) add(ctx context.Context, name, dir string, webhooks int, role role) error {
	senders := newSenders(name, webhooks, role)
	if err := l.publish(ctx, name, dir, senders); err != nil {
		return err
	}
	for _, s := range senders {
		_, mintErr := api.MintWebhook.Call(ctx, l.server.Client, s.WebhookRef)
		revealed, revealErr := api.RevealWebhook.Call(ctx, l.server.Client, s.WebhookRef)
		minted, err := url.Parse(revealed.URL)
		if err = errors.Join(mintErr, revealErr, err); err != nil {
			return err
		}
		s.path = minted.Path
	}
	l.senders = append(l.senders, senders...)
	return nil
}

func (l *load) publish(ctx context.Context, name, dir string, senders []*sender) error {
	built, err := build.Dir(ctx, dir, build.Options{})
	if err != nil {
		return err
	}
	var declarations []string
	for _, s := range senders {
		declarations = append(declarations, s.declaration())
	}
	pkg := control.BuiltFrom(built)
	pkg.Manifest = fmt.Appendf(nil, `{"name": "@me/%s", "exports": {"./hook": %q}, "kody": {"webhooks": [%s]}}`,
		name, built.Manifest.Exports["./hook"], strings.Join(declarations, ","))
	_, err = api.Publish.Call(ctx, l.server.Client, pkg)
	return err
}

func (s *sender) declaration() string {
	// A kill can fail a counter's run. Then an ack delivery is retried, and a sync one is sent again under its id.
	mode := `"responseMode": "ack"`
	if s.sync {
		mode = `"responseMode": "sync"`
	} else if s.role == counter {
		mode = `"retry": {"maxAttempts": 8}`
	}
	return fmt.Sprintf(`{"name": %q, "export": "./hook", %s, "inputMode": "params",
		"rateLimitPerMinute": 600, "replay": {"deliveryIdHeader": "X-Id"},
		"verification": {"type": "hmac-sha256", "secretName": "signing", "header": "X-Signature", "encoding": "hex"}}`,
		s.Webhook, mode)
}
