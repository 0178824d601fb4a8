// Package sender knows how webhook senders sign, identify and register their requests.
//
// There is one general scheme: an algorithm, a template for the signed string, and the places where the signatures
// and the timestamp are found. A manifest can spell one out, and each preset is a row of data over it. The package
// does no I/O and reads no clock.
package sender

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Request is a request as its sender made it.
type Request struct {
	Method string
	URL    string            // the public URL as the sender saw it, with its raw query
	Header map[string]string // lower-case names, repeats joined with ", "
	Body   []byte
}

// Secrets returns the current value of a secret, then a previous one that is still valid; none if it is not set.
type Secrets func(name string) [][]byte

// Rejection says why a request was refused. It is logged for ever, so it never holds a header value, body text,
// secret or expected signature.
type Rejection struct {
	Reason string // one of the constants below
	Detail string // plain words for the owner
}

// The reasons for a Rejection.
const (
	MissingHeaders          = "missing-headers"
	InvalidTimestamp        = "invalid-timestamp"
	TimestampOutOfTolerance = "timestamp-out-of-tolerance"
	InvalidSecret           = "invalid-secret"
	NoMatchingSignature     = "no-matching-signature"
	MissingSecret           = "missing-secret"
	MissingDeliveryID       = "missing-delivery-id"
	InvalidDeliveryID       = "invalid-delivery-id"
	InvalidChallenge        = "invalid-challenge"
	WrongVerifyToken        = "wrong-verify-token"
	InvalidDeclaration      = "invalid-declaration"
)

func reject(reason, format string, args ...any) *Rejection {
	return &Rejection{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// maxDeliveryIDBytes is the longest delivery id that is accepted.
const maxDeliveryIDBytes = 1024

// Sender is a compiled Declaration. It is immutable and safe for concurrent use.
type Sender struct {
	preset
	secretName      string
	verifyTokenName string
	window          timestamp // one that the manifest declares and no scheme already checks
	idRequired      bool
	exported        headerSet
	broken          *Rejection // set when the declaration cannot be compiled: everything is refused
}

// New compiles a declaration. One that Check finds fault with gives a Sender that refuses every request.
func New(d Declaration) *Sender {
	if problems := d.Check(); len(problems) > 0 {
		return &Sender{broken: reject(InvalidDeclaration, "%s %s", problems[0].Path, problems[0].Message)}
	}
	v, replay := d.parts()
	s := &Sender{secretName: v.SecretName, verifyTokenName: v.VerifyTokenSecretName}
	row, isPreset := presets()[v.Type]
	switch {
	case isPreset:
		s.preset, s.window = row, replay.timestamp()
		s.schemes = slices.Clone(row.schemes) // the tolerance may be changed below
	case d.Verification != nil:
		s.schemes = []scheme{d.scheme()}
	default:
		s.window = replay.timestamp()
	}
	for i := range s.schemes {
		if replay.ToleranceSeconds != 0 {
			s.schemes[i].timestamp.tolerance = time.Duration(replay.ToleranceSeconds) * time.Second
		}
	}
	if declared := replay.id(); declared != nil {
		s.id, s.idRequired = declared, true
	} else if replay.IgnoreDeliveryID {
		s.id = nil
	}
	s.ackStatus = cmp.Or(d.AckStatus, s.ackStatus)
	s.exported = s.headersToExport(slices.Concat(d.Headers, row.id.headers()))
	return s
}

// Verify checks the signature and the timestamp window, and returns nil for a request that passes.
func (s *Sender) Verify(r *Request, secrets Secrets, now time.Time) *Rejection {
	if s.broken != nil {
		return s.broken
	}
	if len(s.schemes) > 0 {
		if _, rejection := s.signedWith(r, secrets, &now); rejection != nil {
			return rejection
		}
	}
	_, rejection := s.window.check(r, &now)
	return rejection
}

// signedWith returns the secret under which any one scheme accepts r. A nil now skips the window.
func (s *Sender) signedWith(r *Request, secrets Secrets, now *time.Time) ([]byte, *Rejection) {
	values := secrets(s.secretName)
	if len(values) == 0 {
		return nil, secretNotSet(s.secretName)
	}
	var best *Rejection
	furthest := foundNothing
	for i := range s.schemes {
		secret, rejection, reached := s.schemes[i].verify(r, values, now)
		if rejection == nil && reached != foundNothing {
			return secret, nil
		}
		if reached > furthest {
			best, furthest = rejection, reached
		}
	}
	switch {
	case best == nil:
		var places source
		for i := range s.schemes {
			places = append(places, s.schemes[i].signature...)
		}
		return nil, places.missing(MissingHeaders)
	case best.Reason == InvalidSecret:
		return nil, reject(InvalidSecret, "the secret %s %s", s.secretName, best.Detail)
	}
	return nil, best
}

func secretNotSet(name string) *Rejection {
	return reject(MissingSecret, "the secret %s is not set; run: hookwell secret set %s", name, name)
}

// DeliveryID returns the sender's id for the delivery, or "" when it has none. An id that the manifest declares
// must be there; a preset's is used when it is.
func (s *Sender) DeliveryID(r *Request) (id string, rejection *Rejection) {
	id = s.id.read(r)
	switch {
	case id == "" && s.idRequired:
		return "", s.id.missing(MissingDeliveryID)
	case len(id) > maxDeliveryIDBytes:
		return "", reject(InvalidDeliveryID, "the delivery id is longer than %d bytes", maxDeliveryIDBytes)
	}
	return id, nil
}

// AckStatus is the status of an ack answer: 200, 201, 202 or 204. A 204 must go out with no body.
func (s *Sender) AckStatus() int { return cmp.Or(s.ackStatus, http.StatusAccepted) }

// SecretName names the secret that verifies requests, or is "" when they are not signed.
func (s *Sender) SecretName() string { return s.secretName }

// GenerateSecret makes a secret that is valid for standard-webhooks, and as plain text for other senders.
//
// Telegram allows only letters, digits, _ and -, and some senders' forms take only a short secret. So the key has the
// specification's least length, 24 bytes, which needs no padding, and letters replace base64's two other characters.
// About 190 random bits remain.
func GenerateSecret(random [32]byte) string {
	text := base64.StdEncoding.EncodeToString(random[:24])
	return secretKeyPrefix + strings.NewReplacer("+", "p", "/", "s").Replace(text)
}
