package control

import (
	"context"
	"maps"
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/environment"
)

// VariableRef names a variable of a package.
type VariableRef struct {
	Package string `json:"package"`
	Name    string `json:"name"`
}

// NewVariable is a variable's next value, which may be empty.
type NewVariable struct {
	Package string `json:"package"`
	Name    string `json:"name"`
	Value   string `json:"value"`
}

// Variable is a setting of a package.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Variables is a package's environment, by name. Of a secret it has only the name.
type Variables struct {
	Variables      []Variable `json:"variables"`
	ExposedSecrets []string   `json:"exposed_secrets"`
}

// SetVariable creates a variable or replaces its value. Runs that begin afterwards have it.
func (c *PackageService) SetVariable(ctx context.Context, caller Caller, in NewVariable) (None, error) {
	if err := domain.CheckVariableName(in.Name); err != nil {
		return None{}, err
	}
	if len(in.Value) > domain.MaxVariableBytes {
		return None{}, domain.Invalid("a variable's value has up to %d bytes, and this has %d",
			domain.MaxVariableBytes, len(in.Value))
	}
	if err := checkEnvironmentValue(in.Name, []byte(in.Value)); err != nil {
		return None{}, err
	}
	return None{}, c.changeVariables(ctx, caller, in.Package, func(w change, pkg *domain.Package) error {
		old, exists := pkg.Variables[in.Name]
		if pkg.Exposed[in.Name] != 0 {
			return domain.Errorf(domain.CodeConflict,
				"a secret of that name is exposed to %s: first run `hookwell secret conceal %s %[1]s`",
				pkg.Release.KodyID, in.Name)
		}
		if !exists && len(pkg.Variables) >= domain.MaxVariables {
			return domain.Invalid("a package may have %d variables: delete one with `hookwell var delete`", domain.MaxVariables)
		}
		w.DeleteCredential(eventstore.SecretValue(old))
		set := w.record(&domain.VariableSet{Package: pkg.ID, Name: in.Name})
		w.SetCredential(eventstore.SecretValue(set.Position), []byte(in.Value))
		return nil
	})
}

// DeleteVariable removes a variable.
func (c *PackageService) DeleteVariable(ctx context.Context, caller Caller, in VariableRef) (None, error) {
	return None{}, c.changeVariables(ctx, caller, in.Package, func(w change, pkg *domain.Package) error {
		revision, exists := pkg.Variables[in.Name]
		if !exists {
			return domain.NotFound("%s has no variable %.100q: see `hookwell var list %[1]s`", pkg.Release.KodyID, in.Name)
		}
		w.DeleteCredential(eventstore.SecretValue(revision))
		w.record(&domain.VariableDeleted{Package: pkg.ID, Name: in.Name})
		return nil
	})
}

func (c *core) changeVariables(
	ctx context.Context, caller Caller, ref string, decide func(change, *domain.Package) error,
) error {
	return c.change(ctx, caller, func(w change) error {
		pkg, err := findPackage(w.Catalog, caller, ref)
		if err == nil && len(pkg.Exposed) > 0 {
			// A variable can tell an SDK where to send its key.
			err = caller.mustOwn("change the variables of a package to which a secret is exposed")
		}
		if err != nil {
			return err
		}
		return decide(w, pkg)
	})
}

// dropVariables erases the values of a package that is being removed.
func (w change) dropVariables(pkg *domain.Package) {
	for _, revision := range pkg.Variables {
		w.DeleteCredential(eventstore.SecretValue(revision))
	}
}

// ListVariables describes a package's environment.
func (c *PackageService) ListVariables(_ context.Context, caller Caller, in PackageRef) (Variables, error) {
	pkg, err := c.readPackage(caller, in.Package)
	if err != nil {
		return Variables{}, err
	}
	values, err := environment.Values(c.config.Projections.Catalog, pkg.Variables)
	out := Variables{[]Variable{}, listOf(slices.Sorted(maps.Keys(pkg.Exposed)))}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		out.Variables = append(out.Variables, Variable{name, values[name]})
	}
	return out, err
}
