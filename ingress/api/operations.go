package api

import (
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/ingress/control"
)

// The operations of the API. One is served by being listed in Operations.
var (
	Publish         = operation("package.publish", packages, (*control.PackageService).Publish).limitedTo(maxPublishBytes)
	ListPackages    = operation("package.list", packages, (*control.PackageService).List)
	ShowPackage     = operation("package.show", packages, (*control.PackageService).Show)
	DownloadPackage = sequence("package.download", packages, (*control.PackageService).Download)
	RollbackPackage = operation("package.rollback", packages, (*control.PackageService).Rollback)
	RemovePackage   = operation("package.remove", packages, (*control.PackageService).Remove)
	AllowHost       = operation("package.allow", packages, (*control.PackageService).AllowHost)
	DenyHost        = operation("package.deny", packages, (*control.PackageService).DenyHost)

	SetSecret         = operation("secret.set", secrets, (*control.SecretService).Set)
	GenerateSecret    = operation("secret.generate", secrets, (*control.SecretService).Generate)
	ListSecrets       = operation("secret.list", secrets, (*control.SecretService).List)
	DeleteSecret      = operation("secret.delete", secrets, (*control.SecretService).Delete)
	ApproveSecretHost = operation("secret.approve", secrets, (*control.SecretService).Approve)
	RevokeSecretHost  = operation("secret.revoke", secrets, (*control.SecretService).Revoke)
	ExposeSecret      = operation("secret.expose", secrets, (*control.SecretService).Expose)
	ConcealSecret     = operation("secret.conceal", secrets, (*control.SecretService).Conceal)

	SetVariable    = operation("var.set", packages, (*control.PackageService).SetVariable)
	ListVariables  = operation("var.list", packages, (*control.PackageService).ListVariables)
	DeleteVariable = operation("var.delete", packages, (*control.PackageService).DeleteVariable)

	ListStorage   = operation("storage.list", packages, (*control.PackageService).ListStorage)
	GetStorage    = operation("storage.get", packages, (*control.PackageService).GetStorage)
	SetStorage    = operation("storage.set", packages, (*control.PackageService).SetStorage)
	DeleteStorage = operation("storage.delete", packages, (*control.PackageService).DeleteStorage)

	ListJobs    = operation("job.list", packages, (*control.PackageService).ListJobs)
	RunJob      = operation("job.run", packages, (*control.PackageService).RunJob)
	ListWaiting = operation("delivery.list-waiting", deliveries, (*control.DeliveryService).ListWaiting)

	ListWebhooks   = operation("webhook.list", webhooks, (*control.WebhookService).List)
	MintWebhook    = operation("webhook.mint", webhooks, (*control.WebhookService).Mint)
	RevealWebhook  = operation("webhook.reveal", webhooks, (*control.WebhookService).Reveal)
	RotateWebhook  = operation("webhook.rotate", webhooks, (*control.WebhookService).Rotate)
	EnableWebhook  = operation("webhook.enable", webhooks, (*control.WebhookService).Enable)
	DisableWebhook = operation("webhook.disable", webhooks, (*control.WebhookService).Disable)
	Send           = operation("webhook.send", webhooks, (*control.WebhookService).Send).limitedTo(2 * manifest.LargestBodyBytes)

	ApplyWebhook          = operation("webhook.apply", integrations, (*control.IntegrationService).Apply)
	CatchUpWebhook        = operation("webhook.catch-up", catchUp, (*control.CatchUpService).Now)
	ListIntegrations      = operation("integration.list", integrations, (*control.IntegrationService).List)
	DisconnectIntegration = operation("integration.disconnect", integrations, (*control.IntegrationService).Disconnect)

	ListDeliveries    = operation("delivery.list", deliveries, (*control.DeliveryService).List)
	SearchDeliveries  = operation("delivery.search", deliveries, (*control.DeliveryService).Search)
	ListFailures      = operation("delivery.failures", deliveries, (*control.DeliveryService).Failures)
	DeliveryResult    = operation("delivery.result", deliveries, (*control.DeliveryService).Result)
	ShowDelivery      = operation("delivery.show", deliveries, (*control.DeliveryService).Show)
	DeliveryRequest   = operation("delivery.request", deliveries, (*control.DeliveryService).Request)
	RetryDelivery     = operation("delivery.retry", deliveries, (*control.DeliveryService).Retry)
	RetryDeliveries   = operation("delivery.retry-all", deliveries, (*control.DeliveryService).RetryAll)
	DismissDelivery   = operation("delivery.dismiss", deliveries, (*control.DeliveryService).Dismiss)
	DismissDeliveries = operation("delivery.dismiss-all", deliveries, (*control.DeliveryService).DismissAll)
	WatchDeliveries   = sequence("delivery.watch", deliveries, (*control.DeliveryService).Watch)

	CreateToken = operation("token.create", tokens, (*control.TokenService).Create)
	ListTokens  = operation("token.list", tokens, (*control.TokenService).List)
	RevokeToken = operation("token.revoke", tokens, (*control.TokenService).Revoke)
	ListWorkers = operation("worker.list", server, (*control.ServerService).Workers)

	AddUser     = operation("user.add", users, (*control.UserService).Add)
	ListUsers   = operation("user.list", users, (*control.UserService).List)
	SetQuota    = operation("user.quota", users, (*control.UserService).SetQuota)
	SetPassword = operation("user.passwd", logins, (*control.LoginService).SetPassword)
	InviteUser  = operation("user.invite", logins, (*control.LoginService).Invite)
	RemoveUser  = operation("user.remove", users, (*control.UserService).Remove)

	Backup  = stream("backup", "application/gzip", server, (*control.ServerService).Backup)
	Rebuild = operation("rebuild", server, (*control.ServerService).Rebuild)
)

