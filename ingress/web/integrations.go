package web

import (
	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

func (r *request) github() (control.IntegrationInfo, error) {
	list, err := r.Control.Integrations.List(r.ctx, r.caller, control.None{})
	for _, integration := range list.Integrations {
		if integration.Name == control.GitHubIntegration {
			return integration, err
		}
	}
	return control.IntegrationInfo{}, err
}

func integrationsPage(r *request) error {
	github, err := r.github()
	if err != nil {
		return err
	}
	return r.show("integrations", map[string]any{
		"GitHub": github, "Callback": r.Origin.String() + callbackPath,
		"TokenSecrets": r.Control.Integrations.TokenSecrets(r.caller, domain.Server),
	})
}

func connectGitHub(r *request) error {
	consent, err := r.Control.Integrations.Begin(r.ctx, r.caller, control.IntegrationStart{Name: control.GitHubIntegration, CallbackURL: r.Origin.String() + callbackPath})
	if err != nil {
		return r.finish(err, integrationsPath, flash{})
	}
	// Not a redirect: form-action would apply to it, and to every one that GitHub's sign-in makes after it.
	r.w.Header().Set("Refresh", "0; url="+consent.URL)
	return r.show("leaving", consent.URL)
}

func completeGitHub(r *request) error {
	info, err := r.Control.Integrations.Complete(r.ctx, r.caller, control.IntegrationCallback{
		Name: control.GitHubIntegration, State: r.FormValue("state"), Code: r.FormValue("code"),
	})
	return r.finish(err, integrationsPath, notice("Connected GitHub as %s.", info.Login))
}

func disconnectGitHub(r *request) error {
	_, err := r.Control.Integrations.Disconnect(r.ctx, r.caller, control.IntegrationRef{Name: control.GitHubIntegration})
	return r.finish(err, integrationsPath, notice("Disconnected GitHub."))
}
