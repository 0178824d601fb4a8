package web

import (
	"context"
	"regexp"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/projections/history"
)

// commandFor returns a command as it works for an account. On the server's machine a bare one acts as the operator, so
// another user's names the server, and then fails unless it has a token.
func commandFor(account *domain.Account, origin, command string) string {
	if account == nil || account.Operator || strings.Contains(command, " --user ") {
		return command
	}
	return command + " --url " + origin
}

// Command returns a command of hookwell's, given without that word, as it works for the reader.
func (v view) Command(words string) string { return commandFor(v.Account, v.Origin, "hookwell "+words) }

// commandInMessage leaves out the commands that only the operator can run.
var commandInMessage = regexp.MustCompile("`hookwell (?:package|webhook|secret|var|token|publish|deliver|storage|failures)[^`]*")

func (r *request) withOwnCommands(message string) string {
	return commandInMessage.ReplaceAllStringFunc(message, func(command string) string {
		return commandFor(r.caller.Account, r.Origin.String(), command)
	})
}

// rejectionAdvice tells the owner what to do about a rejection, as things now are.
type rejectionAdvice struct {
	control.WebhookInfo
	// Secret is nil if the webhook has a secret of its own, or if the one that it names is not set.
	Secret *control.SecretInfo
	// AboutSecret, AboutClock and AboutHeaders sort the reason. SetSince says that the secret has changed since.
	AboutSecret, AboutClock, AboutHeaders, SetSince bool
}

// Advice returns nil unless the delivery failed the verification of a webhook that still has one.
func (v view) Advice(d *history.Delivery) (*rejectionAdvice, error) {
	if d.Outcome != domain.Rejected {
		return nil, nil
	}
	advice := &rejectionAdvice{
		AboutSecret: control.IsAboutSecret(*d.Error), AboutClock: *d.Error == sender.TimestampOutOfTolerance,
		AboutHeaders: *d.Error == sender.MissingHeaders,
	}
	if !advice.AboutSecret && !advice.AboutClock && !advice.AboutHeaders {
		return nil, nil
	}
	found, err := advice.lookUp(v.request.ctx, v.request.Control, v.request.caller, d)
	if !found {
		return nil, err
	}
	return advice, err
}

func (a *rejectionAdvice) lookUp(
	ctx context.Context, c *control.Control, caller control.Caller, d *history.Delivery,
) (found bool, err error) {
	a.WebhookInfo, err = c.Webhooks.Find(ctx, caller, control.WebhookRef{Package: d.PackageID, Webhook: d.WebhookName})
	if domain.CodeOf(err) == domain.CodeNotFound {
		return false, nil
	}
	if err != nil || !a.Verification.Verifies() {
		return false, err
	}
	secrets, err := c.Secrets.List(ctx, caller, control.None{})
	for _, secret := range secrets.Secrets {
		if secret.Name == a.Verification.SecretName {
			a.Secret, a.SetSince = &secret, secret.UpdatedAt.After(d.ReceivedAt)
		}
	}
	return true, err
}

// troubleKind returns what a delivery that shows a trouble stands for. One whose run failed may be queued again.
func troubleKind(d *history.Delivery) domain.Outcome {
	if d.Outcome == domain.Rejected || d.Outcome == domain.RateLimited {
		return d.Outcome
	}
	return domain.Failed
}
