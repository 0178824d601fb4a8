package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain"
)

// PackageOf returns the id of the package that an event's line is about, if any.
func PackageOf(line []byte) string { return gjson.GetBytes(line, "data.package").Str }

// Summary says in plain words what an event records. pkg is the name to use for its package.
func Summary(e *domain.Event, pkg string, ids domain.Epochs) string {
	subject := pkg
	if target, is := domain.TargetOf(e.Data); is {
		if subject += "/" + target.Webhook; target.Destination != "" {
			subject = "the destination " + target.Destination + " of " + subject
		}
	}
	if delivery, is := domain.DeliveryOf(e); is {
		return deliverySummary(e, ids, ids.DeliveryID(delivery), subject) + effectsSummary(domain.EffectsOf(e.Data))
	}
	switch d := e.Data.(type) {
	case *domain.AccountCreated:
		return "Created the account " + d.Name
	case *domain.AccountRemoved:
		return "Removed the account " + d.Name
	case *domain.BackupRequested:
		return "Asked for a backup"
	case *domain.LossAccepted:
		return fmt.Sprintf("Went on from event %d of a damaged log, which had %d", e.Position-1, d.LastKnown)
	case *domain.BackupRestored:
		return fmt.Sprintf("Restored a backup of %d events, and lost any that had followed them", e.Position-1)
	case *domain.LogExported:
		return fmt.Sprintf("Exported the log from event %d", d.From)
	case *domain.SetupLinkIssued:
		if d.SignIn {
			return "Made a sign-in link for " + d.Name
		}
		return "Made a set-up link for " + d.Name
	case *domain.SignedIn:
		return strings.TrimSuffix("Signed in from "+d.Address, " from ")
	case *domain.SignedOut:
		return "Signed out"
	case *domain.SignInsFailed:
		failed := "Refused " + english.Plural(d.Count, "sign-in", "")
		if d.NoSuchUser {
			failed += " for no known user"
		}
		return failed + listed(" from ", d.Addresses)
	case *domain.PasswordSet:
		return "Set the password"
	case *domain.QuotaSet:
		if d.Bytes == 0 {
			return "Set the disk quota back to a share of the disk"
		}
		return "Set the disk quota to " + humanize.IBytes(uint64(d.Bytes))
	case *domain.TokenCreated:
		return strings.TrimSuffix(fmt.Sprintf("Created the %s token %s, named %s", d.Kind, d.Token, d.Name), ", named ")
	case *domain.TokenRevoked:
		return "Revoked the token " + d.Token
	case *domain.SecretSet:
		if d.Generated {
			return "Generated the secret " + d.Name + overlap("value", d.PreviousUntil)
		}
		return "Set the secret " + d.Name + overlap("value", d.PreviousUntil)
	case *domain.SecretDeleted:
		return "Deleted the secret " + d.Name
	case *domain.SecretHostApproved:
		return fmt.Sprintf("Approved the secret %s for %s", d.Name, d.Host)
	case *domain.SecretApproved:
		return fmt.Sprintf("Approved the secret %s for %s, in %s%s", d.Name, d.Host, listed("", d.Places), listed(", from ", d.Packages))
	case *domain.SecretHostRevoked:
		return fmt.Sprintf("Revoked the secret %s for %s%s", d.Name, d.Host, listed(", from ", d.Packages))
	case *domain.SecretExposed:
		return fmt.Sprintf("Exposed the secret %s to %s", d.Name, subject)
	case *domain.SecretConcealed:
		return fmt.Sprintf("Concealed the secret %s from %s", d.Name, subject)
	case *domain.VariableSet:
		return fmt.Sprintf("Set the variable %s of %s", d.Name, subject)
	case *domain.StorageSet:
		return fmt.Sprintf("Set a key in the storage of %s, to %d bytes", subject, d.Bytes)
	case *domain.StorageDeleted:
		return "Deleted a key from the storage of " + subject
	case *domain.BodiesSearched:
		return fmt.Sprintf("Searched kept bodies for a text, and found it in %d of %d", d.Matches, d.Bodies)
	case *domain.VariableDeleted:
		return fmt.Sprintf("Deleted the variable %s of %s", d.Name, subject)
	case *domain.PackagePublished:
		if d.RollbackTo != 0 {
			return fmt.Sprintf("Rolled %s back to version %d, as version %d", d.KodyID, d.RollbackTo, d.Version)
		}
		return fmt.Sprintf("Published version %d of %s%s", d.Version, d.KodyID, d.From())
	case *domain.PackageRemoved:
		return "Removed the package " + subject
	case *domain.HostAllowed:
		return fmt.Sprintf("Allowed %s to fetch from %s", subject, d.Host)
	case *domain.HostDenied:
		return fmt.Sprintf("Stopped %s fetching from %s", subject, d.Host)
	case *domain.WebhookMinted:
		return "Minted " + subject
	case *domain.URLRevealed:
		return "Revealed the URL of " + subject
	case *domain.URLRotated:
		return "Rotated the URL of " + subject + overlap("URL", d.PreviousUntil)
	case *domain.WebhookEnabled:
		return "Enabled " + subject
	case *domain.WebhookDisabled:
		return "Disabled " + subject
	case *domain.ListenerConnected:
		return "Began to listen to " + subject
	case *domain.IntegrationConnected:
		return fmt.Sprintf("Connected %s as %s", d.Name, d.Login)
	case *domain.IntegrationDisconnected:
		return "Disconnected " + d.Name
	case *domain.ApplyStarted:
		started := fmt.Sprintf("Began to apply %s to %s at %s", subject, d.Repository, d.Host)
		return strings.TrimSuffix(started+", with the signing secret "+d.HookSecret, ", with the signing secret ")
	case *domain.ApplyFinished:
		if d.RemoteID == "" {
			return strings.TrimSuffix(fmt.Sprintf("Could not apply %s to %s: status %d", subject, d.Repository, d.HTTPStatus), ": status 0")
		}
		return fmt.Sprintf("Applied %s to %s, as its hook %s", subject, d.Repository, d.RemoteID)
	case *domain.RedeliveryAsked:
		return fmt.Sprintf("Asked GitHub to redeliver its delivery %s from %s to %s", d.RemoteDelivery, d.Repository, subject)
	case *domain.RedeliveryRefused:
		return fmt.Sprintf("GitHub would not redeliver its delivery %s to %s: status %d", d.RemoteDelivery, subject, d.HTTPStatus)
	}
	return e.Type()
}

