package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/hookwell/hookwell/ingress/api"
)

// dataFlag is the data directory, for every command that has one.
type dataFlag struct {
	Data string `help:"The server's data directory." default:"~/.hookwell" type:"path" placeholder:"DIR"`
}

// connection is how a command reaches the running server.
type connection struct {
	dataFlag
	URL   string `help:"The admin address of a server elsewhere, in place of --data." placeholder:"URL"`
	Token string `help:"A token for --url. Set it in the environment, where other users cannot see it."`
	User  string `help:"With --data, the account to act as. The default is the first." placeholder:"NAME"`
}

// AfterApply lets a --data on the command line win over a HOOKWELL_URL that was left in the environment.
func (c *connection) AfterApply(command *kong.Context) error {
	typed := func(name string) bool {
		return slices.ContainsFunc(command.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == name && !p.Resolved })
	}
	if typed("data") && !typed("url") && c.URL != "" {
		c.URL, c.Token = "", ""
	}
	return nil
}

func (c *connection) client() (*api.Client, error) {
	if c.URL != "" {
		if c.Token == "" {
			return nil, errors.New("a server at a URL needs HOOKWELL_TOKEN: make one on its Tokens page, or there with `hookwell token create`")
		}
		return &api.Client{URL: c.URL, Token: c.Token}, nil
	}
	client, err := api.Local(c.Data)
	if err != nil {
		return nil, err
	}
	client.Token, client.User = cmp.Or(c.Token, client.Token), c.User
	return client, nil
}

// remote is the flags of a command that asks the server and prints the answer.
type remote struct {
	connection
	jsonFlag
}

// call performs one operation.
func call[In, Out any](ctx context.Context, c *connection, operation api.Operation[In, Out], in In) (out Out, err error) {
	client, err := c.client()
	if err != nil {
		return out, err
	}
	return operation.Call(ctx, client, in)
}

// ask performs one operation, and prints its answer with show or as JSON.
func ask[In, Out any](ctx context.Context, r *remote, operation api.Operation[In, Out], in In, show func(Out)) error {
	out, err := call(ctx, &r.connection, operation, in)
	if err != nil {
		return err
	}
	return r.print(out, func() { show(out) })
}
