package api

import "github.com/hookwell/hookwell/ingress/control"

// The operations of the API. One is served by being listed in Operations.
var (
	Publish         = operation("package.publish", (*control.Control).Publish).limitedTo(maxPublishBytes)
	ListPackages    = operation("package.list", (*control.Control).ListPackages)
	ShowPackage     = operation("package.show", (*control.Control).ShowPackage)
	RollbackPackage = operation("package.rollback", (*control.Control).RollbackPackage)
	RemovePackage   = operation("package.remove", (*control.Control).RemovePackage)
	AllowHost       = operation("package.allow", (*control.Control).AllowHost)
	DenyHost        = operation("package.deny", (*control.Control).DenyHost)

	SetSecret         = operation("secret.set", (*control.Control).SetSecret)
	GenerateSecret    = operation("secret.generate", (*control.Control).GenerateSecret)
	ListSecrets       = operation("secret.list", (*control.Control).ListSecrets)
	DeleteSecret      = operation("secret.delete", (*control.Control).DeleteSecret)
	ApproveSecretHost = operation("secret.approve", (*control.Control).ApproveSecretHost)
	RevokeSecretHost  = operation("secret.revoke", (*control.Control).RevokeSecretHost)

	ListWebhooks   = operation("webhook.list", (*control.Control).ListWebhooks)
	MintWebhook    = operation("webhook.mint", (*control.Control).MintWebhook)
	RevealWebhook  = operation("webhook.reveal", (*control.Control).RevealWebhook)
	RotateWebhook  = operation("webhook.rotate", (*control.Control).RotateWebhook)
	EnableWebhook  = operation("webhook.enable", (*control.Control).EnableWebhook)
	DisableWebhook = operation("webhook.disable", (*control.Control).DisableWebhook)
	Send           = operation("webhook.send", (*control.Control).Send)

	ApplyWebhook          = operation("webhook.apply", (*control.Control).ApplyWebhook)
	ListIntegrations      = operation("integration.list", (*control.Control).ListIntegrations)
	DisconnectIntegration = operation("integration.disconnect", (*control.Control).DisconnectIntegration)

	ListDeliveries  = operation("delivery.list", (*control.Control).ListDeliveries)
	ShowDelivery    = operation("delivery.show", (*control.Control).ShowDelivery)
	RetryDelivery   = operation("delivery.retry", (*control.Control).RetryDelivery)
	RetryDeliveries = operation("delivery.retry-all", (*control.Control).RetryDeliveries)

	CreateToken = operation("token.create", (*control.Control).CreateToken)
	ListTokens  = operation("token.list", (*control.Control).ListTokens)
	RevokeToken = operation("token.revoke", (*control.Control).RevokeToken)
	ListWorkers = operation("worker.list", (*control.Control).ListWorkers)

	AddUser     = operation("user.add", (*control.Control).AddUser)
	ListUsers   = operation("user.list", (*control.Control).ListUsers)
	SetPassword = operation("user.passwd", (*control.Control).SetPassword)
	InviteUser  = operation("user.invite", (*control.Control).InviteUser)
	RemoveUser  = operation("user.remove", (*control.Control).RemoveUser)

	Backup = stream("backup", "application/gzip", (*control.Control).Backup)
)

// Operations lists every route of the API.
func Operations() []Route {
	return []Route{
		Publish, ListPackages, ShowPackage, RollbackPackage, RemovePackage, AllowHost, DenyHost,

		SetSecret, GenerateSecret, ListSecrets, DeleteSecret, ApproveSecretHost, RevokeSecretHost,

		ListWebhooks, MintWebhook, RevealWebhook, RotateWebhook, EnableWebhook, DisableWebhook, Send,

		ApplyWebhook, ListIntegrations, DisconnectIntegration,

		ListDeliveries, ShowDelivery, RetryDelivery, RetryDeliveries,

		ListEvents, StreamEvents, AuditKey, Checkpoint, ExportLog, DeliveryReceipt, ReplayLog, Rerun, Recordings,

		CreateToken, ListTokens, RevokeToken, ListWorkers,

		AddUser, ListUsers, SetPassword, InviteUser, RemoveUser,

		Backup,
	}
}
