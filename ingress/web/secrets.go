package web

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

type secretsView struct {
	paged[control.SecretInfo]
	// Harms say, by name, what relies on each secret that is listed or that the form is to replace.
	Harms map[string]control.Harms
	// Replaces says that the secret which the address names is set.
	Replaces bool
}

func secretsPage(r *request) error {
	list, err := r.Control.Secrets.List(r.ctx, r.caller, control.None{})
	if err != nil {
		return err
	}
	v, names := secretsView{paged: pageOf(r, list.Secrets)}, []string{r.FormValue("name")}
	for _, secret := range v.Items {
		names = append(names, secret.Name)
	}
	v.Harms = r.Control.Secrets.Harms(r.caller, names...)
	_, v.Replaces = v.Harms[names[0]]
	return r.show("secrets", v)
}

// secretList returns the address of the page that the form was on, with an empty form.
func (r *request) secretList() string {
	page, err := url.Parse(r.back(secretsPath))
	if err != nil {
		return secretsPath
	}
	return view{url: page}.Link("name", "")
}

func (r *request) consentToChangeSecret() error {
	return r.consent(control.Plan{Secret: &control.SecretRef{Name: r.field("name")}})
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
	if err := r.consentToChangeSecret(); err != nil {
		return r.refuse(err, secretFormPath(r.field("name")))
	}
	info, err := r.Control.Secrets.Set(r.ctx, r.caller, r.newSecret())
	return r.finish(err, r.secretList(), notice("Saved %s.", info.Name))
}

func generateSecret(r *request) error {
	if r.text("value") != "" {
		const typed = "Generate would drop the value that you typed: enter it again and choose Save secret, or leave it empty"
		return r.finish(domain.Invalid(typed), secretsPath, flash{})
	}
	if err := r.consentToChangeSecret(); err != nil {
		return r.refuse(err, secretFormPath(r.field("name")))
	}
	info, err := r.Control.Secrets.Generate(r.ctx, r.caller, r.newSecret())
	return r.finish(err, r.secretList(), flash{Subject: info.Name, Credential: info.Value})
}

func deleteSecret(r *request) error {
	err := r.consentToChangeSecret()
	if err == nil {
		_, err = r.Control.Secrets.Delete(r.ctx, r.caller, control.SecretRef{Name: r.field("name")})
	}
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