// Operations lists every route of the API.
func Operations() []Route {
	return []Route{
		Publish, ListPackages, ShowPackage, DownloadPackage, RollbackPackage, RemovePackage, AllowHost, DenyHost,

		SetSecret, GenerateSecret, ListSecrets, DeleteSecret, ApproveSecretHost, RevokeSecretHost,
		ExposeSecret, ConcealSecret, SetVariable, ListVariables, DeleteVariable,
		ListStorage, GetStorage, SetStorage, DeleteStorage,

		ListJobs, RunJob, ListWaiting,

		ListWebhooks, MintWebhook, RevealWebhook, RotateWebhook, EnableWebhook, DisableWebhook, Send,

		ApplyWebhook, CatchUpWebhook, ListIntegrations, DisconnectIntegration,

		SearchDeliveries, ListFailures, DeliveryResult,
		ListDeliveries, ShowDelivery, RetryDelivery, RetryDeliveries, DismissDelivery, DismissDeliveries, WatchDeliveries,
		DeliveryRequest, EraseDelivery, EraseDeliveries,

		ListEvents, StreamEvents, AuditKey, Checkpoint, ExportLog, DeliveryReceipt, ReplayLog, Rerun, Recordings,

		ListDestinations, Listen, AnswerListen,

		CreateToken, ListTokens, RevokeToken, ListWorkers,

		AddUser, ListUsers, SetQuota, SetPassword, InviteUser, RemoveUser,

		ListHarms,

		Backup, Rebuild,
	}
}

func users(c *control.Control) *control.UserService               { return c.Users }
func logins(c *control.Control) *control.LoginService             { return c.Logins }
func tokens(c *control.Control) *control.TokenService             { return c.Tokens }
func packages(c *control.Control) *control.PackageService         { return c.Packages }
func secrets(c *control.Control) *control.SecretService           { return c.Secrets }
func webhooks(c *control.Control) *control.WebhookService         { return c.Webhooks }
func integrations(c *control.Control) *control.IntegrationService { return c.Integrations }
func catchUp(c *control.Control) *control.CatchUpService          { return c.CatchUp }
func deliveries(c *control.Control) *control.DeliveryService      { return c.Deliveries }
func audit(c *control.Control) *control.AuditService              { return c.Audit }
func server(c *control.Control) *control.ServerService            { return c.Server }
