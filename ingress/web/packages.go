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

// section returns the address of a part of the settings, with the same cards as the form's page had.
func (r *request) section(id string) string { return r.back(r.settings()) + "#" + id }

func goToSettings(r *request) error { return r.redirect(r.settings()) }

func packagesPage(r *request) error {
	list, err := r.Control.Packages.List(r.ctx, r.caller, control.None{})
	if err != nil {
		return err
	}
	return r.show("packages", pageOf(r, list.Packages))
}

// webhookList is a page of webhooks, with how many the search has found and how many of those need their owner.
type webhookList struct {
	paged[control.WebhookStatus]
	Found, Troubled int
}

func (r *request) browseWebhooks(query control.WebhookQuery) (webhookList, error) {
	query.Page, query.Search, query.Troubled = r.pageNumber(), r.FormValue("search"), r.FormValue("show") == "troubled"
	page, err := r.Control.Webhooks.Browse(r.ctx, r.caller, query)
	items := paged[control.WebhookStatus]{page.Webhooks, pager{page.Page, query.PageSize, page.Total}}
	return webhookList{items, page.Found, page.Troubled}, err
}

func webhooksPage(r *request) error {
	webhooks, err := r.browseWebhooks(control.WebhookQuery{PageSize: control.DefaultPageSize, TroublesFirst: true})
	if err != nil {
		return err
	}
	return r.show("webhooks", webhooks)
}

type settingsView struct {
	Package  control.PackageDetail
	Webhooks webhookList
	GitHub   control.IntegrationInfo
	// TokenSecrets can authorise an apply in place of the integration.
	TokenSecrets []string
	Environment  control.Variables
	// Destinations are by webhook.
	Destinations map[string][]control.DestinationInfo
	// RollbackHarms are by version.
	RollbackHarms map[int]control.Harms
}

func settingsPage(r *request) (err error) {
	var v settingsView
	if v.Package, err = r.Control.Packages.Show(r.ctx, r.caller, control.PackageRef{Package: r.PathValue("package")}); err != nil {
		return err
	}
	if v.Webhooks, err = r.browseWebhooks(control.WebhookQuery{
		Package: v.Package.PackageID, Around: strings.ToLower(strings.TrimSpace(r.FormValue("webhook"))), PageSize: cardsPerPage,
	}); err != nil {
		return err
	}
	v.Destinations = map[string][]control.DestinationInfo{}
	for _, webhook := range v.Webhooks.Items {
		ref := control.WebhookRef{Package: v.Package.PackageID, Webhook: webhook.Name}
		listed, err := r.Control.Webhooks.Destinations(r.ctx, r.caller, ref)
		if err != nil {
			return err
		}
		v.Destinations[webhook.Name] = listed.Destinations
	}
	var versions []int
	for _, version := range v.Package.Versions[1:] {
		versions = append(versions, version.Version)
	}
	if v.RollbackHarms, err = r.Control.Packages.RollbackHarms(r.caller, v.Package.PackageID, versions...); err != nil {
		return err
	}
	v.TokenSecrets = r.Control.Integrations.TokenSecrets(r.caller, v.Package.PackageID)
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
	rollback := control.Rollback{Package: r.PathValue("package"), Version: version}
	if err := r.consent(control.Plan{Rollback: &rollback}); err != nil {
		return r.refuse(err, r.back(r.settings()))
	}
	published, err := r.Control.Packages.Rollback(r.ctx, r.caller, rollback)
	if published.Unchanged {
		return r.finish(err, r.section("versions"), notice("The live version is already the same as version %d.", version))
	}
	return r.finish(err, r.section("versions"), notice("Published version %d again, as version %d. %s",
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
	return r.finish(err, r.section("hosts"), notice("The package may now fetch from %s.%s", r.field("host"), uncovered))
}

func allowHostForUser(r *request) error {
	in := control.PackageHost{User: r.field("name"), Package: r.field("package"), Host: r.field("host")}
	_, err := r.Control.Packages.AllowHost(r.ctx, r.caller, in)
	return r.finish(err, r.back(usersPath), notice("The package %s of %s may now fetch from %s.", in.Package, in.User, in.Host))
}

func denyHost(r *request) error {
	_, err := r.Control.Packages.DenyHost(r.ctx, r.caller, r.packageHost())
	return r.finish(err, r.section("hosts"), notice("Took %s off the list.", r.field("host")))
}

func removePackage(r *request) error {
	removal := control.PackageRemoval{Package: r.PathValue("package"), Force: r.field("force") != ""}
	_, err := r.Control.Packages.Remove(r.ctx, r.caller, removal)
	return r.finish(err, packagesPath, notice("Removed %s.", r.PathValue("package")))
}
