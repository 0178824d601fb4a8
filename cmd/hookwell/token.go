package main

import (
	"context"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

type tokenCmd struct {
	Create tokenCreateCmd `cmd:"" help:"Create a token, and print it once." example:"hookwell token create --agent --name laptop"`
	List   tokenListCmd   `cmd:"" help:"List tokens." example:"hookwell token list"`
	Revoke tokenRevokeCmd `cmd:"" help:"Revoke a token." example:"hookwell token revoke tok_mfrggzdfmztwq2lk"`
}

type tokenCreateCmd struct {
	Name    string `help:"What the token is for."`
	Agent   bool   `xor:"kind" help:"For an agent: it cannot see URLs, approve secrets or allow hosts."`
	Auditor bool   `xor:"kind" help:"For an auditor: it can only read the log."`
	Worker  bool   `xor:"kind" help:"For a worker: it can only take runs."`
	Listen  string `xor:"kind" env:"-" help:"For hookwell listen: it can only listen to this webhook." placeholder:"PKG/NAME"`
	remote
}

func (c *tokenCreateCmd) Run(ctx context.Context) error {
	in := control.NewToken{Name: c.Name, Listen: c.Listen}
	switch {
	case c.Agent:
		in.Kind = domain.AgentToken
	case c.Auditor:
		in.Kind = domain.AuditorToken
	case c.Worker:
		in.Kind = domain.WorkerToken
	}
	return ask(ctx, &c.remote, api.CreateToken, in, func(t control.TokenInfo) {
		say("%s", t.Token)
		note("Keep this now: it is not shown again. Revoke it with `hookwell token revoke %s`.", t.ID)
	})
}

type tokenListCmd struct{ remote }

func (c *tokenListCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.ListTokens, control.None{}, func(out control.Tokens) {
		table(out.Tokens, "ID\tKIND\tCREATED\tNAME", "No tokens yet: create one with `hookwell token create`.",
			func(t control.TokenInfo) []any {
				return []any{t.ID, strings.TrimSpace(string(t.Kind) + " " + t.Listen), t.CreatedAt, t.Name}
			})
	})
}

type tokenRevokeCmd struct {
	ID string `arg:"" help:"The token's id, from token list."`
	remote
}

func (c *tokenRevokeCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.RevokeToken, control.TokenRef{ID: c.ID}, func(control.None) { say("Revoked %s.", c.ID) })
}