// listed returns the items after a lead, or nothing if there are none.
func listed[T ~string](lead string, items []T) string {
	var text strings.Builder
	for _, item := range items {
		text.WriteString(lead + string(item))
		lead = " and "
	}
	return text.String()
}

func overlap(what string, until time.Time) string {
	if until.IsZero() {
		return ""
	}
	return fmt.Sprintf("; the previous %s may work until %s", what, until.Format(time.RFC3339))
}

func deliverySummary(e *domain.Event, ids domain.Epochs, id, webhook string) string {
	switch d := e.Data.(type) {
	case *domain.DeliveryReceived:
		accepted := fmt.Sprintf("Accepted %s for %s, %d bytes", id, webhook, d.Bytes)
		if d.SecretRevision != 0 {
			accepted += fmt.Sprintf(", verified by the secret of event %d", d.SecretRevision)
		}
		switch {
		case d.Source.IsInternal():
			return internalSummary(d, ids, id, webhook)
		case d.Source == domain.FromForward:
			return fmt.Sprintf("Queued %s for %s, as a forward of %s", id, webhook, ids.DeliveryID(d.CausedBy))
		case d.Mismatch:
			return accepted + ", which reuses the key of " + ids.DeliveryID(d.DuplicateOf) + " with another payload"
		case d.DuplicateOf != 0:
			return accepted + ", which repeats " + ids.DeliveryID(d.DuplicateOf)
		case d.OverLimit:
			return accepted + ", over the rate limit"
		}
		return accepted
	case *domain.DeliveryRejected:
		return fmt.Sprintf("Rejected %s for %s with %d: %s", id, webhook, d.Status, d.Reason)
	case *domain.DeliveriesThrottled:
		return fmt.Sprintf("Refused %d over the rate limit of %s", d.Added, webhook)
	case *domain.HandshakeAnswered:
		return "Answered a handshake for " + webhook
	case *domain.DeliveryDismissed:
		return fmt.Sprintf("Dismissed %s for %s, which was %s", id, webhook, d.From)
	case *domain.BodyRead:
		return fmt.Sprintf("Read the body of %s for %s", id, webhook)
	case *domain.DeliveryErased:
		return fmt.Sprintf("Erased %s for %s", id, webhook)
	case *domain.RunInterrupted:
		return fmt.Sprintf("Attempt %d of %s for %s was interrupted", d.Attempt, id, webhook)
	case *domain.DeliveryRequeued:
		if d.From == domain.Waiting {
			return fmt.Sprintf("Ended the wait of %s for %s, on version %d", id, webhook, d.Version)
		}
		if d.Manual {
			return fmt.Sprintf("Retried %s for %s, on version %d", id, webhook, d.Version)
		}
		return fmt.Sprintf("Queued attempt %d of %s for %s", d.Attempt, id, webhook)
	case *domain.RunFinished:
		run := fmt.Sprintf("Attempt %d of %s for %s", d.Attempt, id, webhook)
		switch {
		case d.Failure == "":
			return run + " succeeded"
		case d.RetryAt.IsZero():
			return run + " failed: " + string(d.Failure)
		}
		return fmt.Sprintf("%s failed: %s; the next is due at %s", run, d.Failure, d.RetryAt.Format(time.RFC3339))
	}
	return e.Type()
}

func effectsSummary(effects *domain.Effects) string {
	if effects == nil {
		return ""
	}
	var reached []string
	for _, host := range slices.Sorted(maps.Keys(effects.Hosts)) {
		reached = append(reached, fmt.Sprintf("%s %d×", host, effects.Hosts[host]))
	}
	text := listed("; reached ", reached)
	for _, secret := range effects.Secrets {
		named := fmt.Sprintf("%s (revision %d)", secret.Name, secret.Revision)
		if text += listed("; sent "+named+" to ", secret.Hosts); secret.Exposed {
			text += "; held " + named
		}
		if secret.Signed {
			text += "; signed with " + named
		}
	}
	return text
}

func internalSummary(d *domain.DeliveryReceived, ids domain.Epochs, id, name string) string {
	summary := fmt.Sprintf("Created %s for %s", id, name)
	if d.CausedBy != 0 {
		summary += ", as a follow-up of " + ids.DeliveryID(d.CausedBy)
	}
	if !d.RunAt.IsZero() {
		summary += ", due at " + d.RunAt.Format(time.RFC3339)
	}
	return summary
}
