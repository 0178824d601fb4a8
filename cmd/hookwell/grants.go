package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
)

// grantFlags are what a developer gives a package that has no server of its own.
type grantFlags struct {
	Allow  []string `help:"A host that the package may fetch from. May be repeated." placeholder:"HOST"`
	Secret []string `sep:"none" help:"A secret, which may go to the allowed hosts: NAME=VALUE, or the NAME of a variable of the environment. May be repeated." placeholder:"NAME"`
}

// localGrants implements hostcall.Grants.
type localGrants struct {
	name    string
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

func (g localGrants) Name() string { return g.name }

func (g localGrants) Hosts() []string { return g.hosts }

func (g localGrants) Secret(name string) (value []byte, approvedHosts []string, ok bool) {
	text, ok := g.secrets[name]
	return []byte(text), g.hosts, ok
}
