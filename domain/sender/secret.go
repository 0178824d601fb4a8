package sender

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
)

// secretSource says who makes a sender's secret.
type secretSource int

const (
	fromSender    secretSource = iota // the owner copies it, so the manifest must name it
	fromOwner                         // any will do, so minting can make one
	fromHandshake                     // it is the challenge of the sender's handshake
	fromNobody                        // there is none
)

// ownUser is the user of basic authentication with a secret that minting made.
const ownUser = "hookwell"

// SecretName names the secret that verifies requests. It is OwnSecret when the manifest names none.
func (s *Sender) SecretName() string { return s.secretName }

// NeedsSecret reports whether a secret verifies requests or handshakes.
func (s *Sender) NeedsSecret() bool { return s.broken == nil && s.secretFrom != fromNobody }

// VerifiesWithSecret reports whether a delivery is accepted only if a secret verifies it.
func (s *Sender) VerifiesWithSecret() bool { return s.NeedsSecret() && len(s.schemes) > 0 }

// MintsSecret reports whether minting must make the webhook's OwnSecret.
func (s *Sender) MintsSecret() bool { return s.secretFrom == fromOwner && s.secretName == OwnSecret }

// LearnsSecret reports whether a handshake brings the webhook's OwnSecret.
func (s *Sender) LearnsSecret() bool { return s.secretFrom == fromHandshake }

// SecretValues returns the values that verify a request, as its sender is to have them, the current one first.
func (s *Sender) SecretValues(secrets Secrets) ([][]byte, *Rejection) {
	if !s.NeedsSecret() {
		return nil, nil
	}
	values := secrets(s.secretName)
	if len(values) == 0 && s.LearnsSecret() {
		if values = secrets(OwnSecret); len(values) == 0 {
			return nil, reject(MissingSecret, "the sender has not yet made the handshake that brings its secret")
		}
	}
	if len(values) == 0 {
		return nil, secretNotSet(s.secretName)
	}
	if s.WantsBasic() && s.secretName == OwnSecret {
		values = slices.Clone(values)
		for i, password := range values {
			if !bytes.Contains(password, []byte(":")) {
				values[i] = append([]byte(ownUser+":"), password...)
			}
		}
	}
	return values, nil
}

// theSecret names a secret in a message.
func theSecret(name string) string {
	if name == OwnSecret {
		return "the webhook's own secret"
	}
	return "the secret " + name
}

func secretNotSet(name string) *Rejection {
	if name == OwnSecret {
		return reject(MissingSecret, "the webhook has no secret yet; run `hookwell webhook mint` again to make one")
	}
	return reject(MissingSecret, "the secret %s is not set; run: hookwell secret set %s", name, name)
}

// GenerateSecret makes a secret that is valid for standard-webhooks, and as plain text for other senders.
//
// Telegram allows only letters, digits, _ and -, and some senders' forms take only a short secret. So the key has the
// specification's least length, 24 bytes, which needs no padding, and letters replace base64's two other characters.
// About 190 random bits remain.
func GenerateSecret(random [32]byte) string {
	text := base64.StdEncoding.EncodeToString(random[:24])
	return secretKeyPrefix + strings.NewReplacer("+", "p", "/", "s").Replace(text)
}
