package web

import (
	"net/http"

	"github.com/hookwell/hookwell/ingress/control"
)

const (
	homePath         = "/account/activity"
	loginPath        = "/login"
	logoutPath       = "/logout"
	packagesPath     = "/account/packages"
	secretsPath      = "/account/secrets"
	tokensPath       = "/account/tokens"
	integrationsPath = "/account/integrations"
	callbackPath     = integrationsPath + "/github/callback"
	usersPath        = "/account/users"
	passwordPath     = "/account/password"

	packageRoute = "/@{user}/{package}"
	webhookRoute = packageRoute + "/webhooks/{webhook}"
)

// Route is a page or the target of a form.
type Route struct {
	Method, Path string
	// Public routes need no session.
	Public bool
	handle func(*request) error
	// changesSession is true of a form that starts or ends a session.
	changesSession bool
	// secretFields are not kept when the form is refused.
	secretFields []string
}

func get(path string, handle func(*request) error) Route {
	return Route{Method: http.MethodGet, Path: path, handle: handle}
}

func post(path string, handle func(*request) error) Route {
	return Route{Method: http.MethodPost, Path: path, handle: handle}
}

func (r Route) public() Route {
	r.Public = true
	return r
}

func (r Route) changingSession() Route {
	r.changesSession = true
	return r
}

func (r Route) secret(fields ...string) Route {
	r.secretFields = fields
	return r
}

// Routes lists all that is served but the static files.
func Routes() []Route {
	return []Route{
		get(loginPath, loginPage).public(),
		post(loginPath, signIn).public().changingSession(),
		get(control.SetupPath+"{token}", setupPage).public(),
		post(control.SetupPath+"{token}", setUp).public().changingSession(),
		post(logoutPath, signOut).changingSession(),
		get(passwordPath, passwordPage),
		post(passwordPath, changePassword).changingSession().secret("current", "password", "again"),

		get("/{$}", goHome),
		get("/account", goHome),
		get(homePath, activityPage),
		get(homePath+"/{delivery}", deliveryPage),
		post(homePath+"/{delivery}/retry", retryDelivery),
		post(homePath+"/{delivery}/dismiss", dismissDelivery),
		post(homePath+"/{delivery}/erase", eraseDelivery),
		get(failuresPath, failuresPage),
		post(failuresPath+"/retry", retryFailures),
		post(failuresPath+"/dismiss", dismissFailures),
		get("/account/changes", awaitChange),
		get("/account/audit", auditPage),

		get("/account/webhooks", webhooksPage),
		get(jobsPath, jobsPage),
		post(packageRoute+"/jobs/run", runJob),
		get(packagesPath, packagesPage),
		get(packageRoute, goToSettings),
		get(packageRoute+"/settings", settingsPage),
		post(packageRoute+"/rollback", rollBack),
		post(packageRoute+"/hosts/allow", allowHost),
		post(packageRoute+"/hosts/deny", denyHost),
		post(packageRoute+"/variables", setVariable),
		post(packageRoute+"/variables/delete", deleteVariable),
		post(packageRoute+"/secrets/expose", exposeSecret),
		post(packageRoute+"/secrets/conceal", concealSecret),
		get(packageRoute+"/storage", storagePage),
		get(packageRoute+"/storage/value", storedValuePage),
		post(packageRoute+"/storage/set", setStoredValue),
		post(packageRoute+"/storage/delete", deleteStoredValue),
		post(packageRoute+"/remove", removePackage),
		post(webhookRoute+"/mint", mintWebhook),
		post(webhookRoute+"/reveal", revealWebhook),
		post(webhookRoute+"/rotate", rotateWebhook),
		post(webhookRoute+"/enable", enableWebhook),
		post(webhookRoute+"/send", sendTest),
		post(webhookRoute+"/disable", disableWebhook),
		post(webhookRoute+"/apply", applyWebhook),

		get(secretsPath, secretsPage),
		post(secretsPath, setSecret).secret("value"),
		post(secretsPath+"/generate", generateSecret).secret("value"),
		post(secretsPath+"/delete", deleteSecret),
		post(secretsPath+"/approve", approveSecretHost),
		post(secretsPath+"/revoke", revokeSecretHost),

		get(tokensPath, tokensPage),
		post(tokensPath, createToken),
		post(tokensPath+"/revoke", revokeToken),

		get(integrationsPath, integrationsPage),
		post(integrationsPath+"/github/connect", connectGitHub),
		get(callbackPath, completeGitHub),
		post(integrationsPath+"/github/disconnect", disconnectGitHub),

		get(usersPath, usersPage),
		post(usersPath, addUser),
		post(usersPath+"/invite", inviteUser),
		post(usersPath+"/quota", setQuota),
		post(usersPath+"/allow-host", allowHostForUser),
		post(usersPath+"/remove", removeUser),
		get("/account/workers", workersPage),
	}
}
