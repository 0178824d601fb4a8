package web

import (
	"strconv"
	"strings"

	"github.com/hookwell/hookwell/ingress/control"
)

func secretsPage(r *request) error {
	list, err := r.Control.Secrets.List(r.ctx, r.caller, control.None{})
	if err != nil {
		return err
	}
	return r.show("secrets", pageOf(r, list.Secrets))
}

func (r *request) newSecret() control.NewSecret {
	keep, _ := strconv.ParseInt(r.field("keep"), 10, 64) // an unticked box is not sent
	return control.NewSecret{Name: r.field("name"), Value: r.text("value"), KeepPreviousSeconds: keep}
}

// text reads a textarea. Browsers send a line break as CRLF, and a pasted value often ends with one.
func (r *request) text(name string) string {
	return strings.TrimSuffix(strings.ReplaceAll(r.PostFormValue(name), "\r\n", "\n"), "\n")
}

// list reads a field whose items are separated by commas or spaces.
func (r *request) list(name string) []string {
	return strings.Fields(strings.ReplaceAll(r.field(name), ",", " "))
}

func setSecret(r *request) error {
	info, err := r.Control.Secrets.Set(r.ctx, r.caller, r.newSecret())
	return r.finish(err, r.back(secretsPath), notice("Saved %s.", info.Name))
}

func generateSecret(r *request) error {
	info, err := r.Control.Secrets.Generate(r.ctx, r.caller, r.newSecret())
	return r.finish(err, r.back(secretsPath), flash{Subject: info.Name, Credential: info.Value})
}

func deleteSecret(r *request) error {
	_, err := r.Control.Secrets.Delete(r.ctx, r.caller, control.SecretRef{Name: r.field("name")})
	return r.finish(err, r.back(secretsPath), notice("Deleted %s.", r.field("name")))
}

func (r *request) secretHost() control.SecretHost {
	return control.SecretHost{Name: r.field("name"), Host: r.field("host"), Packages: r.list("packages"), In: r.list("in")}
}

func approveSecretHost(r *request) error {
	info, err := r.Control.Secrets.Approve(r.ctx, r.caller, r.secretHost())
	return r.finish(err, r.back(secretsPath),
		notice("Approved %s for %s. Its row shows the packages that this covers.", info.Name, r.field("host")))
}

func revokeSecretHost(r *request) error {
	info, err := r.Control.Secrets.Revoke(r.ctx, r.caller, r.secretHost())
	return r.finish(err, r.back(secretsPath), notice("Took %s off the hosts of %s.", r.field("host"), info.Name))
}
