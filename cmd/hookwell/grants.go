package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/scrub"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

// grantFlags are what a developer gives a package that has no server of its own.
type grantFlags struct {
	Allow  []string `help:"A host that the package may fetch from. May be repeated." placeholder:"HOST"`
	Secret []string `sep:"none" help:"A secret, which may go to the allowed hosts in headers: NAME=VALUE, or the NAME of a variable of the environment. May be repeated." placeholder:"NAME"`
	In     []string `sep:"none" help:"Another place where those secrets are filled, as for 'secret approve'. May be repeated." placeholder:"PLACE"`
	Var    []string `sep:"none" help:"A variable for the package's environment, given like --secret. May be repeated." placeholder:"NAME=VALUE"`
	Expose []string `sep:"none" help:"A secret for the package's environment, given like --secret. May be repeated." placeholder:"NAME"`
}

// localGrants are grantFlags that have been checked.
type localGrants struct {
	hosts, places               []string
	secrets, variables, exposed map[string]string
}

func (f grantFlags) grants() (g localGrants, err error) {
	for _, text := range f.Allow {
		host, err := domain.ParseHost(text)
		if err != nil {
			return g, fmt.Errorf("--allow: %w", err)
		}
		g.hosts = append(g.hosts, host)
	}
	for _, text := range f.In {
		if _, err := domain.ParsePlace(text); err != nil {
			return g, fmt.Errorf("--in: %w", err)
		}
	}
	g.places = f.In
	isSecret := func(name, value string) bool { return manifest.IsSecretName(name) && value != "" }
	if g.secrets, err = namedValues("--secret", f.Secret, isSecret); err != nil {
		return g, err
	}
	if g.exposed, err = namedValues("--expose", f.Expose, isSecret); err != nil {
		return g, err
	}
	g.variables, err = namedValues("--var", f.Var, func(name, _ string) bool { return domain.CheckVariableName(name) == nil })
	return g, err
}

func namedValues(flag string, texts []string, valid func(name, value string) bool) (map[string]string, error) {
	values := map[string]string{}
	for _, text := range texts {
		name, value, given := strings.Cut(text, "=")
		if !given {
			value, given = os.LookupEnv(name)
		}
		if !given || !valid(name, value) {
			// The flag is not quoted back: it may be a value without its name.
			return nil, fmt.Errorf("%s takes NAME=VALUE, or the NAME of a variable that is set in the environment", flag)
		}
		values[name] = value
	}
	return values, nil
}

// give gives a package of a scratch server all that the flags name, and describes it as it then is.
func (g localGrants) give(ctx context.Context, client *api.Client, pkg control.PackageInfo) (control.PackageInfo, error) {
	for _, host := range g.hosts {
		allowed, err := api.AllowHost.Call(ctx, client, control.PackageHost{Package: pkg.PackageID, Host: host})
		if err != nil {
			return pkg, err
		}
		pkg = allowed.PackageInfo
	}
	if err := g.giveSecrets(ctx, client); err != nil {
		return pkg, err
	}
	return pkg, g.giveEnvironment(ctx, client, pkg.PackageID)
}

func (g localGrants) giveSecrets(ctx context.Context, client *api.Client) error {
	for name, value := range g.secrets {
		if _, err := api.SetSecret.Call(ctx, client, control.NewSecret{Name: name, Value: value}); err != nil {
			return err
		}
		if !scrub.CanScrub([]byte(value)) && len(g.hosts) > 0 {
			// It may be only for verifying signatures, and can still do that.
			note("The secret %s is under %d bytes, so no fetch will carry it. Give a setting with --var.", name, scrub.MinBytes)
			continue
		}
		for _, host := range g.hosts {
			if _, err := api.ApproveSecretHost.Call(ctx, client, control.SecretHost{Name: name, Host: host, In: g.places}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g localGrants) giveEnvironment(ctx context.Context, client *api.Client, pkg string) error {
	for name, value := range g.variables {
		if _, err := api.SetVariable.Call(ctx, client, control.NewVariable{Package: pkg, Name: name, Value: value}); err != nil {
			return err
		}
	}
	for name, value := range g.exposed {
		if _, err := api.SetSecret.Call(ctx, client, control.NewSecret{Name: name, Value: value}); err != nil {
			return err
		}
		if _, err := api.ExposeSecret.Call(ctx, client, control.SecretPackage{Name: name, Package: pkg}); err != nil {
			return err
		}
	}
	return nil
}
