package domain

import (
	"maps"
	"regexp"
)

// The limits of a package's environment.
const (
	MaxVariables     = 100
	MaxVariableBytes = 4 << 10
	MaxExposures     = 20
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`)

// CheckVariableName refuses a name that a shell would not take for a variable's.
func CheckVariableName(name string) error {
	if !variableName.MatchString(name) {
		return Invalid("%.50q is not a variable's name: use up to 128 letters, digits and _, and no digit first", name)
	}
	return nil
}

// VariableSet gives a variable of a package a value, which is in the vault under the event's position.
type VariableSet struct {
	fact
	Package string `json:"package"`
	Name    string `json:"name"`
}

// VariableDeleted removes a variable.
type VariableDeleted struct {
	fact
	Package string `json:"package"`
	Name    string `json:"name"`
}

// SecretExposed puts a secret in the environment of a package's current version, and of later ones.
type SecretExposed struct {
	fact
	Package string `json:"package"`
	Name    string `json:"name"`
}

// SecretConcealed undoes SecretExposed.
type SecretConcealed struct {
	fact
	Package string `json:"package"`
	Name    string `json:"name"`
}

// ExposedTo returns the packages that have a secret in their environment, by kody.id.
func (c *Catalog) ExposedTo(secret *Secret) []*Package {
	return c.Packages.Where(secret.Account, func(p *Package) bool { return p.Exposed[secret.Name] != 0 })
}

func (c *Catalog) applyToEnvironments(e *Event) {
	switch d := e.Data.(type) {
	case *VariableSet:
		update(c, &c.Packages, d.Package, func(p *Package) { p.Variables = withKey(p.Variables, d.Name, e.Position) })
	case *VariableDeleted:
		update(c, &c.Packages, d.Package, func(p *Package) { p.Variables = withoutKey(p.Variables, d.Name) })
	case *SecretExposed:
		update(c, &c.Packages, d.Package, func(p *Package) { p.Exposed = withKey(p.Exposed, d.Name, p.Release.Version) })
	case *SecretConcealed:
		update(c, &c.Packages, d.Package, func(p *Package) { p.Exposed = withoutKey(p.Exposed, d.Name) })
	}
}

func withKey[V any](old map[string]V, key string, value V) map[string]V {
	changed := map[string]V{}
	maps.Copy(changed, old)
	changed[key] = value
	return changed
}

func withoutKey[V any](old map[string]V, key string) map[string]V {
	changed := maps.Clone(old)
	if delete(changed, key); len(changed) == 0 {
		return nil
	}
	return changed
}
