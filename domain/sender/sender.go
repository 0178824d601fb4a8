// Package sender knows how webhook senders sign, identify and register their requests.
//
// There is one general scheme: an algorithm, a template for the signed string, and the places where the signatures
// and the timestamp are found. A manifest can spell one out, and each preset is a row of data over it. The package
// does no I/O and reads no clock.
package sender

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// Secrets returns the current value of a secret, then a previous one that is still valid; none if it is not set.
type Secrets func(name string) [][]byte

// OwnSecret stands, as a name given to Secrets, for the secret of a webhook whose manifest names none. Minting makes
// that secret, or a handshake brings it.
const OwnSecret = ""

// Rejection says why a request was refused. It is logged for ever, so it never holds a header value, body text,
// secret or expected signature.
type Rejection struct {
	Reason string // one of the constants below
	Detail string // plain words for the owner
	Status int    // 0 for the usual 401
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
	WrongClaim              = "wrong-claim"
	SecretAlreadySet        = "secret-already-set"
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
	secretName string
	methods    []string
	handshakes []handshake // the manifest's, and then the preset's
	window     timestamp   // one that the manifest declares and no scheme already checks
	declaredID source
	exported   headerSet
	broken     *Rejection // set when the declaration cannot be compiled: everything is refused
}

// New compiles a declaration. One that Check finds fault with gives a Sender that refuses every request.
func New(d Declaration) *Sender {
	s := &Sender{methods: d.Methods}
	if len(s.methods) == 0 {
		s.methods = []string{http.MethodPost}
	}
	if problems := d.Check(); len(problems) > 0 {
		s.broken = reject(InvalidDeclaration, "%s %s", problems[0].Path, problems[0].Message)
		return s
	}
	v, replay := d.parts()
	s.preset, s.secretName, s.declaredID = d.row(), v.SecretName, replay.id()
	s.compileHandshakes(d.Challenge, v)
	if !v.spellsOutSignature() {
		s.window = replay.timestamp()
	}
	for i := range s.schemes {
		sc := &s.schemes[i]
		if replay.ToleranceSeconds != 0 {
			sc.timestamp.tolerance = time.Duration(replay.ToleranceSeconds) * time.Second
		}
		sc.refusesTokens = len(s.ChallengeSecretNames()) > 0
	}
	s.exported = s.headersToExport(slices.Concat(d.Headers, s.declaredID.headers()))
	if replay.IgnoreDeliveryID {
		s.id, s.idScope = nil, nil
	}
	s.ackStatus = cmp.Or(d.AckStatus, s.ackStatus)
	return s
}

func (s *Sender) compileHandshakes(declared *Challenge, v Verification) {
	if declared != nil {
		s.handshakes = []handshake{declared.compile()}
		s.handshakes[0].declared = true
	}
	for i := range s.challenges {
		h := s.challenges[i].compile()
		switch {
		case h.proof.SecretName != optionalVerifyToken:
			h.proof.SecretName = v.SecretName
		case v.VerifyTokenSecretName != "":
			h.proof.SecretName = v.VerifyTokenSecretName
		default:
			h.token = nil
		}
		s.handshakes = append(s.handshakes, h)
	}
}

// Methods lists the methods of deliveries.
func (s *Sender) Methods() []string { return s.methods }

// UsualMethod is the method of a request that is made up for the webhook.
func (s *Sender) UsualMethod() string {
	if s.Takes(http.MethodPost) {
		return http.MethodPost
	}
	return s.methods[0]
}

// Takes reports whether a request with this method can be a delivery.
func (s *Sender) Takes(method string) bool { return slices.Contains(s.methods, method) }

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
	values, rejection := s.SecretValues(secrets)
	if rejection != nil {
		return nil, rejection
	}
	var best *Rejection
	furthest := foundNothing
	for i := range s.schemes {
		secret, rejection, reached := s.schemes[i].verify(r, values, now)
		if rejection == nil && reached != foundNothing {
			r.SecretNumber = 1 + slices.IndexFunc(values, func(value []byte) bool { return bytes.Equal(value, secret) })
			return secret, nil
		}
		if reached > furthest {
			best, furthest = rejection, reached
		}
	}
	switch {
	case best == nil && r.isRead && r.Content().Err != nil:
		return nil, reject(MissingHeaders, "no signature was found: %v", r.Content().Err)
	case best == nil:
		var places source
		for i := range s.schemes {
			places = append(places, s.schemes[i].signature...)
		}
		return nil, places.missing(MissingHeaders)
	case best.Reason == InvalidSecret:
		return nil, reject(InvalidSecret, "%s %s", theSecret(s.secretName), best.Detail)
	}
	return nil, best
}

// DeliveryID returns the sender's id for the delivery, or "" when it has none. A request may lack the id that the
// manifest declares only if it has the preset's, which is used when it is there.
func (s *Sender) DeliveryID(r *Request) (id string, rejection *Rejection) {
	if id = s.declaredID.read(r); id == "" {
		id = s.id.read(r)
		if scope := s.idScope.read(r); scope != "" && id != "" {
			id = strconv.Quote(scope) + id
		}
	}
	switch {
	case id == "" && s.declaredID != nil:
		return "", s.declaredID.missing(MissingDeliveryID)
	case len(id) > maxDeliveryIDBytes:
		return "", reject(InvalidDeliveryID, "the delivery id is longer than %d bytes", maxDeliveryIDBytes)
	}
	return id, nil
}

// AckStatus is the status of an ack answer: 200, 201, 202 or 204. A 204 must go out with no body.
func (s *Sender) AckStatus() int { return cmp.Or(s.ackStatus, http.StatusAccepted) }

// AcksEmpty reports whether an ack answer must have no body, whatever its status.
func (s *Sender) AcksEmpty() bool { return s.acksEmpty }

// WantsBasic reports whether a 401 must ask for basic authentication. Some clients send none until they are asked.
func (s *Sender) WantsBasic() bool { return len(s.schemes) > 0 && s.schemes[0].algorithm == basic }
