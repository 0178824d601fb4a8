package mcp

import (
	"context"

	"github.com/hookwell/hookwell/ingress/control"
)

func (a agent) setVariable(ctx context.Context, in control.NewVariable) (control.None, error) {
	return a.control.Packages.SetVariable(ctx, a.caller, in)
}

func (a agent) listVariables(ctx context.Context, in control.PackageRef) (control.Variables, error) {
	return a.control.Packages.ListVariables(ctx, a.caller, in)
}

func (a agent) deleteVariable(ctx context.Context, in control.VariableRef) (control.None, error) {
	return a.control.Packages.DeleteVariable(ctx, a.caller, in)
}
