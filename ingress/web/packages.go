package web

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

const cardsPerPage = 20

func settingsPath(account *domain.Account, kodyID string) string {
	return "/@" + account.Name + "/" + url.PathEscape(kodyID) + "/settings"
}

func (r *request) settings() string { return settingsPath(r.caller.Account, r.PathValue("package")) }

func goToSettings(r *request) error { return r.redirect(r.settings()) }

func packagesPage(r *request) error {
	list, err := r.Control.Packages.List(r.ctx, r.caller, control.None{})
	if err != nil {
		return err
	}
	return r.show("packages", pageOf(r, list.Packages))
}

func (r *request) browseWebhooks(size int) (paged[control.WebhookStatus], error) {
	page, err := r.Control.Webhooks.Browse(r.ctx, r.caller, control.WebhookQuery{
		Package: r.PathValue("package"), Page: r.pageNumber(), Around: strings.ToLower(strings.TrimSpace(r.FormValue("webhook"))), PageSize: size,
	})
	return paged[control.WebhookStatus]{page.Webhooks, pager{page.Page, size, page.Total}}, err
}

func webhooksPage(r *request) error {
	webhooks, err := r.browseWebhooks(control.DefaultPageSize)
	if err != nil {
		return err
	}
	return r.show("webhooks", webhooks)
}

type settingsView struct {
	Package     control.PackageDetail
	Webhooks    paged[control.WebhookStatus]
	GitHub      control.IntegrationInfo
	Environment control.Variables
}

func settingsPage(r *request) (err error) {
	var v settingsView
	if v.Package, err = r.Control.Packages.Show(r.ctx, r.caller, control.PackageRef{Package: r.PathValue("package")}); err != nil {
		return err
	}
	if v.Webhooks, err = r.browseWebhooks(cardsPerPage); err != nil {
		return err
	}
	if v.GitHub, err = r.github(); err != nil {
		return err
	}
	ref := control.PackageRef{Package: v.Package.PackageID}
	if v.Environment, err = r.Control.Packages.ListVariables(r.ctx, r.caller, ref); err != nil {
		return err
	}
	return r.show("settings", v)
}

func rollBack(r *request) error {
	version, err := strconv.Atoi(r.field("version"))
	if err != nil {
		return domain.Invalid("the version must be a number")
	}
	published, err := r.Control.Packages.Rollback(r.ctx, r.caller, control.Rollback{Package: r.PathValue("package"), Version: version})
	if published.Unchanged {
		return r.finish(err, r.settings()+"#versions", notice("The live version is already the same as version %d.", version))
	}
	return r.finish(err, r.settings()+"#versions", notice("Published version %d again, as version %d. %s",
		version, published.Version, strings.Join(published.Warnings, " ")))
}

func (r *request) packageHost() control.PackageHost {
	return control.PackageHost{Package: r.PathValue("package"), Host: r.field("host")}
}

func allowHost(r *request) error {
	allowed, err := r.Control.Packages.AllowHost(r.ctx, r.caller, r.packageHost())
	uncovered := ""
	if secrets := allowed.UncoveredSecrets; len(secrets) > 0 {
		uncovered = " Secrets that are approved for that host, such as " + secrets[0].Name +
			", do not cover this package until you approve them for it."
	}
	return r.finish(err, r.settings()+"#hosts", notice("The package may now fetch from %s.%s", r.field("host"), uncovered))
}

func denyHost(r *request) error {
	_, err := r.Control.Packages.DenyHost(r.ctx, r.caller, r.packageHost())
	return r.finish(err, r.settings()+"#hosts", notice("Took %s off the list.", r.field("host")))
}

func removePackage(r *request) error {
	removal := control.PackageRemoval{Package: r.PathValue("package"), Force: r.field("force") != ""}
	_, err := r.Control.Packages.Remove(r.ctx, r.caller, removal)
	return r.finish(err, packagesPath, notice("Removed %s.", r.PathValue("package")))
}
