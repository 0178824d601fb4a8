package domain

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// permit is a set of those who may cause an event.
type permit uint16

const (
	byServer permit = 1 << iota // with no actor
	byAgent                     // and whoever may do more
	byOwner                     // and the operator, in their own account
	byOperator
	onOthers // the operator may, in any account
	byPerson // only in the pages
	atLink
	byListener
	byAuditor // if the account is the operator's
)

// permitOf says who may cause an event, by the catalog as it was before it.
func (c *Catalog) permitOf(e *Event) permit {
	switch d := e.Data.(type) {
	case *AccountCreated:
		if c.Accounts.Count("") == 0 {
			return byServer | onOthers
		}
		if d.Operator {
			return 0
		}
		return onOthers
	case *AccountRemoved, *QuotaSet:
		return onOthers
	case *BackupRequested:
		return byOperator
	case *LogExported:
		return byOperator | byAuditor
	case *BackupRestored, *LossAccepted, *SignInsFailed:
		return byServer
	case *SetupLinkIssued:
		return onOthers | byServer // The server records one that format 1 issued.
	case *PasswordSet:
		return onOthers | byPerson | atLink
	case *SignedIn:
		return byPerson | atLink
	case *SignedOut:
		return byPerson
	case *TokenCreated:
		if d.Kind == WorkerToken {
			return byOperator
		}
		return byOwner
	case *TokenRevoked, *SecretDeleted, *PackageRemoved, *IntegrationDisconnected:
		return byOwner | onOthers // Removing an account removes all that it has.
	case *SecretSet:
		if c.Mints.ByID(d.Name) != nil {
			return byServer | byAgent // A webhook's own secret comes from minting it, or from its sender's handshake.
		}
		return byAgentIf(d.ByAgent)
	case *PackagePublished:
		return byAgentIf(d.ByAgent)
	case *SecretApproved:
		if secret := c.Secrets.Named(e.Account, d.Name); secret != nil && len(secret.UnscopedHosts) > 0 {
			return byServer | byOwner // The server replaces the approvals of format 1.
		}
		return byOwner
	case *SecretHostRevoked:
		return byAgent
	case *SecretConcealed:
		return byAgent | onOthers
	case *VariableSet:
		return byAgentIf(!c.hasExposures(d.Package))
	case *VariableDeleted:
		return byAgentIf(!c.hasExposures(d.Package))
	case *HostAllowed:
		if NamesAnAddress(d.Host) {
			return onOthers
		}
		return byOwner | onOthers
	case *HostDenied:
		return byOwner | onOthers
	case *SecretHostApproved, *SecretExposed, *URLRevealed, *IntegrationConnected,
		*StorageSet, *StorageDeleted, *BodiesSearched, *BodyRead, *DeliveryErased:
		return byOwner
	case *ListenerConnected:
		if token := c.Tokens.ByID(e.Actor); token != nil && token.TokenScope == (TokenScope{d.Package, d.Webhook}) {
			return byOwner | byListener
		}
		return byOwner
	case *WebhookMinted, *URLRotated, *WebhookEnabled, *WebhookDisabled, *ApplyStarted:
		return byAgent
	case *ApplyFinished, *RedeliveryAsked, *RedeliveryRefused, *DeliveryReceived:
		return byServer | byAgent
	}
	// The rest are about deliveries, whose own rules say which of them need an actor.
	return byServer | byOwner
}

func byAgentIf(agentMay bool) permit {
	if agentMay {
		return byAgent
	}
	return byOwner
}

func (c *Catalog) hasExposures(id string) bool {
	pkg := c.Packages.ByID(id)
	return pkg != nil && len(pkg.Exposed) > 0
}

// NamesAnAddress reports whether a host is an IP address or localhost, which only the operator may allow.
func NamesAnAddress(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	_, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil || host == "localhost"
}

// ErrNoSuchActor is the error of CheckAuthority for an actor that the catalog does not have.
var ErrNoSuchActor = errors.New("who did not exist, or had been revoked or removed")

// CheckAuthority returns why an event's actor could not have caused it, by the catalog as it was before it. The error's
// words follow the actor's name.
func (c *Catalog) CheckAuthority(e *Event) error {
	needed := c.permitOf(e)
	if e.Actor == "" {
		if needed&byServer == 0 || e.By != nil {
			return errors.New("which cannot do that unasked")
		}
		return nil
	}
	if c.Accounts.Count("") == 0 && needed&byServer != 0 {
		return nil // Before the first account there is nobody to name.
	}
	actor, person := c.Identify(e.Account, c.askerOf(e, needed))
	if person == nil || actor != e.Actor {
		return ErrNoSuchActor
	}
	if e.By != nil && *e.By != *person {
		return fmt.Errorf("but that was %s", DescribeActor(actor, person))
	}
	if c.permitsOf(actor, c.Accounts.ByID(person.Account), e.Account)&needed == 0 {
		return errors.New("who had no authority for that")
	}
	return nil
}

// askerOf undoes Identify.
func (c *Catalog) askerOf(e *Event, needed permit) string {
	switch {
	case e.Actor != WebActor:
		return e.Actor
	case e.By != nil:
		return e.By.Account
	case needed&onOthers != 0 && c.Operator() != nil:
		return c.Operator().ID // Format 1 does not say who was signed in, and the operator could have been.
	}
	return e.Account
}

// permitsOf returns all that a person is, as one actor, in an account.
func (c *Catalog) permitsOf(actor string, person *Account, account string) (held permit) {
	kind, isOwn := OwnerToken, person.ID == account
	if token := c.Tokens.ByID(actor); token != nil {
		kind = token.Kind
	}
	switch {
	case actor == LinkActor:
		return atLink
	case kind == AgentToken && isOwn:
		return byAgent
	case kind == AuditorToken && isOwn && person.Operator:
		return byAuditor
	case kind == ListenToken && isOwn:
		return byListener
	case kind != OwnerToken:
		return 0
	}
	if isOwn || actor == LocalActor {
		held |= byOwner | byAgent
	}
	if isOwn && actor == WebActor {
		held |= byPerson
	}
	if person.Operator {
		if held |= onOthers; isOwn {
			held |= byOperator
		}
	}
	return held
}
