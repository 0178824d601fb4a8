package web

import "github.com/hookwell/hookwell/ingress/control"

func setVariable(r *request) error {
	in := control.NewVariable{Package: r.PathValue("package"), Name: r.field("name"), Value: r.text("value")}
	_, err := r.Control.Packages.SetVariable(r.ctx, r.caller, in)
	return r.finish(err, r.section("environment"), notice("Saved %s.", in.Name))
}

func deleteVariable(r *request) error {
	in := control.VariableRef{Package: r.PathValue("package"), Name: r.field("name")}
	_, err := r.Control.Packages.DeleteVariable(r.ctx, r.caller, in)
	return r.finish(err, r.section("environment"), notice("Deleted %s.", in.Name))
}

func (r *request) secretPackage() control.SecretPackage {
	return control.SecretPackage{Name: r.field("name"), Package: r.PathValue("package")}
}

func exposeSecret(r *request) error {
	info, err := r.Control.Secrets.Expose(r.ctx, r.caller, r.secretPackage())
	return r.finish(err, r.section("environment"), notice("The package's code can now read %s.", info.Name))
}

func concealSecret(r *request) error {
	info, err := r.Control.Secrets.Conceal(r.ctx, r.caller, r.secretPackage())
	return r.finish(err, r.section("environment"), notice("Took %s out of the environment.", info.Name))
}
