package main

import (
	"context"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

type varCmd struct {
	Set    varSetCmd    `cmd:"" help:"Set a variable in a package's environment." example:"hookwell var set my-package CHANNEL alerts"`
	List   varListCmd   `cmd:"" help:"List a package's variables, with their values." example:"hookwell var list my-package"`
	Delete varDeleteCmd `cmd:"" help:"Delete a variable." example:"hookwell var delete my-package CHANNEL"`
}

type varArgs struct {
	packageArg
	Name string `arg:"" help:"The variable's name."`
}

type varSetCmd struct {
	varArgs
	Value string `arg:"" help:"The value, which is no secret. Put -- before one that begins with a dash."`
	remote
}

func (c *varSetCmd) Run(ctx context.Context) error {
	in := control.NewVariable{Package: c.Package, Name: c.Name, Value: c.Value}
	return ask(ctx, &c.remote, api.SetVariable, in, func(control.None) { say("Set %s for %s.", c.Name, c.Package) })
}

type varListCmd struct {
	packageArg
	remote
}

func (c *varListCmd) Run(ctx context.Context) error {
	return ask(ctx, &c.remote, api.ListVariables, control.PackageRef{Package: c.Package}, func(out control.Variables) {
		table(out.Variables, "NAME\tVALUE", "No variables yet: set one with `hookwell var set PKG NAME VALUE`.",
			func(v control.Variable) []any { return []any{v.Name, v.Value} })
		if len(out.ExposedSecrets) > 0 {
			say("\nExposed secrets: %s", cell(out.ExposedSecrets))
		}
	})
}

type varDeleteCmd struct {
	varArgs
	remote
}

func (c *varDeleteCmd) Run(ctx context.Context) error {
	in := control.VariableRef{Package: c.Package, Name: c.Name}
	return ask(ctx, &c.remote, api.DeleteVariable, in, func(control.None) { say("Deleted %s.", c.Name) })
}
