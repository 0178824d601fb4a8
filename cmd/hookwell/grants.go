package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

// grantFlags are what a developer gives a package that has no server of its own.
type grantFlags struct {
	Allow  []string `help:"A host that the package may fetch from. May be repeated." placeholder:"HOST"`
	Secret []string `sep:"none" help:"A secret, which may go to the allowed hosts: NAME=VALUE, or the NAME of a variable of the environment. May be repeated." placeholder:"NAME"`
}

// localGrants are grantFlags that have been checked.
type localGrants struct {
	hosts   []string
	secrets map[string]string
}

func (f grantFlags) grants() (localGrants, error) {
	g := localGrants{secrets: map[string]string{}}
	for _, text := range f.Allow {
		host, err := domain.ParseHost(text)
		if err != nil {
			return g, fmt.Errorf("--allow: %w", err)
		}
		g.hosts = append(g.hosts, host)
	}
	for _, text := range f.Secret {
		name, value, inline := strings.Cut(text, "=")
		if !inline {
			value = os.Getenv(name)
		}
		if !manifest.IsSecretName(name) || value == "" {
			// The flag is not quoted back: it may be a value without its name.
			return g, errors.New("--secret takes NAME=VALUE, or the NAME of a variable that is set in the environment")
		}
		g.secrets[name] = value
	}
	return g, nil
}

// give gives a package of a scratch server the hosts and the secrets, and describes it as it then is.
func (g localGrants) give(ctx context.Context, client *api.Client, pkg control.PackageInfo) (_ control.PackageInfo, err error) {
	for _, host := range g.hosts {
		if pkg, err = api.AllowHost.Call(ctx, client, control.PackageHost{Package: pkg.PackageID, Host: host}); err != nil {
			return pkg, err
		}
	}
	for name, value := range g.secrets {
		if _, err := api.SetSecret.Call(ctx, client, control.NewSecret{Name: name, Value: value}); err != nil {
			return pkg, err
		}
		for _, host := range g.hosts {
			if _, err := api.ApproveSecretHost.Call(ctx, client, control.SecretHost{Name: name, Host: host}); err != nil {
				return pkg, err
			}
		}
	}
	return pkg, nil
}
