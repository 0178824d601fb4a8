package audit

import (
	"slices"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/sender"
)

// requestTime is how long after a link or a secret's value has expired a request that it let in may reach the log.
const requestTime = time.Minute

// deletionTime is the same for a secret that was deleted, in format 1, whose writer did not look at it again.
const deletionTime = 5 * time.Second

type secretName struct{ account, name string }

// noteDeletion remembers when a secret went, for as long as the log is in format 1.
func (c *checker) noteDeletion(e *domain.Event) {
	if d, is := e.Data.(*domain.SecretDeleted); is && !c.authority.named {
		c.deletedSecrets[secretName{e.Account, d.Name}] = e.Time
	}
}

// checkSecret sees that a delivery to a webhook that verifies with a secret had that secret.
func (c *checker) checkSecret(e *domain.Event, d *domain.DeliveryReceived, mint *domain.Mint, verifier *sender.Sender) {
	id := c.id(e.Position)
	if !verifier.VerifiesWithSecret() {
		if d.SecretRevision != 0 {
			c.violate(RuleSecret, e.Position, "%s names a signing secret, and its webhook verifies with none", id)
		}
		return
	}
	name := mint.SecretName(verifier.SecretName())
	secret := c.catalog.Secrets.Named(e.Account, name)
	if secret == nil && verifier.LearnsSecret() {
		secret = c.catalog.Secrets.Named(e.Account, mint.SecretName(sender.OwnSecret))
	}
	isFormat1 := d.Digest != "" && !c.authority.named
	switch {
	case secret == nil:
		if !isFormat1 || e.Time.Sub(c.deletedSecrets[secretName{e.Account, name}]) > deletionTime {
			c.violate(RuleSecret, e.Position, "%s was accepted while its signing secret, %.200s, was not set", id, name)
		}
	case isFormat1:
	case !slices.Contains(secret.ValidRevisions(e.Time.Add(-requestTime)), d.SecretRevision):
		c.violate(RuleSecret, e.Position, "%s was not verified by a value that %.200s had at the time", id, secret.Name)
	}
}
